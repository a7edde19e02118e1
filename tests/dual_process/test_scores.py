import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import precision_recall_fscore_support

from bayessim.dual_process import class_scores, macro_scores, plot_class_scores
from bayessim.errors import InputError


def test_always_naming_the_largest_class_gives_the_papers_rbf_column():
    truth = np.repeat([2, 3, 4, 5], [10, 17, 25, 160])
    scores = macro_scores(truth, np.full(212, 5), classes=[1, 2, 3, 4, 5])
    assert scores.round(4).to_dict() == {
        "precision": 0.1509,
        "recall": 0.2,
        "fallout": 0.2,
        "f1": 0.172,
    }


@pytest.mark.parametrize("seed", range(4))
def test_matches_scikit_learn_and_counted_fallout(seed):
    truth, predicted = np.random.default_rng(seed).choice(list("abcd"), (2, 25))
    classes = list("dbeca")
    scores = class_scores(truth, predicted, classes)
    expected = precision_recall_fscore_support(
        truth, predicted, labels=classes, average=None, zero_division=0
    )
    assert_allclose(scores[["precision", "recall", "f1", "support"]].T, expected)
    assert_allclose(scores["fallout"], [np.mean(predicted[truth != c] == c) for c in classes])


@pytest.mark.parametrize(
    "arguments",
    [([], []), ([1], [1, 2]), (["a", np.nan], ["a", "a"]), ([1], ["1"]), ([1], [1], ["1"])],
)
def test_bad_labels(arguments):
    with pytest.raises(InputError):
        class_scores(*arguments)


def test_plot_puts_recall_across_and_survives_awkward_labels():
    a, b = r"$\oops$", "_b"
    runs = [class_scores([a, a, b], [a, b, b]), class_scores([a, a, b], [a, a, b])]
    figure, ax = plt.subplots()
    assert plot_class_scores(runs, ax) is ax
    figure.canvas.draw()
    assert_allclose(ax.collections[0].get_offsets(), [[0.5, 1], [1, 1]])
    assert_allclose(ax.collections[1].get_offsets(), [[0.75, 1]])
    assert len(ax.get_legend().get_texts()) == 2
    plt.close(figure)
    with pytest.raises(InputError):
        plot_class_scores([])
