"""What the map to explore is given. tests/report/test_browser.py tests what it does with it."""

import numpy as np
import pytest

import bayessim as bs
from bayessim import plots
from tests.plots.studies import AWKWARD, full_fit


@pytest.fixture(scope="module")
def fit():
    return full_fit(dimensions=3, names=AWKWARD, draws=20)


def test_each_view_has_its_groups_places_and_neighbours(fit):
    views = plots.explore(fit).content["views"]
    assert [view["group"] for view in views] == [None, "expert", "novice"]
    for view in views:
        means = fit.embedding(view["group"]).mean(("chain", "draw"))
        np.testing.assert_allclose(view["means"], means, atol=1e-3)
        expected = bs.nearest_neighbours(fit, "007", group=view["group"])
        rows, nearest, top = np.transpose(view["neighbours"][fit.stimuli.index("007")])
        assert [fit.stimuli[row] for row in rows] == expected["neighbour"].tolist()
        np.testing.assert_allclose(
            [nearest, top], 100 * expected[["p_nearest", "p_top_k"]].T, atol=0.51
        )


def test_anything_but_a_sampled_embedding_is_refused():
    with pytest.raises(bs.InputError, match="explore plot needs a sampled fit"):
        plots.explore("fit.nc")
