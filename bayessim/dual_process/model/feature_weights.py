"""The part for the weights of the features' terms."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from bayessim.dual_process.model.feature_options import FeatureOptions
from bayessim.dual_process.model.terms import ScaledFeatures, Term, terms_to_coords
from bayessim.errors import InputError
from bayessim.fitting.labelled import DRAWS, Draws
from bayessim.fitting.named_priors import NamedPrior
from bayessim.fitting.part import Part, Start, Variables
from bayessim.similarity.priors import Gamma
from bayessim.tables.limits import check_limit
from bayessim.trials import Displays
from bayessim.wording import counted, quote_some

WEIGHTS = NamedPrior(
    "weights",
    Gamma(1, 1),
    "each term's weight before all are scaled to sum to 1, which is a Dirichlet prior",
    "relative_weight",
    fixed="rate",
)
# These two affect only efficiency; see shares_lpdf in dual_process.stan.
TOTAL_A_TERM = 4.0
TOTAL_SPREAD = 0.1
MAX_TERM_VALUES = 20_000_000


class FeatureWeights(Part[Start, Draws]):
    stan_files = ("dual_process",)

    def __init__(
        self, model: FeatureOptions, trials: Displays, settings: Mapping[str, Any]
    ) -> None:
        self.named_priors = [WEIGHTS.under(settings)]
        self._concentration = self.named_priors[0].numbers[0]
        self.model, self.trials = model, trials
        labels = model.features.index
        self.position = labels.get_indexer(list(trials.stimuli))
        if lacking := [s for s, at in zip(trials.stimuli, self.position, strict=True) if at < 0]:
            raise InputError(
                f"The trials show {counted(len(lacking), 'stimulus', 'stimuli')} without "
                f"features: {quote_some(lacking)}. The feature table has {quote_some(labels, 3)}. "
                "Add a row for each, or leave out the trials that show them."
            )
        self.shown = np.isin(np.arange(len(labels)), self.position)
        self.scaled = ScaledFeatures(model.features, self.shown, settings["eps1"], settings["eps2"])
        self.terms = self._informative_terms()
        self.n_common = sum(term.common for term in self.terms)
        self.n_distinctive = len(self.terms) - self.n_common
        self.n_values = 2 * len(self.terms)

    def data(self) -> dict[str, Any]:
        """`MergedChoices` gives the rest."""
        return {
            "n_common": self.n_common,
            "n_distinctive": self.n_distinctive,
            "concentration": self._concentration,
            "common_total": TOTAL_A_TERM * self.n_common,
            "distinctive_total": TOTAL_A_TERM * self.n_distinctive,
            "total_spread": TOTAL_SPREAD,
        }

    def widths(self) -> dict[str, float]:
        return {"common_raw": 1.0, "distinctive_raw": 1.0}

    def init(self, start: Start) -> dict[str, Any]:
        draw, rng = start.draw, start.rng
        weight = rng.gamma(4, 0.25 / len(self.terms), len(self.terms))
        if "relative_weight" in draw:
            earlier = draw["relative_weight"].reindex(term=[term.label for term in self.terms])
            weight = np.where(earlier.isnull(), weight, earlier.clip(min=1e-9))
        common, distinctive = np.split(weight, [self.n_common])
        return {"common_raw": _raw(common), "distinctive_raw": _raw(distinctive)}

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        sizes = {"u": self.n_common, "v": self.n_distinctive}
        weight = np.concatenate([variables[name] for name in sizes if sizes[name]], axis=-1)
        relative = xr.DataArray(weight, dims=(*DRAWS, "term"))
        found = {"relative_weight": relative}
        if (share := self._counted_share(alpha_of(variables), relative)) is not None:
            found["counted_share"] = share
        coords = terms_to_coords(self.terms) | {
            "stimulus": self.model.features.index.tolist(),
            "shown": ("stimulus", self.shown),
        }
        return posterior.assign(found).assign_coords(coords)

    def identified(self, draws: Draws) -> dict[str, xr.DataArray]:
        """The weights, and all else that differs by term or by group."""
        variables = draws.posterior.items()
        return {str(name): x for name, x in variables if {"term", "group"} & set(x.dims)}

    def priors(self) -> dict[str, str]:
        texts = {}
        for kind, count in (("common", self.n_common), ("distinctive", self.n_distinctive)):
            if count:
                texts[f"{kind} weights"] = (
                    f"Dirichlet({self._concentration:g}) over {counted(count, 'term')}"
                )
        numeric = any(term.feature in self.scaled.values for term in self.terms)
        for name, measure in (("eps1", 2), ("eps2", 4)):
            if numeric and measure in self.model.measures:
                texts[name] = f"fixed at {getattr(self.scaled, name):.3g}"
        return texts

    def sentences(self) -> list[str]:
        features = counted(self.model.features.shape[1], "known feature")
        if self.model.kernel == "city_block":
            distance = f"a weighted city-block d over {features}"
            return [f"Similarity was exp(−beta · d) + gamma, for {distance}."]
        return [
            f"Similarity was a dual-process kernel (after Klauninger & Eidenberger, n.d.) over "
            f"{features}: alpha · C + (1 − alpha) · exp(−beta · D) + gamma, for weighted sums C of "
            "common and D of distinctive measures."
        ]

    def distance_spread(self) -> float:
        """The standard deviation of the trials' pairs' distances, under equal weights."""
        first, second = np.divmod(self._pairs, len(self.shown))
        distinctive = self.terms[self.n_common :]
        total = sum(self.scaled.column(term, first, second) for term in distinctive)
        return float(np.std(total)) / len(distinctive)

    @cached_property
    def _pairs(self) -> np.ndarray:
        size, keys = len(self.shown), []
        for _, rows in self.trials.by_type():
            first, second = np.sort(self.position[np.stack(self.trials.option_pairs(rows))], axis=0)
            keys.append(np.unique(first * size + second))
        return np.unique(np.concatenate(keys))

    def _informative_terms(self) -> list[Term]:
        """The common terms first."""
        model, size, pairs = self.model, len(self.shown), self._pairs
        terms = [Term(name, measure) for name in model.features for measure in model.measures]
        check_limit(
            len(pairs) * len(terms),
            MAX_TERM_VALUES,
            "values (distinct pairs × features × measures)",
            "This study",
            "Use fewer features or fewer stimuli.",
        )
        terms = self.scaled.informative(terms, *np.divmod(pairs, size))
        if not terms:
            raise InputError(
                f"No feature tells the trials' pairs of stimuli apart ({quote_some(model.features)}"
                "): each is constant, or text that differs for every stimulus. Add one that does."
            )
        return sorted(terms, key=lambda term: not term.common)

    def _counted_share(self, alpha: Any, relative: xr.DataArray) -> xr.DataArray | None:
        """The share of m2 and m4, over the features for which counting differs from measuring."""
        merged = {term.feature for term in self.terms if term.merged}
        common, graded, is_count = (
            xr.DataArray(list(flags), dims="term")
            for flags in zip(
                *((t.common, t.feature not in merged, t.process == "counted") for t in self.terms),
                strict=True,
            )
        )
        if not (graded & is_count).any():
            return None
        weight = relative * xr.where(common, alpha, 1 - alpha) * graded
        return (weight * is_count).sum("term") / weight.sum("term")


def alpha_of(variables: Variables) -> xr.DataArray:
    alpha = xr.DataArray(variables["theta"][..., :-2], dims=(*DRAWS, "group"))
    return alpha if alpha.sizes["group"] > 1 else alpha.squeeze("group")


def _raw(weight: np.ndarray) -> np.ndarray:
    """The inverse of `shares` in dual_process.stan, at the median total."""
    part = TOTAL_A_TERM * len(weight) * weight / (weight.sum() or 1)
    return part + np.log(-np.expm1(-part))
