"""Judging a fit's chains on identified quantities. docs/verdict.md explains each rule."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from bayessim.posterior import convergence
from bayessim.posterior.modes import Dispute, describe_disagreement, disputed_results, settling
from bayessim.posterior.verdict import Advice, Problem, Verdict
from bayessim.wording import counted, quote_some

LEAST_DRAWS = 20
MOST = 0.95  # the share of quantities that must meet the next two limits
USUAL_R_HAT = 1.02
ENOUGH_ESS = 400
LEAST_ESS = 100  # for every quantity, bulk and tail
FALSE_ALARM = 0.01
STUCK_SHARE = 0.05  # of one chain's draws, divergent

type SamplerCheck = Callable[[xr.Dataset, Mapping[str, Any], Advice], tuple[str, list[Problem]]]


@dataclass(frozen=True)
class Quantities:
    """What a verdict tests. `values` is (chain, draw, quantity)."""

    names: list[str]
    values: np.ndarray

    @classmethod
    def of(cls, variables: Mapping[str, xr.DataArray]) -> Self:
        names, columns = [], []
        for name, x in variables.items():
            columns.append(x.values.reshape(*x.shape[:2], -1))
            keys = product(*(x[dimension].values for dimension in x.dims[2:]))
            names += [f"{name}[{', '.join(map(str, key))}]" if key else name for key in keys]
        return cls(names, np.concatenate(columns, axis=2) if columns else np.empty(0))

    def __add__(self, other: Self) -> Self:
        if not other.names:
            return self
        values = np.concatenate([self.values, other.values], axis=2)
        return type(self)(self.names + other.names, values)


def diagnose(
    quantities: Quantities,
    statistics: xr.Dataset,
    info: Mapping[str, Any],
    notes: list[str],
    advice: Advice,
    dispute: Dispute,
    sampler_check: SamplerCheck,
) -> Verdict:
    chains, draws = statistics.sizes["chain"], statistics.sizes["draw"]
    notes = [*info["remedies"], *notes]
    if draws < LEAST_DRAWS:
        problem = Problem(
            "few_draws",
            f"{draws} draws a chain are too few to judge.",
            "the default number of draws.",
        )
        return Verdict("", (problem,), tuple(notes), pd.DataFrame(columns=_COLUMNS))

    names, values = _varying(quantities, statistics)
    columns = convergence.r_hat_and_ess(values)
    table = pd.DataFrame(
        dict(zip(_COLUMNS, columns, strict=True)), index=pd.Index(names, name="quantity")
    )
    divergent = int(statistics["diverging"].sum())
    evidence = (
        f"Over {len(table):,} similarity ratios and parameters, from {counted(chains, 'chain')} of "
        f"{draws:,} draws: worst R-hat {table['r_hat'].max():.3f}, {MOST:.0%} of effective sample "
        f"sizes above {table['ess_bulk'].quantile(1 - MOST):,.0f}, "
        f"{counted(divergent, 'divergence')}."
    )
    own_evidence, own_problems = sampler_check(statistics, info, advice)
    evidence += f" {own_evidence}"
    stuck = float(statistics["diverging"].mean("draw").max()) >= STUCK_SHARE
    problems, stimuli = _mixing_problems(table, values, stuck, advice, dispute)
    problems += _divergence_problems(statistics, info, advice) + own_problems
    if info["independent_starts"] < 2:
        notes = [*notes, "All draws descend from one start, so other modes would go unseen."]
    return Verdict(evidence, tuple(problems), tuple(notes), table, stimuli)


_COLUMNS = ["r_hat", "ess_bulk", "ess_tail"]


def worst_r_hat_by_chance(n_quantities: int, chains: int) -> float:
    """The R-hat that the worst of this many quantities stays below, if each has enough ESS.

    With m half-chains, (R-hat² - 1) × ESS / m is about chi-squared over its m - 1 degrees of
    freedom. ArviZ takes the larger of two such statistics for each quantity.
    """
    halves = 2 * max(chains, 2)
    rare = stats.chi2.isf(FALSE_ALARM / (2 * n_quantities), halves - 1) / (halves - 1)
    return min(1.05, float(np.sqrt(1 + rare * halves / ENOUGH_ESS)))


def stricter_acceptance(target_accept: float) -> float:
    """About halves the step size."""
    return round(1 - (1 - target_accept) / 4, 6)


def shortfall(table: pd.DataFrame) -> float:
    """How many times longer the run must be for enough ESS."""
    usual = table["ess_bulk"].fillna(0).quantile(1 - MOST)
    return float(max(ENOUGH_ESS / max(usual, 1), LEAST_ESS / max(_least_ess(table).min(), 1)))


def draws_lacking(table: pd.DataFrame, draws: int) -> int:
    """How many more draws each chain needs for enough ESS, with a margin; 0 if it has enough."""
    factor = shortfall(table)
    return 100 * int(np.ceil(draws * (1.2 * factor - 1) / 100)) if factor > 1 else 0


def _least_ess(table: pd.DataFrame) -> pd.Series:
    return table[["ess_bulk", "ess_tail"]].fillna(0).min(axis=1)


def _varying(quantities: Quantities, statistics: xr.Dataset) -> tuple[list[str], np.ndarray]:
    """With the log-likelihood, and without quantities that never vary."""
    quantities += Quantities.of({"log-likelihood": statistics["total_log_likelihood"]})
    names, values = quantities.names, quantities.values
    low, high = values.min(axis=(0, 1)), values.max(axis=(0, 1))
    varies = high - low > 1e-12 * np.maximum(high, -low)
    varies[-1] = True  # a log-likelihood that never varies is a chain that never moved
    kept = [name for name, keep in zip(names, varies, strict=True) if keep]
    return kept, values if varies.all() else values.compress(varies, axis=2)


def _mixing_problems(
    table: pd.DataFrame, values: np.ndarray, stuck: bool, advice: Advice, dispute: Dispute
) -> tuple[list[Problem], tuple[str, ...]]:
    r_hat = table["r_hat"].fillna(np.inf).to_numpy()
    limit = worst_r_hat_by_chance(len(table), len(values))
    least = _least_ess(table)
    # One quantity with very few effective draws may owe that to a slow start alone.
    slowest = values[..., [int(least.argmin())] if least.min() < LEAST_ESS / 2 else []]
    if r_hat.max() > limit or np.mean(r_hat <= USUAL_R_HAT) < MOST:
        worst = table.index[np.argsort(-r_hat)[:3]]
        finding = (
            f"R-hat is above {USUAL_R_HAT} for {np.sum(r_hat > USUAL_R_HAT):,} of {len(r_hat):,} "
            f"quantities, and the worst is {r_hat.max():.3f} where chance explains up to "
            f"{limit:.3f} ({quote_some(worst)})."
        )
        if stuck:  # such a chain stands still, and would pass for one in a mode of its own
            finding = f"The chains disagree, and one keeps diverging, so it is stuck. {finding}"
            return [Problem("stuck", finding, "mend the divergences first.")], ()
        finding += disputed_results(table["r_hat"].fillna(np.inf) > limit)
        problem, stimuli = describe_disagreement(values, r_hat, slowest, finding, advice, dispute)
        return [problem], stimuli
    if more := draws_lacking(table, values.shape[1]):
        finding = (
            f"The chains agree, but hold too few effective draws for stable intervals: {MOST:.0%} "
            f"of quantities should have {ENOUGH_ESS} and all {LEAST_ESS}. The least is "
            f"{least.min():.0f}, for {least.idxmin()}."
        )
        few = Problem("few_draws", finding, f"fit = fit.extend({more}).")
        return [settling(slowest, finding) or few], ()
    return [], ()


def _divergence_problems(
    statistics: xr.Dataset, info: Mapping[str, Any], advice: Advice
) -> list[Problem]:
    if not (divergent := int(statistics["diverging"].sum())):
        return []
    finding = (
        f"{counted(divergent, 'draw')} of {statistics['diverging'].size:,} ended in a divergence. "
        "The sampler met curvature that it could not follow, so a part of the posterior may be "
        "missing."
    )
    remedy = f"target_accept={stricter_acceptance(info['target_accept'])}; or {advice.divergences}"
    return [Problem("divergences", finding, remedy)]
