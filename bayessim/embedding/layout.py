"""An embedding model applied to one study: which parameters it has, and Stan's data for them."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.linalg import helmert

from bayessim.errors import InputError
from bayessim.model.lapses import Lapses
from bayessim.model.pair_table import pair_table
from bayessim.similarity.kernels import SLOPE
from bayessim.trials import Displays, Trials

if TYPE_CHECKING:
    from bayessim.embedding.embedding_model import Model

# The priors. Lengths are in the kernel's unit; docs/model.md gives the reasons.
COMMON_SCALE_PRIOR = (0.5, 0.75)  # median, and sd of the logarithm
FIRST_SCALE_WIDTH = 0.6  # axis j's scale is Student-t with width FIRST_SCALE_WIDTH / j
SCALE_TAIL = 3.0
ATTENTION_SPREAD = 0.75  # sd of a group's log weight on one axis
SENSITIVITY_SPREAD = 0.5  # sd of a group's log weight on all axes together
INDIVIDUAL_SPREAD_PRIOR = (0.4, 0.75)  # median, and sd of the logarithm

CEILING_RANGE = (8, 32)


class Layout:
    """Resolves the model's defaults against the trials. `axes` overrides the ceiling of "auto"."""

    def __init__(self, model: "Model", trials: Displays, axes: int | None = None) -> None:
        self.model, self.trials, self.kernel = model, trials, model.kernel
        self.n_stimuli = len(trials.stimuli)
        self.n_groups = max(1, len(trials.groups))
        self.lapses = Lapses(trials, model.lapse, model.sharpness)
        self.auto = model.dimensions == "auto"
        self.information = float(np.log(trials.per_row("n_outcomes")).sum() / self.n_stimuli)
        self.dimensions = (axes or self._ceiling()) if self.auto else int(model.dimensions)
        self.group_attention = model.attention is not None and self.n_groups > 1
        self.sensitivity = (
            model.attention is not None if model.sensitivity is None else model.sensitivity
        )
        self.shared_attention = self.group_attention and not self.sensitivity
        self.group_basis = helmert(self.n_groups).T
        self.unit_learned = self.kernel.unit_parameter in self.kernel.priors

        group = trials.group.clip(min=0)
        self.attention_row = group * (self.group_attention or self.sensitivity)
        # Somebody who takes part in two groups has weights of their own in each.
        self.individuals = np.zeros((0, 2), dtype=int)
        if model.attention == "participant":
            if (trials.participant < 0).any():
                raise InputError(
                    "attention='participant' needs a participant in every row, and row "
                    f"{(trials.participant < 0).argmax()} (counting from 0) names none. Add a "
                    "`participant` column, or use attention='group'."
                )
            both = np.column_stack([trials.participant, group])
            self.individuals, index = np.unique(both, axis=0, return_inverse=True)
            self.attention_row = self.n_groups + index.ravel()

    @property
    def free_rotation(self) -> bool:
        """Whether rotating the coordinates leaves every similarity as it is."""
        return self.kernel.rho == 2 and not self.group_attention and not len(self.individuals)

    @property
    def scale_widths(self) -> np.ndarray:
        return FIRST_SCALE_WIDTH / np.arange(1, self.dimensions + 1)

    @property
    def n_contrast_columns(self) -> int:
        return self.dimensions if self.group_attention else int(self.sensitivity)

    @property
    def n_individual_spreads(self) -> int:
        return (1 + self.sensitivity) * bool(len(self.individuals))

    @property
    def resolution(self) -> float:
        """About the share of the embedding's size at which an axis starts to matter."""
        return float(min(0.5, 0.7 * self.information ** (-1 / 3)))

    @property
    def relative_floor(self) -> bool:
        prior = self.kernel.priors.get("gamma") if self.kernel.stan_number == 1 else None
        return prior is not None and prior.support(0) == (0, np.inf)

    @cached_property
    def pairs(self) -> dict[str, Any]:
        assert isinstance(self.trials, Trials)
        return pair_table(self.trials, self.attention_row, self.lapses.row)

    def sharing_pairs(self, other: "Layout") -> Self:
        """Takes over the pair table of a layout of the same trials, where that is the same."""
        rows = [(each.attention_row, each.lapses.row) for each in (self, other)]
        if all(map(np.array_equal, *rows)):
            self.pairs = other.pairs
        return self

    @cached_property
    def data(self) -> dict[str, Any]:
        """The data block of stan/embedding.stan."""
        common = np.full(self.dimensions, COMMON_SCALE_PRIOR[0])
        return {
            "N": self.n_stimuli,
            "D": self.dimensions,
            **self.pairs,
            "n_threads": 1,
            **self._kernel_data(),
            "free_size": int(self.auto or not self.unit_learned),
            "own_scales": int(self.auto),
            "scale_prior": self.scale_widths if self.auto else common,
            "common_scale_spread": COMMON_SCALE_PRIOR[1],
            "scale_tail": SCALE_TAIL,
            "resolution": self.resolution,
            "norm_spread": 0.5 / np.sqrt(self.n_stimuli),
            "G": self.n_groups,
            "group_basis": self.group_basis,
            "group_attention": int(self.group_attention),
            "sensitivity": int(self.sensitivity),
            "attention_spread": ATTENTION_SPREAD,
            "sensitivity_spread": SENSITIVITY_SPREAD,
            "n_individuals": len(self.individuals),
            "individual_group": self.individuals[:, 1] + 1,
            "individual_spread_prior": INDIVIDUAL_SPREAD_PRIOR[0],
            "individual_spread_spread": INDIVIDUAL_SPREAD_PRIOR[1],
            **self.lapses.data(),
            "use_priors": 1,
        }

    def _kernel_data(self) -> dict[str, Any]:
        kernel, priors = self.kernel, self.kernel.priors
        numbers = np.reshape([list(vars(prior).values()) for prior in priors.values()], (-1, 2))
        bounds = np.reshape([p.support(kernel.lower_bound(n)) for n, p in priors.items()], (-1, 2))
        return {
            "kernel": kernel.stan_number,
            "smoothing": self.model.smoothing,
            "slope": SLOPE,
            "n_theta": len(kernel.parameters),
            "n_learned": len(priors),
            "theta_fixed": [float(value) for value in kernel.quantiles().values()],
            "learned": [list(kernel.parameters).index(name) + 1 for name in priors],
            "prior_family": [prior.family for prior in priors.values()],
            "prior_a": numbers[:, 0],
            "prior_b": numbers[:, 1],
            "lowest": bounds[:, 0],
            "highest": bounds[:, 1],
            "relative_floor": int(self.relative_floor),
            "euclidean": int(kernel.rho == 2),
            "unit_learned": int(self.unit_learned),
        }

    def _ceiling(self) -> int:
        """More information a stimulus can support more dimensions; N points fill at most N - 1."""
        by_information = np.clip(4 * np.ceil(0.2 * np.sqrt(self.information)), *CEILING_RANGE)
        return int(min(self.model.max_dimensions or by_information, self.n_stimuli - 1))
