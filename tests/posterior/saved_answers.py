"""A few numbers that depend on all that a saved fit holds, in terms that every version has."""

from dataclasses import replace


def answers(fit):
    parts = list(getattr(fit.trials, "parts", {"": fit.trials}).values())
    renamed = [replace(x, participants=tuple(f"x{p}" for p in x.participants)) for x in parts]
    return {
        "fitted": [float(fit.log_predictive(x).sum()) for x in parts],
        "strangers": [float(fit.log_predictive(x).sum()) for x in renamed],
        "similarity": [float(fit.similarity().sum()), float(fit.similarity(scaled=True).sum())],
    }
