"""A feature model applied to one study: its terms, Stan's data, starts and labelled draws."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import xarray as xr

from bayessim.backend.build import Engine, Program, build
from bayessim.errors import InputError
from bayessim.features.terms import ScaledFeatures, Term, terms_to_coords
from bayessim.inference.progress import Progress
from bayessim.model.estimate import Estimate
from bayessim.model.lapses import Lapses
from bayessim.model.pair_table import pair_table
from bayessim.similarity.priors import Prior
from bayessim.trials import Displays, Trials
from bayessim.trials.limits import check_limit
from bayessim.wording import counted, quote_some

if TYPE_CHECKING:
    from bayessim.features.feature_model import FeatureModel

CONCENTRATION = 1.0  # of the Dirichlet priors on u and v
# These two affect only efficiency; see shares.stan.
TOTAL_A_TERM = 4.0
TOTAL_SPREAD = 0.1
MAX_TERM_VALUES = 20_000_000
DRAWS = ("chain", "draw")


class FeatureStudy:
    """The feature model's side of `SampledModel`."""

    def __init__(self, model: "FeatureModel", trials: Displays) -> None:
        self.model, self.trials = model, trials
        self.lapses = Lapses(trials, model.lapse, model.sharpness)
        labels = model.features.index
        self.position = labels.get_indexer(list(trials.stimuli))
        if lacking := [s for s, at in zip(trials.stimuli, self.position, strict=True) if at < 0]:
            raise InputError(
                f"The trials show {counted(len(lacking), 'stimulus', 'stimuli')} without "
                f"features: {quote_some(lacking)}. The feature table has {quote_some(labels, 3)}. "
                "Add a row for each, or leave out the trials that show them."
            )
        self.shown = np.isin(np.arange(len(labels)), self.position)
        self.scaled = ScaledFeatures(model.features, self.shown, model.eps1, model.eps2)
        self.terms = self._informative_terms()
        self.n_common = sum(term.common for term in self.terms)
        self.n_distinctive = len(self.terms) - self.n_common

        alpha = model.alpha if self.n_common and self.n_distinctive else float(self.n_common > 0)
        by_group = model.alpha_by_group and isinstance(alpha, Prior)
        self.n_alphas = max(1, len(trials.groups) * by_group)
        beta = model.beta if self.n_distinctive else 0.0
        self.parameters = {"alpha": alpha, "beta": beta, "gamma": model.gamma}
        self.theta = [alpha] * self.n_alphas + [beta, model.gamma]
        self.priors = {i: x for i, x in enumerate(self.theta) if isinstance(x, Prior)}

    def _informative_terms(self) -> list[Term]:
        """The common terms first."""
        model, size = self.model, len(self.shown)
        keys = []
        for _, rows in self.trials.by_type():
            first, second = np.sort(self.position[np.stack(self.trials.option_pairs(rows))], axis=0)
            keys.append(np.unique(first * size + second))
        pairs = np.unique(np.concatenate(keys))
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

    @cached_property
    def data(self) -> dict[str, Any]:
        """The data block of stan/features.stan."""
        assert isinstance(self.trials, Trials)
        group = self.trials.group.clip(min=0) * (self.n_alphas > 1)
        table = pair_table(self.trials, group, self.lapses.row)
        first, second = (self.position[table[f"pair_{side}"] - 1] for side in ("first", "second"))
        rows = np.column_stack([table["pair_row"], self.scaled.matrix(self.terms, first, second)])
        # With categories, many pairs are alike.
        rows, kind = np.unique(rows, axis=0, return_inverse=True)
        priors = self.priors.values()
        numbers = np.reshape([list(vars(prior).values()) for prior in priors], (-1, 2))
        return {
            **{name: table[name] for name in ("n_blocks", "n_options", "n_trials", "blocks")},
            "lapse_row": table["lapse_row"],
            "n_pairs": len(rows),
            "option": kind.ravel()[table["option"] - 1] + 1,
            "n_common": self.n_common,
            "n_distinctive": self.n_distinctive,
            "terms": rows[:, 1:],
            "G": self.n_alphas,
            "pair_group": rows[:, 0].astype(int),
            "n_learned": len(priors),
            "theta_fixed": [0.0 if isinstance(x, Prior) else x for x in self.theta],
            "learned": [i + 1 for i in self.priors],
            "prior_family": [prior.family for prior in priors],
            "prior_a": numbers[:, 0],
            "prior_b": numbers[:, 1],
            "lowest": self._bounds[:, 0],
            "highest": self._bounds[:, 1],
            "concentration": CONCENTRATION,
            "common_total": TOTAL_A_TERM * self.n_common,
            "distinctive_total": TOTAL_A_TERM * self.n_distinctive,
            "total_spread": TOTAL_SPREAD,
            **self.lapses.data(),
        }

    @property
    def _bounds(self) -> np.ndarray:
        return np.reshape([prior.support(0) for prior in self.priors.values()], (-1, 2))

    @property
    def widths(self) -> Mapping[str, float]:
        own = {"common_raw": 1.0, "distinctive_raw": 1.0, "theta_learned": 0.1}
        return own | self.lapses.widths

    @property
    def n_values(self) -> int:
        return 2 * (len(self.terms) + len(self.theta) + len(self.trials.participants))

    def program(self, engine: Engine) -> Program:
        return build("features", engine)

    def with_size(self, size: Mapping[Any, int]) -> Self:
        return self

    def needed_size(self, *_: object) -> dict[str, int]:
        return {}

    def search_gradients(self, count: int) -> float:
        return 0

    def inits(
        self,
        program: Program,
        count: int,
        start: Estimate | None,
        rng: np.random.Generator,
        cores: int,
        progress: Progress | None = None,
    ) -> list[dict[str, Any]]:
        if start is None:
            return [self.init(xr.Dataset(), rng) for _ in range(count)]
        draws, sizes = start.posterior, start.posterior.sizes
        step = sizes["draw"] // -(-count // sizes["chain"])
        places = (divmod(chain, sizes["chain"]) for chain in range(count))
        return [self.init(draws.isel(chain=c, draw=-1 - turn * step), rng) for turn, c in places]

    def init(self, draw: xr.Dataset, rng: np.random.Generator) -> dict[str, Any]:
        """Stan's parameters at one earlier draw. What that lacks comes from the priors' middles."""
        weight = rng.gamma(4, 0.25 / len(self.terms), len(self.terms))
        if "relative_weight" in draw:
            earlier = draw["relative_weight"].reindex(term=[term.label for term in self.terms])
            weight = np.where(earlier.isnull(), weight, earlier.clip(min=1e-9))
        common, distinctive = np.split(weight, [self.n_common])

        alpha = draw.get("alpha", xr.DataArray(np.nan))
        if alpha.ndim:
            by_group = self.n_alphas > 1
            alpha = alpha.reindex(group=list(self.trials.groups)) if by_group else alpha.mean()
        others = [float(draw.get(name, np.nan)) for name in ("beta", "gamma")]
        known = np.r_[np.broadcast_to(alpha, self.n_alphas), others][list(self.priors)]
        fresh = [prior.quantile(rng.uniform(0.2, 0.8), 0) for prior in self.priors.values()]
        usable = (self._bounds[:, 0] < known) & (known < self._bounds[:, 1])
        return {
            "common_raw": _raw(common),
            "distinctive_raw": _raw(distinctive),
            "theta_learned": np.where(usable, known, fresh),
            **self.lapses.init(draw),
        }

    def posterior(self, variables: Mapping[str, np.ndarray]) -> xr.Dataset:
        theta = variables["theta"]
        sizes = {"u": self.n_common, "v": self.n_distinctive}
        weight = np.concatenate([variables[name] for name in sizes if sizes[name]], axis=-1)
        alpha = xr.DataArray(theta[..., :-2], dims=(*DRAWS, "group"))
        drawn = {
            "alpha": alpha if self.n_alphas > 1 else alpha.squeeze("group"),
            "beta": (DRAWS, theta[..., -2]),
            "gamma": (DRAWS, theta[..., -1]),
        }
        found = {name: drawn[name] for name, x in self.parameters.items() if isinstance(x, Prior)}
        found["relative_weight"] = relative = xr.DataArray(weight, dims=(*DRAWS, "term"))
        if (share := self._counted_share(drawn["alpha"], relative)) is not None:
            found["counted_share"] = share
        coords = terms_to_coords(self.terms) | {
            "stimulus": self.model.features.index.tolist(),
            "shown": ("stimulus", self.shown),
        }
        if self.trials.groups:
            coords["group"] = list(self.trials.groups)
        return xr.Dataset(found, coords).merge(self.lapses.posterior(variables))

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

    def aligned(self, posterior: xr.Dataset) -> xr.Dataset:
        return posterior

    def describe_priors(self) -> dict[str, str]:
        texts = {}
        for name, value in self.parameters.items():
            if isinstance(value, Prior):
                texts[name] = f"{value}, above 0" if value.distribution().cdf(0) else str(value)
            elif name != "beta" or self.n_distinctive:
                texts[name] = f"fixed at {value:g}"
        if self.n_alphas > 1:
            texts["alpha"] += ", for each group independently"
        for kind, count in (("common", self.n_common), ("distinctive", self.n_distinctive)):
            if count:
                texts[f"{kind} weights"] = (
                    f"Dirichlet({CONCENTRATION:g}) over {counted(count, 'term')}"
                )
        numeric = any(term.feature in self.scaled.values for term in self.terms)
        for name, measure in (("eps1", 2), ("eps2", 4)):
            if numeric and measure in self.model.measures:
                texts[name] = f"fixed at {getattr(self.scaled, name):.3g}"
        return texts | self.lapses.describe_priors()


def _raw(weight: np.ndarray) -> np.ndarray:
    """The inverse of `shares` in shares.stan, at the median total."""
    part = TOTAL_A_TERM * len(weight) * weight / (weight.sum() or 1)
    return part + np.log(-np.expm1(-part))
