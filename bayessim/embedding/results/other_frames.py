"""A fit's draws in the frame of another solution."""

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.attributes import TableOfAttributes, is_numeric, read_attributes
from bayessim.embedding.results.caveats import verdict_notes
from bayessim.embedding.results.estimates import EmbeddingEstimate, EmbeddingPosterior
from bayessim.errors import InputError
from bayessim.posterior.intervals import interval_ends
from bayessim.wording import quote_some

SHUFFLES = 100


class OtherFrames(EmbeddingPosterior):
    def aligned_to(
        self,
        other: EmbeddingEstimate | TableOfAttributes,
        group: str | None = None,
        *,
        probability: float = 0.9,
    ) -> xr.DataArray:
        """The draws of `embedding(group)`, each shifted, turned, mirrored and scaled onto another
        fit's mean places, or onto a table of coordinates, over the stimuli that both have.

        The dimensions are the other's. Any more that matter here follow as "further 1" and so on.

        Attributes, in `.attrs`:
            agreement, low, high: The Procrustes correlation, which is 1 for the same shape.
            shuffled: What that comes to when the labels are shuffled.
            shared: The number of stimuli that both have.
        """
        ends, target, own = interval_ends(probability), _coordinates(other), self.embedding(group)
        target = target[target.index.isin(self.stimuli)]
        matter = self.dimensions_that_matter
        spare = [d for d in own["dimension"].values if d not in matter]
        own = own.sel(dimension=[*matter, *spare][: max(len(matter), target.shape[1])])
        count, axes = target.shape[1], max(own.shape[-1], target.shape[1])
        if len(target) < axes + 2:
            raise InputError(
                f"The two solutions share {len(target)} stimuli, and in {axes} dimensions it takes "
                f"{axes + 2} to align them. Check that the labels are spelled alike: this fit has "
                f"{quote_some(self.stimuli)}."
            )
        shared, centre = pd.Index(self.stimuli).get_indexer(target.index), target.mean().to_numpy()
        goal = _padded(target.to_numpy() - centre, axes)
        if not goal.any():
            raise InputError("The other solution has all shared stimuli in one place.")
        z = _padded(own.values.reshape(-1, *own.shape[2:]), axes)
        z -= z[:, shared].mean(axis=1, keepdims=True)
        turn, match = _procrustes(z[:, shared], goal)
        sizes = np.linalg.norm(z[:, shared], axis=(1, 2))
        z = z @ turn * (match * np.linalg.norm(goal) / sizes)[:, None, None]
        if axes > count:  # the other solution leaves these free to turn from draw to draw
            z[..., count:] @= _procrustes(z[..., count:], z[0, :, count:])[0]
        rng, mean = np.random.default_rng(0), z[:, shared].mean(axis=0)
        shuffled = np.array([rng.permutation(mean) for _ in range(SHUFFLES)])
        low, high = np.quantile(match, ends).tolist()
        names = [*target.columns, *(f"further {k + 1}" for k in range(axes - count))]
        coords = {name: own[name].values for name in ("chain", "draw", "stimulus")}
        return xr.DataArray(
            (z + _padded(centre, axes)).reshape(*own.shape[:3], axes),
            coords | {"dimension": np.array(names, dtype=object)},
            name="embedding",
            attrs={
                "agreement": float(match.mean()),
                "low": low,
                "high": high,
                "shuffled": float(_procrustes(shuffled, goal)[1].mean()),
                "shared": len(target),
                "notes": verdict_notes(self),
            },
        )


def _coordinates(other: EmbeddingEstimate | TableOfAttributes) -> pd.DataFrame:
    if isinstance(other, EmbeddingEstimate):
        return other.embedding().mean(("chain", "draw")).to_pandas()[other.dimensions_that_matter]
    table = read_attributes(other, noun="coordinate")
    if words := [name for name in table if not is_numeric(table[name])]:
        raise InputError(f"Coordinates must be numbers. Leave out {quote_some(words)}.")
    return table.astype(float)


def _padded(z: np.ndarray, axes: int) -> np.ndarray:
    return np.pad(z, [*[(0, 0)] * (z.ndim - 1), (0, axes - z.shape[-1])])


def _procrustes(z: np.ndarray, goal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of some centred shapes, the best turn onto `goal` and the correlation after it."""
    left, values, right = np.linalg.svd(z.mT @ goal)
    sizes = np.linalg.norm(z, axis=(1, 2)) * np.linalg.norm(goal)
    return left @ right, values.sum(axis=1) / sizes.clip(min=1e-300)
