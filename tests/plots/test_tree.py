import numpy as np
import pytest
from matplotlib.collections import LineCollection
from matplotlib.offsetbox import AnnotationBbox
from PIL import Image
from scipy.cluster import hierarchy

import bayessim as bs
from tests.plots.studies import AWKWARD, full_fit, plain_fit


@pytest.fixture(scope="module")
def fit():
    return full_fit(names=AWKWARD[:-1], draws=20)


def test_brackets_stand_at_the_heights_and_are_shaded_by_support(fit):
    tree = fit.tree("expert")
    tree.clusters["support"] = np.resize([0.95, 0.9, 0.4], len(tree.clusters))
    ax = bs.plots.tree(tree, labels={name: f"n{i}" for i, name in enumerate(fit.stimuli)})
    ax.figure.canvas.draw()
    order = hierarchy.dendrogram(tree.linkage, no_plot=True)["leaves"]
    assert [text.get_text() for text in ax.get_yticklabels()] == [f"n{i}" for i in order]
    black = next(lines for lines in ax.collections if isinstance(lines, LineCollection))
    sure = tree.clusters.query("support > 0.9")
    assert len(sure) and [line[1, 0] for line in black.get_segments()] == sure["height"].tolist()
    assert any("Group expert" in text.get_text() for text in ax.texts)


def test_each_thumbnail_is_beside_its_leaf(fit, tmp_path):
    images = {name: tmp_path / f"{i}.png" for i, name in enumerate(fit.stimuli)}
    for i, path in enumerate(images.values()):
        Image.new("RGB", (8, 6), (i, 0, 0)).save(path)
    ax = bs.plots.tree(fit, images=images, color=dict.fromkeys(images, "a"), width="column")
    ax.figure.canvas.draw()
    boxes = sorted((x for x in ax.artists if isinstance(x, AnnotationBbox)), key=lambda x: x.xy[1])
    shown = [box.offsetbox.get_data()[0, 0, 0] for box in boxes]
    np.testing.assert_array_equal(shown, hierarchy.leaves_list(fit.tree().linkage))
    assert min(box.get_window_extent().x0 for box in boxes) >= 0


@pytest.mark.parametrize(("count", "all_named"), [(12, True), (90, False)])
def test_a_tree_says_if_it_names_only_some_leaves(count, all_named):
    ax = bs.plots.tree(plain_fit(count, draws=5))
    ax.figure.canvas.draw()
    assert (len(ax.get_yticklabels()) == count) == all_named
    assert any("only some" in text.get_text() for text in ax.texts) != all_named


def test_what_cannot_be_drawn(fit):
    with pytest.raises(bs.InputError, match="already made"):
        bs.plots.tree(fit.tree(), group="expert")
    with pytest.raises(bs.InputError, match="sampled fit"):
        bs.plots.tree(fit.trials)
