"""The result of a diagnosis, and how it reads."""

import textwrap
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Problem:
    """One reason not to trust a fit.

    `kind` is "modes", "slow_mixing", "settling", "stuck", "few_draws", "divergences", "bias",
    "tree_depth", "energy", or "space" where an earlier fit that this one rests on did not converge.
    """

    kind: str
    finding: str
    advice: str
    early_draws: int = 0  # of each chain, to which "settling" is confined


@dataclass(frozen=True)
class Advice:
    """What else to try against three kinds of problem, in the terms of one model."""

    modes: str
    divergences: str
    energy: str
    can_cross: bool = False  # whether a longer chain may pass from one mode to another


@dataclass(frozen=True, eq=False)
class Verdict:
    """Whether a fit's draws can be trusted. Print it.

    Attributes:
        problems: What is wrong and what to try; empty if the fit converged.
        notes: What else to know before using the fit.
        table: R-hat and bulk and tail ESS of each quantity that was tested.
        stimuli: The stimuli on whose similarities the chains disagree, worst first.
    """

    evidence: str
    problems: tuple[Problem, ...]
    notes: tuple[str, ...]
    table: pd.DataFrame
    stimuli: tuple[str, ...] = ()

    @property
    def converged(self) -> bool:
        return not self.problems

    def __repr__(self) -> str:
        lines = [_wrapped(f"Verdict: {'' if self.converged else 'NOT '}converged. {self.evidence}")]
        for problem in self.problems:
            lines += [_wrapped(problem.finding, "- "), _wrapped(f"Try: {problem.advice}", "  ")]
        return "\n".join(lines + [_wrapped(f"Note: {note}") for note in self.notes])


def _wrapped(text: str, lead: str = "") -> str:
    return textwrap.fill(
        text,
        96,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )
