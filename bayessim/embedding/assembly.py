"""Which parts an embedding model has for one study."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import xarray as xr

from bayessim.backend.source import Source
from bayessim.embedding.geometry import alignment
from bayessim.embedding.geometry.axes import Axes
from bayessim.embedding.options import EmbeddingOptions
from bayessim.embedding.parts.attention import Attention
from bayessim.embedding.parts.bias import Bias
from bayessim.embedding.parts.covariates import Covariates
from bayessim.embedding.parts.feature_prior import FeaturePrior
from bayessim.embedding.parts.individuals import Individuals, Roster
from bayessim.embedding.parts.kernel import KernelPart
from bayessim.embedding.parts.point import Point
from bayessim.embedding.parts.space import Space, information_a_stimulus
from bayessim.embedding.suited_kernel import suited, tells_sensitivity
from bayessim.errors import InputError
from bayessim.fitting.lapses import Lapses
from bayessim.fitting.part import Part
from bayessim.fitting.specification import Specification
from bayessim.judgments import Arrangements
from bayessim.judgments.mixed import Design, choices_in, spans
from bayessim.likelihoods.choices import Choices
from bayessim.likelihoods.task_part import Tasks, leading_kind
from bayessim.posterior.verdict import Advice
from bayessim.trials import Displays

CEILING_RANGE = (8, 32)
# With individuals, the slowest changes move many stimuli and people at once, so chains coast more.
INDIVIDUALS_FRICTION = 0.2
RATED_CEILING = 12  # at first, for ratings without choices; it rises where the data fill it
FIXED_ADVICE = Advice(
    modes="dimensions='auto', which lets arrangements pass into one another; or more trials on "
    "these stimuli.",
    divergences="more smoothing, or a narrower prior on the kernel.",
    energy="a fixed number of dimensions.",
)
AUTO_ADVICE = replace(
    FIXED_ADVICE,
    modes="more trials on these stimuli, or attention='participant' where people go by different "
    "features.",
    can_cross=True,
)


class Similarities(Part[Point, Axes]):
    """The pairs' log similarities, for later parts to change."""

    stan_files = ("pairs", "similarities")


class FusedChoices(Choices):
    """Similarities and choices in one step, which is the fast path."""

    stan_files = ("pairs", "fused_choices")


class EmbeddingSpecification(Specification[Point, Axes]):
    """Resolves the model's defaults against the trials.

    `axes` overrides the ceiling of "auto". `held` fixes all scales and spreads, for optimising.
    `pooled` leaves out the individuals, and holds the tasks' links, but keeps the program.
    """

    def __init__(
        self,
        options: EmbeddingOptions,
        trials: Design,
        axes: int | None = None,
        held: bool = False,
        pooled: bool = False,
    ) -> None:
        options = suited(options, trials)
        self.options, self.trials, self.lead = options, trials, leading_kind(trials)
        auto, attends = options.dimensions == "auto", options.attention is not None
        self.advice = AUTO_ADVICE if auto else FIXED_ADVICE
        wanted = options.by_individuals(trials)
        people = Roster(trials, wanted)
        roster = Roster(trials, np.zeros_like(wanted)) if pooled else people
        self.own_boards = any(
            isinstance(part, Arrangements) and wanted[span].any() for _, part, span in spans(trials)
        )
        dimensions = (axes or self._ceiling()) if auto else int(options.dimensions)
        n_groups = max(1, len(trials.groups))
        usual = attends and (tells_sensitivity(trials) or options.covariates is not None)
        sensitivity = usual if options.sensitivity is None else options.sensitivity

        self.kernel = KernelPart(options.kernel, options.smoothing)
        free, sized = not options.features, self.lead != "arrangements"
        self.space = Space(trials, dimensions, auto, self.kernel, held, free, bool(roster), sized)
        self.groups = Attention(n_groups, roster.group, dimensions, attends, sensitivity)
        known = options.covariates
        self.covariates = Covariates(known, people, dimensions, pooled) if known else None
        self.individuals = Individuals(trials, roster, self.groups, held)
        self.friction = INDIVIDUALS_FRICTION if roster else 1.0
        self.known = FeaturePrior(options.features, self.space, held) if options.features else None
        chosen = choices_in(trials)
        lapse = False if chosen is None else options.lapse
        self.lapses = Lapses(trials if chosen is None else chosen, lapse, options.sharpness, held)
        adjustments: list[Part[Point, Axes]] = [Bias(trials)] if options.bias else []

        row = trials.group.clip(min=0) * bool(self.groups.weighting)
        row = np.where(roster.of_trial < 0, row, n_groups + roster.of_trial)
        fused = chosen is trials and not adjustments
        self.choices, self.tasks = None, None
        for _, part, span in spans(trials):
            if isinstance(part, Displays):
                self.choices = (FusedChoices if fused else Choices)(
                    part, row[span], self.lapses.row
                )
        responses: list[Any] = [self.choices]
        if chosen is not trials:
            self.tasks = Tasks(trials, row, self.choices, options.lapse is not False, held, pooled)
            responses = [self.tasks.traits, self.tasks]
            self.slow_to_settle = bool(roster)
        self.parts = [
            self.kernel,
            self.space,
            self.groups,
            *([self.covariates] if self.covariates else []),
            self.individuals,
            *([self.known] if self.known else []),
            self.lapses,
            *([] if fused else [Similarities(), *adjustments]),
            *responses,
        ]

    @property
    def source(self) -> Source:
        kernel = self.options.kernel
        if not kernel.stan_number and not kernel.stan_code:
            raise InputError(f"{type(kernel).__name__} needs `stan_code` before it can be fitted.")
        own = None if kernel.stan_number else kernel.stan_code
        return replace(super().source, custom_kernel=own)

    @property
    def free_rotation(self) -> bool:
        """Whether rotating the coordinates leaves every similarity as it is."""
        weighted = self.groups.weighting.attention or self.individuals.on
        return self.options.kernel.rho == 2 and not weighted

    def varied(
        self, axes: int | None = None, held: bool = False, pooled: bool = False, **changes: object
    ) -> Self:
        """For the same trials, with other settings."""
        options = replace(self.options, **changes) if changes else self.options  # type: ignore[arg-type]
        other = type(self)(options, self.trials, axes or self.space.dimensions, held, pooled)
        if other.choices and self.choices:
            other.choices.share_table(self.choices)
        return other

    def axes(self, posterior: xr.Dataset) -> Axes:
        weightings = self.groups.weighting, self.individuals.weighting
        return Axes(posterior, self.kernel.rho(posterior), *weightings, self.space.auto)

    def aligned(self, posterior: xr.Dataset) -> xr.Dataset:
        """The same similarities, with the coordinates of all draws in one frame."""
        axes, shape, changed = self.axes(posterior), posterior["z"].shape, {}
        if self.free_rotation:
            z = alignment.align_by_rotation(axes.flat("z"))
        else:
            z, order = alignment.align_by_permutation(axes.flat("z"), axes.stretch)
            for name, x in posterior.items():
                if "dimension" in x.dims and name != "z":
                    own = order.reshape(*shape[:2], *[1] * (x.ndim - 3), -1)
                    changed[name] = x.copy(data=np.take_along_axis(x.values, own, axis=-1))
        moved = posterior.assign({"z": (posterior["z"].dims, z.reshape(shape)), **changed})
        return self.known.realigned(posterior, moved) if self.known else moved

    @property
    def ceiling_rises(self) -> bool:
        """Not for boards under individuals' weights. Further axes would each come to serve one
        person's boards, which leaves the chains in separate modes."""
        return self.options.max_dimensions is None and not self.own_boards

    def _ceiling(self) -> int:
        """More information a stimulus can support more dimensions; N points fill at most N - 1."""
        wanted = 4 * np.ceil(0.2 * np.sqrt(information_a_stimulus(self.trials)))
        wanted = min(wanted, RATED_CEILING) if self.lead == "ratings" else wanted
        most = self.options.max_dimensions or np.clip(wanted * self.ceiling_rises, *CEILING_RANGE)
        return int(min(most, len(self.trials.stimuli) - 1))
