"""The sampler and the lengths of a fit, where the user leaves them open."""

from dataclasses import replace

from bayessim.backend.source import Engine
from bayessim.fitting.remedies import MOST_BYTES
from bayessim.fitting.settings import GIVEN, Setting
from bayessim.fitting.specification import Specification
from bayessim.inference.capacity import BYTES_A_VALUE
from bayessim.inference.sampler import Run
from bayessim.inference.settings import EXACT, FAST, sampler_named

COLD_WARMUP, WARM_WARMUP = 300, 100
FIRST_DRAWS = 800
SLOW_WARMUP = 3  # times the usual, for a model that is slow to settle,
CHEAP_GRADIENT = 0.002  # if a gradient takes fewer seconds than this
LEAST_KEPT = 200  # draws a chain, however large each is; fewer could barely pass the verdict
NUTS_SECONDS = 12  # of one core, for a default fit; "auto" takes NUTS below this
NUTS_GRADIENTS = 500_000  # in such a fit


def sampler_setting(asked: str, model: Specification, engine: Engine) -> Setting:
    """By the study alone, so that a short trial run uses the sampler that the real one will."""
    if asked != "auto":
        return Setting(sampler_named(asked).NAME, GIVEN)
    if NUTS_GRADIENTS * model.gradient_seconds(engine, exact=True) < NUTS_SECONDS:
        return Setting(
            EXACT.NAME, "the study is so small that the exact sampler needs only seconds"
        )
    return Setting(FAST.NAME, "the exact sampler would take many times as long")


def with_lengths(asked: Run, model: Specification, draws: int | None, warmup: int | None) -> Run:
    """A study whose draws are large keeps fewer of the same number of iterations, and warms up
    longer, since its scales settle more slowly."""
    share, thin = asked.sampler.LENGTH, asked.thin or asked.sampler.THIN
    usual = round(share * FIRST_DRAWS)
    size = usual * asked.chains * model.n_values * BYTES_A_VALUE
    spacing = max(1, min(-(-size // MOST_BYTES), usual // LEAST_KEPT))
    if draws is None:
        draws = usual // spacing
        thin = thin if spacing == 1 else asked.thin or spacing
    slow = model.slow_to_settle and model.gradient_seconds("tuned") < CHEAP_GRADIENT
    warmup = warmup or round(share * asked.warmup * (SLOW_WARMUP if slow else min(spacing, 2)))
    return replace(asked, draws=draws, warmup=warmup, thin=thin, friction=model.friction)
