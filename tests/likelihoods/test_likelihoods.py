"""Each likelihood against something independent, and against its own simulations."""

from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import bayessim as bs
from bayessim.judgments.pairs.rating_scale import likert
from bayessim.judgments.unanswered import unplaced, unrated, unsorted
from tests.likelihoods.studies import LIKERT, SLIDER, answered, matrix, pairs, sets


def truth_of(design, seed=1):
    return bs.Model(dimensions=2).prior(answered(design), draws=1, seed=seed)


@pytest.mark.parametrize("scale", [LIKERT, SLIDER, likert([0, 1]), likert(range(21))], ids=str)
@pytest.mark.parametrize("direction", ["similarity", "dissimilarity"])
def test_a_ratings_probabilities_sum_to_1_and_give_its_mean_and_its_simulations(scale, direction):
    truth = truth_of(unrated(pairs(5), direction, scale))
    truth.idata["posterior"]["ratings_reversed"].values[:] = direction == "similarity"
    values = np.array(scale.levels or np.arange(101.0))
    each = replace(truth.trials[np.zeros(len(values), int)], value=values)
    p = np.exp(truth.log_predictive(each))
    assert p.sum() == pytest.approx(1)
    assert truth.predict(each[:1])[0] == pytest.approx(p @ values)
    drawn = truth.simulate(truth.trials[np.zeros(20_000, int)], seed=0).value
    shares = (np.round(drawn)[:, None] == values).mean(axis=0)
    np.testing.assert_allclose(shares, p, atol=0.012)


def test_ratings_rise_with_similarity_and_dissimilarities_fall():
    for direction, sign in (("similarity", 1), ("dissimilarity", -1)):
        truth = truth_of(unrated(pairs(1, 60), direction, LIKERT))
        table, similarity = truth.trials.to_frame(), truth.similarity().to_pandas()
        s = [similarity.at[a, b] for a, b in zip(table["item1"], table["item2"], strict=True)]
        order = np.argsort(s)
        assert (sign * np.diff(truth.predict()[order]) > -1e-9).all()
        assert np.ptp(truth.predict()) > 1


def test_a_sorts_probabilities_sum_to_1_over_all_partitions_and_match_its_simulations():
    truth = truth_of(unsorted(sets(3, 4)))
    partitions = sorted({tuple(pd.factorize(np.array(x))[0]) for x in product(range(4), repeat=4)})
    assert len(partitions) == 15
    copies = truth.trials[np.zeros(15, int)]
    p = np.exp(
        truth.log_predictive(replace(copies, pile=np.array(partitions), piles=tuple("abcd")))
    )
    assert p.sum() == pytest.approx(1)
    task, many = truth.tasks[0], truth.predictor.take(np.zeros(6000, int))
    [(i, items, judge)] = task.sets(many, copies[:1])
    piles = next(task.answers(many, copies, i, items, judge, np.random.default_rng(0)))
    counts = Counter(tuple(pd.factorize(row)[0]) for row in piles)
    np.testing.assert_allclose([counts[x] / 6000 for x in partitions], p, atol=0.02)


def test_a_sorts_probability_ignores_the_order_of_its_rows_and_the_names_of_its_piles():
    truth = truth_of(unsorted(sets()))
    table = truth.trials.to_frame()
    shuffled = table.sample(frac=1, random_state=0).sort_values("participant", kind="stable")
    again = bs.read_sorts(shuffled.assign(pile="x" + shuffled["pile"].astype(str)))
    np.testing.assert_allclose(truth.log_predictive(again), truth.log_predictive(truth.trials))


def test_a_boards_density_is_that_of_normal_places_with_the_scale_integrated_out():
    truth = truth_of(unplaced(sets(1, 5)))
    board, posterior = truth.trials, truth.posterior.isel(chain=0, draw=0)
    z = posterior["z"].values[board.shown[0]]
    z /= np.sqrt(z.var(axis=0, ddof=1).sum())  # noise is a share of this size
    contrasts = np.linalg.svd(np.eye(5) - 1 / 5)[0][:, :4]
    noise = 0.05 + posterior["arrangements_noise"].item()
    covariance = contrasts.T @ (z @ z.T + noise**2 * np.eye(5)) @ contrasts
    sides = np.stack([board.x[0], board.y[0]]) @ contrasts
    sides /= np.linalg.norm(sides)

    def along_the_ray(covariance):
        normal = stats.multivariate_normal(cov=covariance)
        return integrate.quad(lambda r: r**7 * normal.pdf(r * sides).prod(), 0, 30, limit=200)[0]

    expected = np.log(along_the_ray(covariance) / along_the_ray(np.eye(4)))
    assert truth.log_predictive(board)[0] == pytest.approx(expected, abs=1e-5)


def test_a_board_means_the_same_when_moved_turned_mirrored_or_enlarged():
    truth = truth_of(unplaced(sets()))
    boards = truth.trials
    moved = replace(
        boards,
        x=500 + 30 * (0.6 * boards.x + 0.8 * boards.y),
        y=30 * (0.8 * boards.x - 0.6 * boards.y),
    )
    np.testing.assert_allclose(truth.log_predictive(moved), truth.log_predictive(boards))


def test_a_board_says_nothing_of_its_makers_sensitivity():
    boards = answered(unplaced(sets()))
    model = bs.Model(dimensions=2, attention="participant", sensitivity=True)
    first, second = (model.prior(boards, draws=1, seed=1) for _ in range(2))
    second.idata["posterior"]["individual_sensitivity"].values[:] *= [1, 2, 0.3, 5]
    assert not np.allclose(first.predictor.weights, second.predictor.weights)
    np.testing.assert_allclose(first.log_predictive(boards), second.log_predictive(boards))


def test_a_matrix_has_the_mean_and_spread_of_its_offset_and_gain_however_steep_the_kernel():
    cells = answered(matrix())
    for seed in range(8):
        truth = bs.Model().prior(cells, draws=1, seed=seed)
        expected = (cells.value.mean() - truth.predict()) / cells.value.std()
        assert expected.mean() == pytest.approx(truth.posterior["matrix_offset"].item())
        assert expected.std() == pytest.approx(truth.posterior["matrix_gain"].item())


def test_a_matrix_means_the_same_in_any_unit_or_direction():
    cells = answered(matrix())
    other = replace(cells, value=7 - 100 * cells.value, direction="similarity")
    first, second = (bs.Model(dimensions=2).prior(x, draws=3, seed=0) for x in (cells, other))
    np.testing.assert_allclose(first.log_predictive(cells), second.log_predictive(other))
    np.testing.assert_allclose(7 - 100 * first.predict(), second.predict())
