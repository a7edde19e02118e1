"""The part that lets a stimulus lie elsewhere for each group."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import ndtri

from bayessim.embedding.geometry.axes import Axes
from bayessim.embedding.parts.maps import Maps
from bayessim.embedding.parts.point import Point
from bayessim.embedding.parts.space import Space, information_a_stimulus
from bayessim.fitting.labelled import DRAWS
from bayessim.fitting.learned import log_normal_text
from bayessim.fitting.named_priors import NamedPrior
from bayessim.fitting.part import Part, Shape, Variables
from bayessim.fitting.settings import Settings
from bayessim.judgments.mixed import Design
from bayessim.similarity.priors import LogNormal

SHIFT, SCALE = "shift", "shift_scale"
# Lengths are shares of the typical distance between two stimuli. docs/groups.md gives the reasons.
LARGEST = NamedPrior(
    "shift_spread",
    LogNormal(np.log(0.15), 1.5),
    "the scale of the shift between groups, for the stimulus that has the largest",
    "shift_spread",
)
QUIRKS = NamedPrior(
    "quirk_spread",
    LogNormal(np.log(0.2), 0.75),
    "how far two people of one group differ in the place of a stimulus",
    "quirk_spread",
)
CHANGES = replace(
    QUIRKS,
    name="quirk_change_spread",
    prior=LogNormal(np.log(0.1), 0.75),
    of="how far one person's own places change between their groups",
    variable="quirk_change_spread",
)
MOVED = 0.2  # by default, a longer shift counts as a move
SURE = 0.9  # the probability of a move at which it counts as found
UNEVENNESS = 1.25  # the sd of the stimuli's log scales
MOST_SCALE = 1.0  # at which a stimulus is placed anew
HELD_SCALE = 0.3  # of every shift, in a search for starts
PRECISION_A_NAT = 0.5  # affects only efficiency; see shifts.stan


def lead_of_largest(n_stimuli: int) -> float:
    """The median of the largest log scale among so many stimuli, less the typical one. The prior is
    stated for the largest, so that more stimuli do not make it likelier that some moved."""
    return float(UNEVENNESS * ndtri(0.5 ** (1 / n_stimuli)))


def capped(scale: np.ndarray) -> np.ndarray:
    return scale / np.hypot(1, scale / MOST_SCALE)


class Shifts(Part[Point, Axes]):
    """The posterior's `shift` has a *view* for each group's population, and then for each half.

    `held` gives all stimuli one fixed scale, since an optimum would shrink the scales to nothing.
    """

    stan_files = ("shifts",)

    def __init__(
        self, trials: Design, maps: Maps, space: Space, settings: Settings, held: bool
    ) -> None:
        self.maps, self._held, self._groups = maps, held, trials.groups
        self._shape = len(space.stimuli), space.dimensions
        self.named_priors = [x.under(settings) for x in (LARGEST, QUIRKS, CHANGES)]
        del self.named_priors[maps.variance.shape[1] :]
        self._lead = np.zeros(len(self.named_priors))
        self._lead[0] = lead_of_largest(len(space.stimuli))
        self._prior = np.array([x.numbers for x in self.named_priors])
        self._prior[:, 0] = np.log(HELD_SCALE) if held else self._prior[:, 0] - self._lead
        self.labels = [*trials.groups]
        self.labels += [f"{trials.groups[maps.group[m]]}, half {maps.side[m]}" for m in maps.halves]
        view = maps.group.copy()
        view[maps.halves] = len(trials.groups) + np.arange(len(maps.halves))
        self.view_of_individual = view[maps.of_row[len(trials.groups) :]]
        self.n_values = len(self.labels) * len(space.stimuli) * space.dimensions
        size = 1 if space.own_scales else np.linalg.norm(space.scale_prior)
        nats = information_a_stimulus(trials) * maps.share @ maps.design**2
        self._precision = PRECISION_A_NAT * nats / size**2

    def data(self) -> dict[str, Any]:
        return {
            "n_maps": len(self.maps),
            "n_fields": len(self.maps.variance),
            "n_shift_sources": len(self._prior),
            "map_design": self.maps.design,
            "field_variance": self.maps.variance,
            "shift_prior": self._prior,
            "learn_shifts": int(not self._held),
            "shift_unevenness": UNEVENNESS,
            "most_shift_scale": MOST_SCALE,
            "field_precision": self._precision,
        }

    def widths(self) -> dict[str, float]:
        return {"shift_log_spread": 0.1, "shift_own": 0.5, "shift_raw": 0.7}

    def init(self, start: Point) -> dict[str, Any]:
        """No stimulus starts as moved, but all have room to move."""
        raw = np.zeros((len(self.maps.variance), *self._shape))
        if self._held:
            return {"shift_raw": raw}
        spreads = self._prior[:, 0].copy()
        spreads[0] = np.log(HELD_SCALE / 2)
        return {
            "shift_log_spread": spreads,
            "shift_own": np.zeros(self._shape[0]),
            "shift_raw": raw,
        }

    def prior_draws(self, drawn: Variables, shape: Shape, rng: np.random.Generator) -> Variables:
        count, axes = self._shape
        spread = rng.lognormal(self._prior[:, 0], self._prior[:, 1], (*shape, len(self._prior)))
        scale = capped(spread[..., :1] * rng.lognormal(0, UNEVENNESS, (*shape, count)))
        width = np.sqrt(sum(self._variances(spread, scale)))
        field = width * rng.normal(size=(*shape, axes, count, len(self.maps.variance)))
        own = {"shift_spread": spread, SCALE: scale, "shift_field": field}
        return own | {"raw_spread": np.ones((*shape, axes))}

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        """Stan samples the sum of a population's shift and its people's mean quirk. Here the first
        is drawn given that sum."""
        field, spread, maps = variables["shift_field"], variables["shift_spread"], self.maps
        of_groups, of_people = self._variances(spread, variables[SCALE])
        between = maps.variance[:, 0] > 0
        kept = (of_groups / (of_groups + of_people))[..., between]
        noise = np.sqrt(kept * of_people[..., between]) * variables["raw_spread"][..., None, None]
        rng = np.random.default_rng(int(field.sum().view(np.uint64)))
        population = rng.normal(kept * field[..., between], noise)
        member = maps.group == np.arange(len(self._groups))[:, None]
        shift = population @ (member / member.sum(axis=1, keepdims=True) @ maps.design).T[between]
        whole = maps.side == 0  # some answers were fitted under these groups' own places
        shift[..., maps.group[whole]] = field @ maps.design[whole].T
        shift = np.concatenate([shift, field @ maps.design[maps.halves].T], axis=-1)
        raw, z = variables["z_raw"], posterior["z"].values
        factor = np.vecdot(raw, z, axis=2) / np.vecdot(raw, raw, axis=2).clip(min=1e-300)
        shift = np.ascontiguousarray(np.moveaxis(shift, 2, -1)) * factor[:, :, None, None]
        found: dict[str, Any] = {
            SHIFT: ((*DRAWS, "stimulus", "view", "dimension"), shift),
            SCALE: ((*DRAWS, "stimulus"), variables[SCALE]),
        }
        for k, prior in enumerate(self.named_priors):
            found[prior.variable] = DRAWS, spread[..., k] * np.exp(self._lead[k])
        return posterior.assign(found).assign_coords(view=self.labels)

    def placeholders(self, posterior: xr.Dataset) -> dict[str, xr.DataArray]:
        size = np.sqrt(np.square(posterior[SHIFT].values).sum(axis=-1).mean(axis=2))
        return {"shift_size": xr.DataArray(size, dims=(*DRAWS, "view"))}

    def priors(self) -> dict[str, str]:
        largest, *others = (log_normal_text(*x.numbers) for x in self.named_priors)
        texts = {
            "shifts": "each group's shift of a stimulus normal, in proportion to the axes' scales; "
            f"the stimuli's own scales log-normal with a standard deviation of {UNEVENNESS:g}, "
            f"bent to stay below {MOST_SCALE:g}, and the median of the largest {largest}, as "
            "shares of the typical distance"
        }
        if others:
            change = "".join(f", and {x} for their change between groups" for x in others[1:])
            texts["quirks"] = f"people's own shifts normal, with a scale of {others[0]}{change}"
        return texts

    def sentences(self) -> list[str]:
        return [
            "A stimulus could lie elsewhere for each group, under a prior that shrinks such shifts "
            "away unless the data ask for them."
        ] + [
            "How far people of one group differ in these places was learned from two random halves "
            "of each group, so that the shifts refer to the populations."
        ] * bool(len(self.maps.halves))

    def _variances(self, spread: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The populations' and the people's parts, as (chain, draw, 1, stimulus, field)."""
        variance = self.maps.variance
        of_people = spread[..., 1:] ** 2 @ variance[:, 1:].T
        return scale[:, :, None, :, None] ** 2 * variance[:, 0], of_people[:, :, None, None]
