"""Which parts a feature model has for one study."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from bayessim.dual_process.model.feature_options import FeatureOptions
from bayessim.dual_process.model.feature_weights import FeatureWeights, alpha_of
from bayessim.errors import InputError
from bayessim.fitting.answer_model import AnswerModel
from bayessim.fitting.labelled import DRAWS, Draws
from bayessim.fitting.lapses import Lapses
from bayessim.fitting.learned import Learned, kernel_priors, prior_text
from bayessim.fitting.part import Start, Variables
from bayessim.fitting.settings import Settings
from bayessim.fitting.specification import PAIR, Specification
from bayessim.judgments.mixed import Design, in_words, only_choices
from bayessim.likelihoods.choices import Choices
from bayessim.posterior.verdict import Advice
from bayessim.similarity.priors import Prior
from bayessim.trials import Displays

LAST_RESORT = "fewer features, or narrower priors on alpha, beta and gamma."


class KernelShape(Learned[Start]):
    """Each group's alpha, then beta and gamma."""

    def __init__(self, settings: Settings, groups: tuple[str, ...]) -> None:
        self.parameters = {name: settings[name] for name in ("alpha", "beta", "gamma")}
        alpha, *others = self.parameters.values()
        self.alpha_prior = alpha if isinstance(alpha, Prior) else None
        self._groups = groups if settings["alpha_by_group"] else ()
        self.n_alphas = max(1, len(self._groups))
        theta = [alpha] * self.n_alphas + others
        super().__init__(theta, [0] * len(theta))
        self.n_values = 2 * len(theta)
        self.named_priors = kernel_priors(self.parameters)

    def widths(self) -> dict[str, float]:
        return {"theta_learned": 0.1}

    def init(self, start: Start) -> dict[str, Any]:
        """What the earlier draw lacks comes from the middle of its prior."""
        alpha = start.draw.get("alpha", xr.DataArray(np.nan))
        if alpha.ndim:
            alpha = alpha.reindex(group=list(self._groups)) if self.n_alphas > 1 else alpha.mean()
        others = [float(start.draw.get(name, np.nan)) for name in ("beta", "gamma")]
        known = np.r_[np.broadcast_to(alpha, self.n_alphas), others][list(self.learned)]
        fresh = [float(x.quantile(start.rng.uniform(0.2, 0.8), 0)) for x in self.learned.values()]
        return {"theta_learned": self.within_bounds(known, fresh)}

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        drawn = {
            "alpha": alpha_of(variables),
            "beta": (DRAWS, variables["theta"][..., -2]),
            "gamma": (DRAWS, variables["theta"][..., -1]),
        }
        learned = (name for name, x in self.parameters.items() if isinstance(x, Prior))
        return posterior.assign({name: drawn[name] for name in learned})

    def priors(self) -> dict[str, str]:
        used = {name: x for name, x in self.parameters.items() if name != "beta" or x}
        texts = {name: prior_text(x, 0) for name, x in used.items()}
        texts["alpha"] += ", for each group independently" * (self.n_alphas > 1)
        return texts


class MergedChoices(Choices):
    """Pairs that have the same terms count as one. With categories, many do."""

    def __init__(self, weights: FeatureWeights, group: np.ndarray, lapse_row: np.ndarray) -> None:
        super().__init__(weights.trials, group, lapse_row)
        self._weights = weights

    def data(self) -> dict[str, Any]:
        table, weights = self.table, self._weights
        first, second = weights.position[table["choice_pairs"][1:] - 1]
        terms = weights.scaled.matrix(weights.terms, first, second)
        rows, kind = np.unique(np.c_[table["choice_pairs"][0], terms], axis=0, return_inverse=True)
        same = ("n_blocks", "n_options", "n_trials", "blocks", "lapse_row")
        return {name: table[name] for name in same} | {
            "n_pairs": len(rows),
            "option": kind.ravel()[table["option"] - 1] + 1,
            "terms": rows[:, 1:],
            "pair_group": rows[:, 0].astype(int),
        }


class FeatureSpecification(Specification[Start, Draws]):
    advice = Advice(f"more trials; or {LAST_RESORT}", LAST_RESORT, LAST_RESORT)

    def __init__(self, options: FeatureOptions, trials: Displays, settings: Settings) -> None:
        self.options, self.trials, self.settings = options, trials, settings
        self.weights = FeatureWeights(options, trials, settings)
        self.shape = KernelShape(settings, trials.groups)
        self.lapses = Lapses(trials, settings)
        group = trials.group.clip(min=0) * (self.shape.n_alphas > 1)
        self.choices = MergedChoices(self.weights, group, self.lapses.row)
        self.parts = [self.shape, self.weights, self.lapses, self.choices]
        self.answer_models = [self.choices]
        self.pair_nanoseconds = PAIR + len(self.weights.terms)

    def matched(self, design: Design) -> Iterator[tuple[str, AnswerModel, Any, slice]]:
        if only_choices(design) is None:
            raise InputError(f"This model predicts only choices, and not {in_words(design)}.")
        return super().matched(design)
