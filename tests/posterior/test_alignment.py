"""Alignment removes what the model cannot identify, and nothing else."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import ortho_group

from bayessim.embedding.geometry.alignment import align_by_permutation, align_by_rotation
from tests.fits import coordinates, noisy_draws


@pytest.mark.parametrize("seed", range(4))
def test_rotated_and_shifted_draws_come_together_with_their_distances_kept(seed):
    rng = np.random.default_rng(seed)
    z = noisy_draws(coordinates(10, 2 + seed, seed), 1, 300, 0.01)[0]
    moved = z @ ortho_group.rvs(2 + seed, 300, rng) + rng.normal(size=(300, 1, 2 + seed))
    aligned = align_by_rotation(moved)
    assert aligned.std(axis=0).max() < 0.012
    np.testing.assert_allclose([pdist(x) for x in aligned], [pdist(x) for x in z])
    assert (np.diff(aligned.mean(axis=0).var(axis=0)) < 0).all()


@pytest.mark.parametrize("seed", range(4))
def test_swapped_and_flipped_axes_come_together_without_a_rotation(seed):
    rng = np.random.default_rng(seed)
    z = noisy_draws(coordinates(10, 4, seed), 1, 50, 0.01)[0]
    moved = np.stack([x[:, rng.permutation(4)] * rng.choice([-1, 1], 4) for x in z])
    aligned, order = align_by_permutation(moved)
    assert aligned.std(axis=0).max() < 0.015
    centred = moved - moved.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(abs(aligned), abs(np.take_along_axis(centred, order[:, None], 2)))


def test_uncertainty_about_size_is_kept():
    size = np.linspace(0.5, 2, 20)
    aligned = align_by_rotation(size[:, None, None] * coordinates().to_numpy())
    norms = np.linalg.norm(aligned, axis=(1, 2))
    np.testing.assert_allclose(norms / norms[0], size / size[0])
