"""The part for each participant's own weights on the axes, as in INDSCAL."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.special import logsumexp

from bayessim.embedding.geometry.axes import Axes
from bayessim.embedding.geometry.full_weights import Weighting
from bayessim.embedding.parts.attention import Attention
from bayessim.embedding.parts.point import Point
from bayessim.embedding.parts.spreads import Spreads
from bayessim.fitting.labelled import Draws
from bayessim.fitting.named_priors import NamedPrior
from bayessim.fitting.part import Part, Shape, Variables
from bayessim.fitting.settings import Settings
from bayessim.judgments.mixed import Design, information
from bayessim.similarity.priors import LogNormal

PRECISION_A_NAT = 0.02  # affects only efficiency; see individuals.stan
SPREADS = ("individual_attention_spread", "individual_sensitivity_spread")
_SPREAD = LogNormal(np.log(0.4), 0.75)  # docs/model.md gives the reason
PRIORS = (
    NamedPrior(
        "attention_spread", _SPREAD, "the sd of people's log weights on one axis", SPREADS[0]
    ),
    NamedPrior("sensitivity_spread", _SPREAD, "the sd of what people add to all axes", SPREADS[1]),
)
_CHANGE, _BETWEEN = LogNormal(np.log(0.2), 0.75), "the sd of a person's change between groups, "
CHANGE_PRIORS = tuple(
    NamedPrior(f"{name}_change_spread", _CHANGE, _BETWEEN + where, f"{name}_change_spread")
    for name, where in (("attention", "on one axis"), ("sensitivity", "on all axes"))
)


class Roster:
    """The individuals of the `wanted` observations that name one. An *individual* is a person in
    one group. `of_trial` is each observation's individual, or -1, and `person` is each individual's
    place among the `people`."""

    def __init__(self, trials: Design, wanted: np.ndarray) -> None:
        wanted = wanted & (trials.participant >= 0)
        n_groups, self.of_trial = max(1, len(trials.groups)), np.full(len(trials), -1)
        key = trials.participant[wanted].astype(int) * n_groups + trials.group[wanted].clip(min=0)
        keys, self.of_trial[wanted] = np.unique(key, return_inverse=True)
        pairs = np.column_stack(np.divmod(keys, n_groups))
        self.group = pairs[:, 1]
        self.participants = [trials.participants[p] for p in pairs[:, 0]]
        self.groups = [(trials.groups or ("",))[g] for g in self.group]
        self.labels = self.participants
        self.people, self.person = np.unique(pairs[:, 0], return_inverse=True)
        self.paired = len(self.people) < len(keys)
        if self.paired:
            self.labels = [f"{p} ({g})" for p, g in zip(self.labels, self.groups, strict=True)]

    def __len__(self) -> int:
        return len(self.group)

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each person's mean row, of a row for each individual."""
        totals = np.zeros((len(self.people), values.shape[1]))
        np.add.at(totals, self.person, values)
        return totals / np.bincount(self.person)[:, None]


class Individuals(Part[Point, Axes]):
    """`held` fixes how much people differ, which would run off if it were optimised."""

    stan_files = ("individuals",)

    def __init__(
        self, trials: Design, roster: Roster, groups: Attention, settings: Settings, held: bool
    ) -> None:
        self.roster, self.on, self._groups, self._held = roster, bool(roster), groups, held
        sensitivity = self.on and groups.sensitivity
        self.weighting = Weighting("individual", "individual_", self.on, sensitivity)
        self.n_values = len(roster) * (groups.dimensions + 1)
        self.paired = roster.paired and settings.get("paired", False)  # see repeats.py
        priors = CHANGE_PRIORS if self.paired else PRIORS
        self._spreads = Spreads(priors, self.on + sensitivity, settings)
        self.named_priors = self._spreads.priors
        self.precision = np.zeros(2)
        if self.on and not held:
            nats = np.bincount(roster.of_trial + 1, information(trials, of_weights=True))[1:]
            of_one = PRECISION_A_NAT * float(np.median(nats))
            self.precision = of_one * np.array([1, sensitivity / groups.dimensions])

    def data(self) -> dict[str, Any]:
        return {
            "learn_individual_spread": int(not self._held),
            "individual_spread_prior": self._spreads.table,
            "individual_precision": self.precision,
        }

    def widths(self) -> dict[str, float]:
        return {"individual_raw": 0.7, "individual_spread_learned": 0.05}

    def init(self, start: Point) -> dict[str, Any]:
        """Inverts individuals.stan, as if every axis were a wide one."""
        expected = start.log_weight[self.roster.group]
        own = np.zeros_like(expected) if start.own_log_weight is None else start.own_log_weight
        spreads = self._spreads.first_values(start)
        if not self.on:
            return {"individual_raw": own, "individual_spread_learned": spreads}
        if self.paired:
            kept = self.roster.means(own)[self.roster.person]
            expected, own = expected + kept, own - kept
        width, signal = centring(spreads, self.precision, own.shape[1])
        own = own + signal[0] / (1 + signal[0]) * (expected - expected.mean(axis=0))
        return {
            "individual_raw": raw_departures(own, width, signal),
            "individual_spread_learned": spreads[: 0 if self._held else None],
        }

    def prior_draws(self, drawn: Variables, shape: Shape, rng: np.random.Generator) -> Variables:
        if not self.on:
            return {}
        spreads = self._spreads.prior_draws(shape, rng)
        log_weight = drawn["log_weight"].copy()
        of_groups = log_weight[:, :, self.roster.group]
        own = log_weight[:, :, self._groups.n_groups :]
        same_sum = not self._groups.sensitivity
        own[:] = of_groups + scatter(of_groups, spreads[:, :, None], same_sum, rng, own - of_groups)
        centre = np.log(np.exp(own).mean(axis=2))
        return {"log_weight": log_weight, "log_weight_centre": centre, "individual_spread": spreads}

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        if not self.on:
            return posterior
        weights = self._groups.weights(variables, slice(self._groups.n_groups, None))
        found = self.weighting.split(weights, variables["theta"][..., :1])
        found |= self._spreads.labelled(variables["individual_spread"])
        return posterior.assign(found).assign_coords(
            individual=self.roster.labels,
            individual_participant=("individual", self.roster.participants),
            individual_group=("individual", self.roster.groups),
        )

    def newcomers(
        self,
        draws: Draws,
        of_groups: np.ndarray,
        same_sum: bool,
        rng: np.random.Generator,
        kept: np.ndarray | float = 0.0,
    ) -> np.ndarray:
        """For log weights as (group, draw, dimension), those of one new member in each draw."""
        return of_groups + scatter(of_groups, self._spreads.of(draws), same_sum, rng, kept)

    def identified(self, draws: Axes) -> dict[str, xr.DataArray]:
        return draws.identified(self.weighting)

    def tested(self, draws: Axes) -> dict[str, xr.DataArray]:
        return draws.tested(self.weighting)

    def placeholders(self, posterior: xr.Dataset) -> dict[str, xr.DataArray]:
        return self.weighting.placeholders(posterior)

    def priors(self) -> dict[str, str]:
        shared = ", on each axis and on all together" * self._groups.sensitivity
        spreads = self._spreads.in_words()
        about = "what is expected of them" if self.paired else "their group's"
        text = (
            f"participants' log weights normal about {about}{shared}, with standard "
            f"deviations {spreads}; the coordinates' prior is for the "
            "participants' mean weights"
        )
        return {"individual attention": text} if self.on else {}

    def sentences(self) -> list[str]:
        also = " and a sensitivity" * self.weighting.sensitivity
        return [
            f"Each participant had attention weights{also} of their own (Carroll & Chang, 1970), "
            "which were pooled towards those of the others."
        ] * self.on


def centring(
    spreads: np.ndarray, precision: np.ndarray, dimensions: int
) -> tuple[np.ndarray, np.ndarray]:
    """`width` and `signal` of individuals.stan."""
    width = np.array([spreads[0], np.hypot(spreads[0], dimensions**0.5 * spreads[1:].sum())])
    return width, precision * width**2


def raw_departures(own: np.ndarray, width: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """What Stan samples, for departures as (person, dimension)."""
    mean = own.mean(axis=0)
    return _scaled(own - mean, np.sqrt(1 + signal) / width) + _scaled(mean, 1 / width)


def scatter(
    of_group: np.ndarray,
    spreads: np.ndarray,
    same_sum: bool,
    rng: np.random.Generator,
    expected: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Random people's log weights less their group's. The last axes are dimensions and spreads."""
    own = expected + spreads[..., :1] * rng.normal(size=of_group.shape)
    if same_sum:
        own -= logsumexp(of_group + own, -1, keepdims=True) - logsumexp(of_group, -1, keepdims=True)
    if spreads.shape[-1] > 1:
        own += spreads[..., 1:] * rng.normal(size=(*of_group.shape[:-1], 1))
    return own


def _scaled(logs: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """By one factor between the axes, which are last, and by another along their sum."""
    level = logs.mean(axis=-1, keepdims=True)
    return factors[0] * (logs - level) + factors[1] * level
