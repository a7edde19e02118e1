"""What a default fit does by itself about a failed verdict: what the verdict would advise."""

from dataclasses import dataclass

from bayessim.fitting.fit import Fit
from bayessim.posterior.diagnosis import draws_lacking, stricter_acceptance
from bayessim.wording import counted

MOST_REMEDIES = 6
HIGHEST_ACCEPTANCE = 0.995
MOST_DRAWS = 6400  # for each chain; more could keep a user waiting for hours, unasked
CROSSING_DRAWS = 3200  # within which chains in separate modes must begin to cross
MOST_BYTES = 500_000_000  # of draws; a run that needs more keeps fewer of its iterations
MOST_THIN = 8
MOST_SECONDS = 1200  # of one core, for one extension, by the estimate from the study's size


@dataclass(frozen=True)
class Remedy:
    """Add `draws`; or, with `target_accept`, warm up again and replace all draws.

    With `halve`, every other draw is dropped first, and the new ones are spaced alike.
    """

    note: str
    draws: int
    target_accept: float | None = None
    halve: bool = False


def next_remedy(fit: Fit) -> Remedy | None:
    """None if the fit is sound, or if trying again would not help or would cost too much."""
    kinds = {problem.kind for problem in fit.diagnose().problems}
    draws = fit.posterior.sizes["draw"]
    if len(fit.info["remedies"]) >= MOST_REMEDIES:
        return None
    if "modes" in kinds:  # never a new run, which might only lose sight of a mode
        reason = f"At {draws:,} draws the chains were in separate modes"
        return _longer(fit, CROSSING_DRAWS, reason) if fit.specification.advice.can_cross else None
    stricter = stricter_acceptance(fit.info["target_accept"])
    if kinds & {"divergences", "bias"} and stricter <= HIGHEST_ACCEPTANCE:
        count = counted(int(fit.idata["sample_stats"]["diverging"].sum()), "divergence")
        cause = count if "divergences" in kinds else "signs of bias"
        note = f"After {cause}, all chains ran again with smaller steps (target_accept={stricter})."
        return Remedy(note, draws, stricter)
    if not kinds & {"few_draws", "slow_mixing"}:
        return None
    lacking = draws_lacking(fit.diagnose().table, draws)
    wanted = max(lacking, draws // 2) if "slow_mixing" in kinds else lacking
    return _longer(fit, draws + min(wanted, 3 * draws), f"{draws:,} draws a chain were too few")


def _longer(fit: Fit, total: int, reason: str) -> Remedy | None:
    draws, thin = fit.posterior.sizes["draw"], fit.info["thin"]
    total, room = min(total, MOST_DRAWS), draws * MOST_BYTES // fit.posterior.nbytes
    if total < 1.1 * draws:
        return None
    if room >= 1.1 * draws:
        total = min(total, room)
        remedy = Remedy(f"{reason}, so all chains ran on to {total:,}.", total - draws)
        return _if_affordable(fit, remedy)
    if 2 * thin > MOST_THIN:
        return None
    added = max(2, min(total // 2, room) - draws // 2)
    note = (
        f"{reason}, so all chains ran on. To stay within memory, they keep "
        f"{draws // 2 + added:,} draws at twice the spacing."
    )
    return _if_affordable(fit, Remedy(note, added, halve=True))


def _if_affordable(fit: Fit, remedy: Remedy) -> Remedy | None:
    steps = float(fit.idata["sample_stats"]["n_steps"].mean("draw").sum()) * (1 + remedy.halve)
    seconds = remedy.draws * steps * fit.specification.gradient_seconds(fit.info["engine"])
    return remedy if seconds <= MOST_SECONDS else None
