"""The part for the stimuli's coordinates, and the scales of the axes."""

from math import comb
from operator import itemgetter
from typing import Any

import numpy as np
import xarray as xr

from bayessim.embedding.parts.kernel import KernelPart
from bayessim.embedding.parts.point import Point
from bayessim.embedding.parts.spectrum import TERMS, Spectrum
from bayessim.fitting.labelled import DRAWS, Draws
from bayessim.fitting.learned import log_normal_text
from bayessim.fitting.named_priors import NamedPrior
from bayessim.fitting.part import Part, Shape, Variables
from bayessim.fitting.settings import Settings
from bayessim.judgments.mixed import Design, information
from bayessim.similarity.kernels import SLOPE
from bayessim.similarity.priors import LogNormal
from bayessim.wording import counted

# Lengths are in the kernel's unit. docs/model.md gives the reasons.
_FIRST = itemgetter((..., 0))
SCALE = NamedPrior("scale", LogNormal(np.log(0.5), 0.75), "the scale of every axis", TERMS, _FIRST)
SIZE = NamedPrior(
    "size", LogNormal(np.log(0.85), 0.6), "the root of the axes' squared scales", TERMS, _FIRST
)
HELD_FIRST_SCALE = 0.6  # while coordinates are optimised, axis j has this over j
MOST_EXCESS = 1.5  # of a start's spread over its axis's scale
# These affect only efficiency; see coordinates.stan. Few stimuli turn easily without help.
MOST_TURNED, TURN_SPREAD, LEAST_STIMULI_TO_TURN = 6, 0.3, 30


class Space(Part[Point, Draws]):
    """With spare dimensions, the axes' scales fall along a spectrum whose shape is learned.

    `held` fixes the scales, which would collapse if they were optimised with the coordinates.
    Without `independent`, a later part gives the coordinates their prior.
    `individuals` says that people's own weights fix the direction of the axes.
    """

    stan_files = ("coordinates", "space")

    def __init__(
        self,
        trials: Design,
        settings: Settings,
        kernel: KernelPart,
        held: bool,
        independent: bool = True,
        individuals: bool = False,
    ) -> None:
        dimensions, auto = settings["dimensions"], settings["spare_dimensions"]
        sized, size = settings["learn_size"], (SIZE if auto else SCALE).under(settings)
        self._independent, self.spectrum = independent, Spectrum(dimensions, settings)
        self.stimuli, self.dimensions, self.auto = trials.stimuli, dimensions, auto
        self._kernel, form = kernel, kernel.kernel
        self.n_values = len(self.stimuli) * (dimensions + 1)
        self.unit_learned = (form.unit_parameter in form.priors or not sized) and not held
        self.own_scales = auto and not held
        self.free_size = not self.unit_learned and not held
        self.named_priors = [size] * self.free_size + self.spectrum.named_priors * self.own_scales
        self._size = size.numbers
        self.scale_prior = np.full(dimensions, np.exp((size if held else SCALE).numbers[0]))
        self._log_unit = (
            0 if auto else np.log(self.scale_prior[0])
        )  # Stan's stretch is a factor on it
        if auto:
            self.scale_prior = HELD_FIRST_SCALE / np.arange(1, dimensions + 1)
        # About the share of the embedding's size at which an axis starts to matter.
        self.resolution = float(min(0.5, 0.7 * information_a_stimulus(trials) ** (-1 / 3)))
        turns = individuals and form.rho == 2 and len(self.stimuli) >= LEAST_STIMULI_TO_TURN
        self._turned = min(dimensions, MOST_TURNED) if turns and not held else 0
        floor = form.priors.get("gamma") if form.stan_number == 1 else None
        self.relative_floor = floor is not None and floor.support(0) == (0, np.inf)

    def data(self) -> dict[str, Any]:
        return self.spectrum.data() | {
            "independent": int(self._independent),
            "N": len(self.stimuli),
            "D": self.dimensions,
            "free_size": int(self.free_size),
            "own_scales": int(self.own_scales),
            "scale_prior": self.scale_prior,
            "size_prior": [self._size[0] - self._log_unit, self._size[1]],
            "unit_learned": int(self.unit_learned),
            "relative_floor": int(self.relative_floor),
            "resolution": self.resolution,
            "n_turned": self._turned,
            "turn_spread": TURN_SPREAD,
        }

    def widths(self) -> dict[str, float]:
        own = {"z_unturned": self.resolution / 2, "turn": 0.01, "size_raw": 0.02}
        return own | {"spectrum_raw": 0.03, "scale_own": 0.2}

    def init(self, start: Point) -> dict[str, Any]:
        z, size, init = start.z, 1.0, {}
        theta = self._kernel.usable(start)
        tau = (self._kernel.kernel.quantiles() | theta).get("tau", 1)
        if self.free_size or self.unit_learned:
            norm = float(np.sqrt(self.dimensions) * z.std())
            if self.auto:
                norm = float(np.linalg.norm(spreads := z.std(axis=0).clip(min=1e-6)))
                init = self.spectrum.nearest(spreads / norm, len(z), self.resolution)
                relative = self.spectrum.scales(**init)
                scale = np.maximum(norm * relative, spreads / MOST_EXCESS)
                z = z / scale * np.hypot(relative, self.resolution)
            else:
                z = z / z.std() * self.scale_prior
            size = 1.0 if self.unit_learned else norm
            has_tau = self._kernel.kernel.stan_number in (1, 3) and not self.unit_learned
            init["size_raw"] = np.full(int(self.free_size), (tau if has_tau else 1) * np.log(norm))
        if self.relative_floor:  # as `typical_decay` in space.stan
            theta["gamma"] *= np.exp(SLOPE / tau * 3 * np.tanh(size**tau / 3))
        init["turn"] = np.zeros(comb(self._turned, 2))
        return init | {"z_unturned": z, "theta_learned": list(theta.values())}

    def prior_draws(self, drawn: Variables, shape: Shape, rng: np.random.Generator) -> Variables:
        if self.auto:
            size = rng.lognormal(*self._size, (*shape, 1))
            scale = size * self.spectrum.prior_draws(shape, rng)
        else:
            scale = rng.lognormal(*self._size, (*shape, 1)).repeat(self.dimensions, axis=-1)
        if self.unit_learned:
            scale /= np.linalg.norm(scale, axis=-1, keepdims=True) * self._unit(drawn)
        z = rng.normal(size=(*shape, len(self.stimuli), self.dimensions))
        return {"z_raw": z, "axis_factor": scale}

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        factor = variables["axis_factor"] * self._unit(variables)
        z = (*DRAWS, "stimulus", "dimension"), variables["z_raw"] * factor[:, :, None]
        if self.named_priors and "log_stretch" in variables:  # draws from the prior have none
            size = np.exp(variables["log_stretch"] + self._log_unit)
            terms = [size[..., None]]
            if self.auto:
                terms += self.spectrum.terms(variables["spectrum_raw"], variables["scale_own"])
            posterior = posterior.assign({TERMS: ((*DRAWS, "scale_term"), np.dstack(terms))})
        return posterior.assign(z=z).assign_coords(
            stimulus=list(self.stimuli), dimension=np.arange(1, self.dimensions + 1)
        )

    def priors(self) -> dict[str, str]:
        if self.auto:
            text = f"normal on each of {self.dimensions} axes, where {self.spectrum.in_words()}"
            if not self.unit_learned:
                text += (
                    f"; the root of the scales' summed squares is {log_normal_text(*self._size)}"
                )
        else:
            text = f"normal on {self.dimensions} axes with one scale"
            text += "" if self.unit_learned else f", {log_normal_text(*self._size)}"
        if self.unit_learned:
            return {"coordinates": f"{text}; the scales' squares sum to 1"}
        return {"coordinates": f"{text}, in the kernel's unit of length"}

    def sentences(self) -> list[str]:
        space = counted(self.dimensions, "dimension")
        if self.auto:
            space = f"up to {space}, whose scales shrink unless the data use them"
        return [f"Stimuli were points in {space}."]

    def _unit(self, variables: Variables) -> np.ndarray:
        return np.asarray(self._kernel.kernel.unit(self._kernel.of_stan(variables)))[..., None]


def information_a_stimulus(trials: Design) -> float:
    """The most that the answers could tell, in nats."""
    return float(information(trials).sum() / len(trials.stimuli))
