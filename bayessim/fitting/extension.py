"""Going on with a fit, which may have been saved under another model or program than today's."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from bayessim.errors import warn
from bayessim.fitting.defaults import WARM_WARMUP
from bayessim.fitting.fit import Fit
from bayessim.fitting.rounds import Rounds, Search, draws_of, states_of
from bayessim.fitting.specification import Specification
from bayessim.fitting.versions import package_versions
from bayessim.inference.capacity import check_capacity
from bayessim.inference.chains import planned_gradients
from bayessim.inference.sampler import Run
from bayessim.wording import quote_some

OTHER_MODEL = (
    "The fit that was extended had other priors or settings than this version gives its model "
    "({}). Today's model was sampled from its last draws, and all its draws were replaced."
)


def planned_run(fit: Fit, model: Specification, draws: int, cores: int) -> Run:
    sizes = fit.posterior.sizes
    same = {name: fit.info[name] for name in ("thin", "target_accept", "max_tree_depth")}
    run = Run(fit.sampler, sizes["chain"], draws, warmup=0, cores=cores, **same)
    check_capacity(model.n_values, run, sizes["draw"])
    return run


def extended[F: Fit](
    fit: F, rounds: Rounds[F], run: Run, find: Callable[[Search], list[dict[str, Any]]]
) -> F:
    """`rounds` are of today's model. `find` gives its first values at the fit's last draws."""
    model, info, earlier = rounds.specification, dict(fit.info), draws_of(fit)
    changed = _differences(fit.specification.settings, model.settings)
    changed |= _differences(info["prior_texts"], model.priors())
    if changed or info["program"] != model.source.digest():
        # The chains' states are in the terms of another program, but the draws are not.
        states, info["program"] = rounds.starts(find, 0, run.cores), model.source.digest()
        run = replace(run, warmup=max(info["warmup"], WARM_WARMUP), friction=model.friction)
    else:
        states = states_of(fit)
    if changed:  # draws of two posteriors must not be mixed
        note = OTHER_MODEL.format(quote_some(sorted(changed)))
        warn(note)
        info |= {"prior_texts": model.priors(), "versions": package_versions(rounds.program)}
        info["remedies"] = [*info["remedies"], note]
        run, earlier = replace(run, draws=fit.posterior.sizes["draw"] + run.draws), {}
    rounds.progress.plan(planned_gradients(run))
    return rounds.run(states, run, info, earlier)


def _differences(saved: Mapping[str, Any], today: Mapping[str, Any]) -> set[str]:
    return {name for name in saved.keys() | today.keys() if saved.get(name) != today.get(name)}
