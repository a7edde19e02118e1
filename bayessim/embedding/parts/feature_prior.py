"""The part for a prior on the coordinates from what is known about the stimuli."""

from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit, softmax

from bayessim.embedding.geometry.frames import linear_maps
from bayessim.embedding.parts.feature_basis import FeatureBasis
from bayessim.embedding.parts.feature_tables import FeatureTables
from bayessim.embedding.parts.point import Point
from bayessim.embedding.parts.space import Space
from bayessim.fitting.labelled import DRAWS, Draws
from bayessim.fitting.named_priors import NamedPrior
from bayessim.fitting.part import Part, Shape, Variables
from bayessim.fitting.settings import Settings
from bayessim.similarity.priors import Normal
from bayessim.wording import counted, quote

# The log odds of a table's share against the residuals'. docs/features.md gives the reasons.
LEVEL = NamedPrior(
    "feature_share", Normal(-1, 3), "the log odds of a table's share of the variance"
)
AXIS = NamedPrior("feature_axis", Normal(0, 1.5), "what one axis adds to those", fixed="mu")
HELD_SHARE = 0.75  # of all tables together, while coordinates are optimised
# These affect only efficiency.
FIRST_SHARES = expit(np.linspace(-3, 2.5, 12))
PLACING_ERROR = 1.0  # times the space's resolution
LEAST_RESIDUAL_SHARE = 0.1

LOADING, SCATTER, SHARE = "feature_loading", "feature_scatter", "feature_share"


class FeaturePrior(Part[Point, Draws]):
    """On each axis, the coordinates are every table's patterns times loadings, plus residuals.

    The posterior holds the loadings, and as `feature_scatter` the prior covariance between
    dimensions of each table's loadings and of the residuals. Those place unjudged stimuli.
    """

    stan_files = ("feature_prior",)

    def __init__(self, tables: FeatureTables, space: Space, settings: Settings, held: bool) -> None:
        self.named_priors = [LEVEL.under(settings), AXIS.under(settings)]
        self._level, (_, self._axis_spread) = (x.numbers for x in self.named_priors)
        tables.require(space.stimuli)
        self.tables, self.judged, self._space, self._held = tables, space.stimuli, space, held
        size = 1 if space.own_scales else np.linalg.norm(space.scale_prior)
        self._error = float(PLACING_ERROR * space.resolution * size)

    @cached_property
    def bases(self) -> list[FeatureBasis]:
        return self.tables.bases(self.judged)

    @cached_property
    def patterns(self) -> np.ndarray:
        return np.hstack([basis.patterns for basis in self.bases])

    @cached_property
    def table_of(self) -> np.ndarray:
        """Each pattern's table."""
        return np.repeat(np.arange(len(self.bases)), [x.patterns.shape[1] for x in self.bases])

    @property
    def n_values(self) -> int:  # type: ignore[override]
        return len(self.table_of) * self._space.dimensions

    def data(self) -> dict[str, Any]:
        return {
            "n_tables": len(self.tables),
            "n_patterns": len(self.table_of),
            "patterns": self.patterns,
            "table_end": np.bincount(self.table_of).cumsum(),
            "learn_shares": int(not self._held),
            "held_log_odds": float(self._log_odds(np.array(HELD_SHARE))),
            "log_odds_prior": [*self._level, self._axis_spread],
            "placing_error": self._error,
            "least_residual_share": LEAST_RESIDUAL_SHARE,
        }

    def widths(self) -> dict[str, float]:
        return dict.fromkeys(("z_unturned", "loading_raw"), self._error / 2) | {
            "share_log_odds": 0.1
        }

    def init(self, start: Point) -> dict[str, Any]:
        """Inverts feature_prior.stan at the start's coordinates. The shares are the likeliest for
        those, and alike for all tables; the loadings are a draw given both."""
        space, count = self._space, len(self.tables)
        of_space = space.init(start)
        scale = space.scale_prior
        if space.own_scales:
            scale = space.spectrum.scales(of_space["spectrum_raw"], of_space["scale_own"])
        spread = np.hypot(scale, space.own_scales * space.resolution)
        z = (of_space["z_unturned"] - of_space["z_unturned"].mean(axis=0)) / spread

        values, vectors = np.linalg.eigh(self.patterns.T @ self.patterns / count)
        values, along = values.clip(min=0)[:, None], vectors.T @ (self.patterns.T @ z) / count**0.5
        share = np.full(len(scale), HELD_SHARE) if self._held else _likeliest(z, values, along)
        precision = values + (1 - share) / share
        noise = np.sqrt((1 - share) / precision) * start.rng.normal(size=along.shape)
        standard = vectors @ (along / precision + noise * (not self._held)) / np.sqrt(share)

        expected = self.patterns @ standard * np.sqrt(share / count)
        unexplained = self._error**2 + scale**2 * (1 - share)
        follows = self._error**2 / (unexplained + scale**2 * LEAST_RESIDUAL_SHARE)
        signal = np.square(self.patterns).sum(axis=0)[:, None] * scale**2 * share / count
        return {
            "z_unturned": (z - follows * expected) * np.sqrt(unexplained / (1 - share)),
            "loading_raw": standard * np.sqrt(signal + unexplained),
            "share_log_odds": np.tile(self._log_odds(share)[:, None], count * (not self._held)),
        }

    def prior_draws(self, drawn: Variables, shape: Shape, rng: np.random.Generator) -> Variables:
        count, axes = len(self.tables), self._space.dimensions
        log_odds = np.zeros((*shape, count + 1, axes))
        level = rng.normal(*self._level, (*shape, count, 1))
        log_odds[:, :, :-1] = rng.normal(level, self._axis_spread, (*shape, count, axes))
        spread = np.sqrt(softmax(log_odds, axis=2))
        loading = rng.normal(0, spread[:, :, self.table_of])
        z = self.patterns @ loading + spread[:, :, -1:] * drawn["z_raw"]
        return {"z_raw": z, "loading": loading, "source_spread": spread}

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        raw, z = variables["z_raw"], posterior["z"].values
        sizes = np.einsum("cdnk,cdnk->cdk", raw, raw).clip(min=np.finfo(float).tiny)
        factor = (np.einsum("cdnk,cdnk->cdk", raw, z) / sizes)[:, :, None]
        loading, spread = variables["loading"] * factor, variables["source_spread"] * factor
        parts = np.array(
            [self.variances(*each).sum(axis=-1) for each in zip(z, loading, strict=True)]
        )
        scatter = spread[..., None] ** 2 * np.eye(z.shape[-1])
        return posterior.assign(
            {
                SHARE: ((*DRAWS, "table"), parts[..., :-1] / parts.sum(axis=-1, keepdims=True)),
                LOADING: ((*DRAWS, "pattern", "dimension"), loading),
                SCATTER: ((*DRAWS, "source", "dimension", "other_dimension"), scatter),
            }
        ).assign_coords(table=list(self.tables))

    def realigned(self, before: xr.Dataset, after: xr.Dataset) -> xr.Dataset:
        maps = linear_maps(before["z"].values, after["z"].values)
        loading, scatter = before[LOADING], before[SCATTER]
        turned = maps.mT[:, :, None] @ scatter.values @ maps[:, :, None]
        return after.assign(
            {LOADING: loading.copy(data=loading.values @ maps), SCATTER: scatter.copy(data=turned)}
        )

    def variances(self, z: np.ndarray, loading: np.ndarray) -> np.ndarray:
        """(draw, source, dimension): the sum of squares, over the judged stimuli, of each table's
        part of the coordinates and then of the residuals."""
        weights = np.eye(len(self.tables))[:, self.table_of] * np.square(self.patterns).sum(axis=0)
        residual = [(a - self.patterns @ b).var(axis=0) for a, b in zip(z, loading, strict=True)]
        return np.hstack([weights @ loading**2, np.array(residual)[:, None] * len(self.judged)])

    def identified(self, draws: Draws) -> dict[str, xr.DataArray]:
        return {SHARE: draws.posterior[SHARE]}

    def priors(self) -> dict[str, str]:
        return {
            "feature shares": "the log odds of a table's share of an axis's variance against the "
            f"residuals' share: Normal({self._level[0]:g}, {self._level[1]:g}) for the table, plus "
            f"Normal(0, {self._axis_spread:g}) for each axis"
        }

    def sentences(self) -> list[str]:
        tables = [
            f"{quote(name)}: {counted(table.shape[1], 'column')}, {counted(count, 'component')}"
            for (name, table), count in zip(
                self.tables.items(), np.bincount(self.table_of).tolist(), strict=True
            )
        ]
        return [
            "On each dimension, the prior of the coordinates was a Gaussian process over known "
            "features of the stimuli, plus an independent residual for each stimulus, with shares "
            "of the variance that were learned. Each table of features was standardised, and "
            "entered through the leading principal components of a Gaussian plus linear kernel "
            f"({'; '.join(tables)})."
        ]

    def _log_odds(self, share: np.ndarray) -> np.ndarray:
        """Of each table, where all have this share together."""
        return np.log(share / len(self.tables) / (1 - share))


def _likeliest(z: np.ndarray, values: np.ndarray, along: np.ndarray) -> np.ndarray:
    """For each axis, by its marginal likelihood. `values` are the kernel's eigenvalues."""
    heights = []
    for share in FIRST_SHARES:
        ratio = share / (1 - share)
        squares = (z**2).sum(axis=0) - (along**2 / (values + 1 / ratio)).sum(axis=0)
        heights.append(-(len(z) - 1) * np.log(squares) - np.log1p(ratio * values).sum())
    return FIRST_SHARES[np.argmax(heights, axis=0)]
