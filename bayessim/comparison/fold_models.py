"""A model as one fold can fit it."""

from dataclasses import replace

from bayessim.embedding.embedding_model import Model
from bayessim.errors import InputError
from bayessim.fitting.sampled import SampledModel
from bayessim.judgments.mixed import Study


def for_fold(model: SampledModel, fitted: Study) -> tuple[SampledModel, list[str]]:
    """The model without the covariates whose effects `fitted` cannot tell, and their names.

    If the only left-handed person is held out, nothing is known of handedness, and a fair score
    takes them for a person like the others.
    """
    if not isinstance(model, Model) or model.covariates is None or _suits(model, fitted):
        return model, []
    table = model.covariates.table
    usable: list[str] = []
    for name in table.columns:
        if _suits(replace(model, covariates=table[[*usable, name]]), fitted):
            usable.append(name)
    # Covariates imply that each person has weights, and that must outlast the last of them.
    reduced = replace(
        model,
        covariates=table[usable] if usable else None,
        attention="participant",
        sensitivity=True,
    )
    return reduced, [name for name in table.columns if name not in usable]


def _suits(model: Model, trials: Study) -> bool:
    try:
        model.specify(trials)
    except InputError:
        return False
    return True
