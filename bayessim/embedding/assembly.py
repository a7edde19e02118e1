"""Which parts an embedding model has for one study."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import xarray as xr

from bayessim.backend.source import Source
from bayessim.embedding.axis_swaps import AxisSwaps
from bayessim.embedding.geometry import alignment
from bayessim.embedding.geometry.axes import Axes
from bayessim.embedding.options import EmbeddingOptions
from bayessim.embedding.parts.attention import Attention
from bayessim.embedding.parts.bias import Bias
from bayessim.embedding.parts.covariates import Covariates
from bayessim.embedding.parts.feature_prior import FeaturePrior
from bayessim.embedding.parts.individuals import Individuals, Roster
from bayessim.embedding.parts.kernel import KernelPart
from bayessim.embedding.parts.maps import Maps
from bayessim.embedding.parts.point import Point
from bayessim.embedding.parts.repeats import Repeats
from bayessim.embedding.parts.shifts import SHIFT, Shifts
from bayessim.embedding.parts.space import Space
from bayessim.embedding.resolution import resolved_kernel
from bayessim.errors import InputError
from bayessim.fitting.lapses import Lapses
from bayessim.fitting.part import Part
from bayessim.fitting.settings import Settings
from bayessim.fitting.specification import Specification
from bayessim.judgments.mixed import Design, choices_in, spans
from bayessim.likelihoods.choices import Choices
from bayessim.likelihoods.guessing import Guessing
from bayessim.likelihoods.task_part import Tasks, task_classes
from bayessim.posterior.verdict import Advice
from bayessim.tables.labels import recode
from bayessim.trials import MAX_DIMENSIONS, Displays

# With individuals, the slowest changes move many stimuli and people at once, so chains coast more.
INDIVIDUALS_FRICTION = 0.1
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


def program_files() -> tuple[str, ...]:
    """One program serves every model and study. A part that they lack has sizes of 0."""
    space = ("learned", "kernel", "coordinates", "space")
    weights = ("attention", "covariates", "repeats", "individuals")
    places = ("feature_prior", "lapses", "bias", "shifts")
    answers = ("pairs", "fused_choices", "similarities")
    tasks = ("traits", "anchors", *(kind.STAN_FILE for kind in task_classes()))
    return *space, *weights, *places, *answers, *tasks, *Guessing.stan_files


class EmbeddedChoices(Choices):
    """Their pairs' similarities come from the coordinates of a study's `stimuli`.
    `first_point` is where the map of each row of weights begins; see shifts.stan."""

    stan_files = ("fused_choices",)

    def __init__(
        self, trials: Displays, stimuli: Sequence[str], first_point: np.ndarray, *rows: np.ndarray
    ) -> None:
        super().__init__(trials, *rows)
        self._stimuli, self._first_point = stimuli, first_point

    def data(self) -> dict[str, Any]:
        pairs = self.table["choice_pairs"]
        ends = recode(pairs[1:] - 1, self.fitted.stimuli, self._stimuli) + 1
        ends = ends + self._first_point[pairs[0] - 1]
        return self.table | {"choice_pairs": np.vstack([pairs[:1], ends])}


class EmbeddingSpecification(Specification[Point, Axes]):
    """Of the `options` it reads only the tables and the kernel's class; all else is in `settings`.

    `held` fixes all scales and spreads, for optimising. `pooled` leaves out the individuals, and
    holds the tasks' links, but keeps the program.
    """

    def __init__(
        self,
        options: EmbeddingOptions,
        trials: Design,
        settings: Settings,
        held: bool = False,
        pooled: bool = False,
    ) -> None:
        self.options, self.trials, self.settings = options, trials, settings
        auto, dimensions = settings["spare_dimensions"], settings["dimensions"]
        self.advice = AUTO_ADVICE if auto else FIXED_ADVICE
        parts = trials.parts.values()
        wanted = np.concatenate(
            [np.full(len(x), self._attention_of(x.KIND) == "participant") for x in parts]
        )
        self.kinds_with_unnamed = {x.KIND for x in parts if (x.participant < 0).any()}
        people = Roster(trials, wanted)
        roster = Roster(trials, np.zeros_like(wanted)) if pooled else people
        n_groups, attends = max(1, len(trials.groups)), settings["attention"] != "none"

        self.kernel = KernelPart(resolved_kernel(options.kernel, settings), settings["smoothing"])
        free = not options.features
        self.space = Space(trials, settings, self.kernel, held, free, bool(roster))
        self.groups = Attention(n_groups, roster.group, dimensions, attends, settings)
        known = options.covariates
        self.covariates = Covariates(known, people, dimensions, pooled, settings) if known else None
        self.individuals = Individuals(trials, roster, self.groups, settings, held)
        paired = self.individuals.paired
        self.repeats = Repeats(self.individuals, dimensions, settings, held) if paired else None
        self.friction = INDIVIDUALS_FRICTION if roster else 1.0
        self.jumps = [AxisSwaps] if roster and free and self.space.own_scales else []
        self.known = (
            FeaturePrior(options.features, self.space, settings, held) if options.features else None
        )
        chosen = choices_in(trials)
        self.lapses = Lapses(trials if chosen is None else chosen, settings, held)
        adjustments: list[Part[Point, Axes]] = [Bias(trials, settings)] if settings["bias"] else []

        row = trials.group.clip(min=0) * bool(self.groups.weighting)
        row = np.where(roster.of_trial < 0, row, n_groups + roster.of_trial)
        self.shifts, first_point = None, np.zeros(n_groups + len(roster), dtype=int)
        if settings.get("places") == "group":
            maps = Maps(n_groups, roster, row, halved=not held)
            self.shifts = Shifts(trials, maps, self.space, settings, held)
            first_point = len(trials.stimuli) * maps.of_row
        self.choices, self.tasks = None, None
        for _, part, span in spans(trials):
            if part is chosen:
                rows = row[span], self.lapses.row
                self.choices = EmbeddedChoices(part, trials.stimuli, first_point, *rows)
        responses: list[Any] = [self.choices] if self.choices else []
        if chosen is not trials:
            self.tasks = Tasks(trials, settings, row, first_point, held, pooled)
            responses += [self.tasks.traits, self.tasks]
            self.slow_to_settle = bool(roster)
            self.jumps = [*self.jumps, *self.tasks.jumps()]
        self.guessing = None
        if settings["guessing"] and not held:  # a search could take an unusual person for a guesser
            self.guessing = Guessing(settings, self.lapses, self.choices, self.tasks)
            responses.append(self.guessing)
        tasks = {task.name: task for task in self.tasks.each} if self.tasks else {}
        models: list[Any] = [tasks.get(name, self.choices) for name in trials.parts]
        self.answer_models = models
        self.parts = [
            self.kernel,
            self.space,
            self.groups,
            *([self.covariates] if self.covariates else []),
            *([self.repeats] if self.repeats else []),
            self.individuals,
            *([self.known] if self.known else []),
            self.lapses,
            *adjustments,
            *([self.shifts] if self.shifts else []),
            *responses,
        ]

    @property
    def source(self) -> Source:
        kernel = self.kernel.kernel
        if not kernel.stan_number and not kernel.stan_code:
            raise InputError(f"{type(kernel).__name__} needs `stan_code` before it can be fitted.")
        own = None if kernel.stan_number else kernel.stan_code
        return Source(program_files(), own)

    @property
    def free_rotation(self) -> bool:
        """Whether rotating the coordinates leaves every similarity as it is."""
        weighted = self.groups.weighting.attention or self.individuals.on
        return self.kernel.kernel.rho == 2 and not weighted

    def varied(self, held: bool = False, pooled: bool = False, **changes: object) -> Self:
        """For the same trials, with other values of some settings."""
        settings = self.settings.changed("for a search", **changes)
        other = type(self)(self.options, self.trials, settings, held, pooled)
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
            if self.shifts:  # unlike a weight, a shift changes its sign with its axis
                before = np.take_along_axis(axes.flat("z"), order[:, None], axis=-1)
                signs = np.where(np.vecdot(before, z, axis=1) < 0, -1, 1)
                changed[SHIFT].values *= signs.reshape(*shape[:2], 1, 1, -1)
        moved = posterior.assign({"z": (posterior["z"].dims, z.reshape(shape)), **changed})
        return self.known.realigned(posterior, moved) if self.known else moved

    def sees_as_individuals(self, kind: str) -> bool:
        """Whether this kind of judgment is seen under its participants' own weights."""
        return self.individuals.on and self._attention_of(kind) == "participant"

    def crowding_remedy(self) -> str:
        """What to do if the data fill all the axes."""
        axes = self.space.dimensions
        for model in self.answer_models:
            if model.EXTREME_WEIGHTS and self.sees_as_individuals(model.fitted.KIND):
                return (
                    f"With more, each would come to serve one person's {model.fitted.UNIT}s, and "
                    "the fit would not converge. To count them, fit with attention='group'."
                )
        if axes >= MAX_DIMENSIONS:
            return "That is the most that bayessim fits, so report their number as a lower bound."
        return f"Fit again with max_dimensions={min(2 * axes, MAX_DIMENSIONS)}."

    def _attention_of(self, kind: str) -> str:
        return self.settings.get(f"{kind}_attention", self.settings["attention"])
