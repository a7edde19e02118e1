"""Tables that set a fit's predictions beside the data."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from bayessim.fitting.predictor import Predictor
from bayessim.posterior.intervals import interval_ends
from bayessim.similarity.selection import log_probability, with_lapse
from bayessim.threads import in_threads
from bayessim.trials import Trials, TrialType

CHECK_DRAWS = 200  # ample for a mean or a 90% interval


def score_table(predictor: Predictor, trials: Trials, log_predictive: np.ndarray) -> pd.DataFrame:
    hit = np.empty(len(trials))
    for kind, rows, log_s in predictor.thinned(CHECK_DRAWS).option_chunks(trials):
        hit[rows] = _is_hit(softmax(log_s, axis=-1).mean(axis=1).argmax(axis=-1), kind)
    unranked = ~trials.per_row("ranked")
    by_trial = pd.DataFrame(
        {
            "loss": -log_predictive,
            "chance_loss": np.log(trials.per_row("n_outcomes")),
            "accuracy": hit,
            "chance_accuracy": np.where(unranked, trials.per_row("n_select"), 1)
            / trials.per_row("n_references"),
        }
    )
    table = {}
    for kind, rows in trials.by_type():
        agreement, n_pairs = _agreement(trials, kind, rows)
        table[str(kind)] = {"trials": len(rows), **by_trial.iloc[rows].mean()}
        table[str(kind)] |= {"agreement": agreement, "repeated_pairs": n_pairs}
    table["all"] = {"trials": len(trials), **by_trial.mean()}
    frame = pd.DataFrame.from_dict(table, orient="index").rename_axis("trial_type")
    return frame.astype({"trials": int, "repeated_pairs": "Int64"})


def _is_hit(option: np.ndarray, kind: TrialType) -> np.ndarray:
    """Whether an option was the first selection; or, without ranks, any of the selections."""
    return option < (1 if kind.ranked else kind.n_select)


def _agreement(trials: Trials, kind: TrialType, rows: np.ndarray) -> tuple[float, int]:
    """Over pairs of trials that showed one display to two people: how often a first selection of
    one was the other's too. Also the number of such pairs."""
    low, high = np.sort(trials.option_pairs(rows), axis=0)
    option = low * len(trials.stimuli) + high
    display = np.sort(option, axis=1)
    person = trials.participant[rows]
    person = np.where(person < 0, -1 - np.arange(len(rows)), person)  # the unnamed all differ

    def pairs_between_people(keys: np.ndarray, people: np.ndarray) -> int:
        totals = [
            np.unique(columns, axis=0, return_counts=True)[1]
            for columns in (keys, np.column_stack([keys, people]))
        ]
        return int((totals[0] ** 2).sum() - (totals[1] ** 2).sum()) // 2

    n_pairs = pairs_between_people(display, person)
    firsts = 1 if kind.ranked else kind.n_select
    chosen = np.vstack([np.column_stack([display, option[:, r]]) for r in range(firsts)])
    matches = pairs_between_people(chosen, np.tile(person, firsts))
    return (matches / firsts / n_pairs if n_pairs else np.nan), n_pairs


def participant_table(predictor: Predictor, trials: Trials, probability: float) -> pd.DataFrame:
    log_predictive = np.empty(len(trials))
    for rows, log_p in predictor.thinned(CHECK_DRAWS).log_likelihood_chunks(trials):
        log_predictive[rows] = logsumexp(log_p, axis=1) - np.log(log_p.shape[1])
    by_trial = pd.DataFrame(
        {
            "loss": -log_predictive,
            "chance_loss": np.log(trials.per_row("n_outcomes")),
            "rt_ms": trials.rt_ms,
        }
    )
    named = trials.participant >= 0
    names = np.array(trials.participants)[trials.participant[named]]
    grouped = by_trial[named].groupby(names)
    table = grouped.size().to_frame("trials").rename_axis("participant")
    if trials.groups:
        groups = pd.Series(np.array(trials.groups)[trials.group[named]]).groupby(names)
        table["group"] = groups.agg(lambda labels: ", ".join(sorted(set(labels))))
    if predictor.lapses.people:
        rates = predictor.flat("lapse")
        low, high = np.quantile(rates, interval_ends(probability), axis=0)
        lapse = {"lapse": rates.mean(axis=0), "lapse_low": low, "lapse_high": high}
        if "guessing" in predictor.posterior:
            lapse = {"p_guessing": predictor.flat("guessing").mean(axis=0)} | lapse
        if predictor.lapses.sharpness:
            lapse["sharpness"] = predictor.flat("sharpness").mean(axis=0)
        table = table.join(pd.DataFrame(lapse, index=list(predictor.labels("participant"))))
    table = table.join(grouped[["loss", "chance_loss"]].mean())
    table["better_than_chance"] = 1 - table["loss"] / table["chance_loss"]
    table["median_rt_ms"] = grouped["rt_ms"].median()
    if len(catch := trials.catch):
        passed = catch.groupby("participant")["passed"]
        table = table.join(passed.agg(catch_trials="size", catch_passed="mean"))
    return table


def predictive_table(
    predictor: Predictor, trials: Trials, probability: float, seed: int | None
) -> pd.DataFrame:
    """Each statistic is computed under a draw, for the real answers and for that draw's own."""
    predictor, rng = predictor.thinned(CHECK_DRAWS), np.random.default_rng(seed)
    sums: dict[tuple[TrialType, str], np.ndarray] = {}
    for kind, rows, log_s in predictor.option_chunks(trials):
        lapse = predictor.lapse_rates(trials, rows)
        replicated = np.take_along_axis(log_s, simulated_orders(log_s, lapse, rng), axis=-1)
        real, own = in_threads(partial(_statistics, lapse, kind), (log_s, replicated))
        for name in real:
            sums[kind, name] = sums.get((kind, name), 0) + np.array([real[name], own[name]])
    counts = {kind: len(rows) for kind, rows in trials.by_type()}
    table = {}
    for (kind, name), total in sums.items():
        observed, simulated = total / counts[kind]
        table[str(kind), name] = replicated_row(observed, simulated, probability)
    return pd.DataFrame.from_dict(table, orient="index").rename_axis(["trial_type", "statistic"])


def _statistics(lapse: np.ndarray, kind: TrialType, log_s: np.ndarray) -> dict[str, np.ndarray]:
    """For each draw, the sums over the trials."""
    return {
        "loss": -with_lapse(log_probability(log_s, kind), lapse, kind).sum(axis=0),
        "most similar chosen": _is_hit(log_s.argmax(axis=-1), kind).sum(axis=0),
        "least similar chosen": (log_s.argmin(axis=-1) < kind.n_select).sum(axis=0),
    }


def replicated_row(
    observed: np.ndarray, simulated: np.ndarray, probability: float
) -> dict[str, float]:
    low, high = np.quantile(simulated, interval_ends(probability))
    return {
        "observed": observed.mean(),
        "simulated": simulated.mean(),
        "simulated_low": low,
        "simulated_high": high,
        "p_value": np.mean((simulated > observed) + 0.5 * (simulated == observed)),
    }


def simulated_orders(log_s: np.ndarray, lapse: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(row, draw, option): the order in which each draw selects each row's options."""
    attentive = rng.random(log_s.shape[:2]) >= lapse
    return np.argsort(-(attentive[..., None] * log_s + rng.gumbel(size=log_s.shape)), axis=-1)
