"""What a default fit does by itself about a failed verdict: what the verdict would advise, for as
long as that helps and within a budget. docs/verdict.md gives the rules."""

from dataclasses import dataclass, field

import numpy as np

from bayessim.fitting.fit import Fit
from bayessim.posterior.diagnosis import shortfall, stricter_acceptance
from bayessim.wording import counted

MOST_REMEDIES = 8
HIGHEST_ACCEPTANCE = 0.995
MOST_BYTES = 500_000_000  # of draws; a run that needs more keeps fewer of its iterations
ENOUGH_KEPT = 4000  # draws of all chains, beyond which a longer run spaces them out instead
# All runs together may cost so many times the first, but within these seconds of one core. Seconds
# are estimated from the study's size. However large it is, it may take the least multiple.
BUDGET_MULTIPLE, BUDGET_SECONDS, LEAST_MULTIPLE = 8, (75, 1400), 3
GROWTH = (1.25, 4.0)  # of the run's length, in one extension
MARGIN = 1.2
MODES_GROWTH = 2.0  # no shortfall says when a chain will cross
# A run this many times longer than an earlier one must have cut the shortfall by this factor.
PATIENCE, LEAST_PROGRESS = 12, 1.5


@dataclass(frozen=True)
class Remedy:
    """Add `draws`; or, with `target_accept`, warm up again and replace all draws.

    Of the earlier draws, the first `dropped` go. Then one in every `spacing` stays, and the new
    ones are spaced alike.
    """

    note: str
    draws: int
    target_accept: float | None = None
    spacing: int = 1
    dropped: int = 0


@dataclass
class Remedies:
    """Follows one fit through its rounds."""

    _seconds_left: float | None = None
    _shortfalls: dict[int, float] = field(default_factory=dict)  # by the chains' iterations

    def next(self, fit: Fit) -> Remedy | None:
        """None if the fit is sound, or if trying again would not help or would cost too much."""
        kinds = {problem.kind for problem in fit.diagnose().problems}
        if self._seconds_left is None:
            first = _seconds(fit)
            budget = np.clip(BUDGET_MULTIPLE * first, *BUDGET_SECONDS)
            self._seconds_left = max(budget, LEAST_MULTIPLE * first) - first
        if len(fit.info["remedies"]) >= MOST_REMEDIES:
            return None
        length = f"{_iterations(fit):,} iterations"
        extended = bool(self._shortfalls)  # and so too long to repeat
        if kinds & {"modes", "slow_mixing", "settling"} and not extended and _drifts(fit):
            note = (
                f"The chains were still settling, so their first {length} count as warm-up, and "
                "they went on from there."
            )
            if remedy := self._again(fit, note, fit.info["target_accept"]):
                return remedy
        if "settling" in kinds:
            return self._without_early(fit)
        if "modes" in kinds:  # never a new start, which might only lose sight of a mode
            reason = f"After {length} the chains were in separate modes"
            can_cross = fit.specification.advice.can_cross
            return self._longer(fit, reason, MODES_GROWTH) if can_cross else None
        stricter = stricter_acceptance(fit.info["target_accept"])
        if kinds & {"divergences", "bias"} and stricter <= HIGHEST_ACCEPTANCE:
            count = counted(int(fit.idata["sample_stats"]["diverging"].sum()), "divergence")
            cause = count if "divergences" in kinds else "signs of bias"
            note = f"After {cause}, all chains ran again with smaller steps"
            return self._again(fit, f"{note} (target_accept={stricter}).", stricter)
        if kinds & {"few_draws", "slow_mixing"}:
            return self._longer(fit, f"{length} a chain were too few")
        return None

    def _again(self, fit: Fit, note: str, target_accept: float) -> Remedy | None:
        assert self._seconds_left is not None
        if _seconds(fit) > self._seconds_left:
            return None
        self._seconds_left -= _seconds(fit)
        self._shortfalls.clear()
        return Remedy(note, fit.posterior.sizes["draw"], target_accept)

    def _without_early(self, fit: Fit) -> Remedy:
        """The chains must stay for as long as they took to come. The new draws are no more than
        those that go, so the budget is not charged."""
        draws, early = fit.posterior.sizes["draw"], fit.diagnose().problems[0].early_draws
        added = max(2, 2 * early - draws, min(early, draws // 4))
        self._shortfalls.clear()
        count, thin = draws - early + added, fit.info["thin"]
        note = (
            f"The chains took up to {early * thin:,} iterations to come to one place, and none "
            f"went back. Those count as warm-up, and the {count * thin:,} after them are kept."
        )
        return Remedy(note, added, dropped=early)

    def _longer(self, fit: Fit, reason: str, most: float = GROWTH[1]) -> Remedy | None:
        assert self._seconds_left is not None
        draws, iterations = fit.posterior.sizes["draw"], _iterations(fit)
        lacking = self._shortfalls[iterations] = shortfall(fit.diagnose().table)
        earlier = [x for then, x in self._shortfalls.items() if PATIENCE * then <= iterations]
        if earlier and lacking > GROWTH[1] and LEAST_PROGRESS * lacking > earlier[-1]:
            return None
        affordable = 1 + self._seconds_left / _seconds(fit)
        growth = min(float(np.clip(MARGIN * lacking, GROWTH[0], most)), affordable)
        if growth < GROWTH[0]:
            return None
        self._seconds_left -= (growth - 1) * _seconds(fit)
        enough = ENOUGH_KEPT / fit.posterior.sizes["chain"]
        room = max(draws, min(enough, draws * MOST_BYTES / fit.posterior.nbytes))
        spacing = int(np.ceil(growth * draws / room))
        added = max(2, int(growth * draws / spacing) - draws // spacing)
        kept, thin = draws // spacing + added, spacing * fit.info["thin"]
        note = f"{reason}, so all chains ran on to {kept * thin:,}"
        return Remedy(note + f", and keep one in {thin}" * (thin > 1) + ".", added, None, spacing)


def _drifts(fit: Fit) -> bool:
    """Whether every chain's log-likelihood moved the same way after its first quarter, and on
    average by more than its later scatter. Such draws would spoil a run many times as long."""
    heights = fit.idata["sample_stats"].to_dataset()["total_log_likelihood"].values
    chains, draws = heights.shape
    early, late = heights[:, : draws // 4], heights[:, draws // 2 :]
    moves = late.mean(axis=1) - early.mean(axis=1)
    return (
        chains > 1
        and abs(np.sign(moves).sum()) == chains
        and abs(moves.mean()) > late.std(axis=1).mean()
    )


def _iterations(fit: Fit) -> int:
    return fit.posterior.sizes["draw"] * fit.info["thin"]


def _seconds(fit: Fit) -> float:
    """Of the draws that it has now."""
    each = fit.specification.gradient_seconds(fit.info["engine"], fit.sampler.EXACT)
    return float(fit.idata["sample_stats"]["n_steps"].sum()) * each
