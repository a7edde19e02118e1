"""Further forms of each way to misread a file, and clean tables that resemble them."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from bayessim.judgments import read_study

NAMES = ["oak", "elm", "ash", "fir", "yew", "box", "bay", "fig"]
PAIRS = list(combinations(range(8), 2))
NEARNESS = np.array([(7 - (b - a)) / 6 for a, b in PAIRS])  # of points on a line, from 0 to 1
ALIKE = {"direction": "similarity"}


def rated(low=1, high=7, people=("a", "b", "c"), name="similarity"):
    rng, (first, second) = np.random.default_rng(0), np.array(NAMES)[PAIRS].T
    return pd.concat(
        [
            pd.DataFrame({"participant": who, "item1": first, "item2": second}).assign(
                **{name: np.round(low + (high - low) * np.clip(NEARNESS + noise, 0, 1))}
            )
            for who, noise in zip(people, rng.normal(0, 0.08, (len(people), 28)), strict=True)
        ],
        ignore_index=True,
    )


def coded(table, *codes):
    table.loc[range(1, len(codes) + 1), "similarity"] = codes
    return table


def square(values):
    matrix = np.full((8, 8), np.nan)
    matrix[tuple(np.transpose(PAIRS))[::-1]] = values
    return pd.DataFrame(matrix, NAMES, NAMES)


@pytest.mark.parametrize(
    ("ends", "codes"),
    [((-3, 3), [9]), ((-3, 3), [-9]), ((-50, 50), [-99]), ((1, 7), [-99, -98, -97, -96])],
)
def test_only_the_codes_are_offered_as_missing(advice, ends, codes):
    found = advice(bs.read_ratings, coded(rated(*ends), *codes), "code for a missing")[0]
    assert len(found) == 84 - len(codes)
    assert (found.scale.low, found.scale.high) == ends


def test_the_top_of_an_even_scale_is_no_code():
    table = rated(0, 4).assign(similarity=lambda t: 2 * t["similarity"] + 1)
    assert bs.read_ratings(table).scale.levels == (1, 3, 5, 7, 9)


def test_a_code_does_not_pass_for_the_top_of_another_file_s_slider():
    with pytest.raises(bs.InputError, match="less its 99, runs from 1 to 7"):
        bs.read_ratings([coded(rated(), 99), rated(0, 100, "def")])


@pytest.mark.parametrize(("high", "column"), [(5, "group"), (100, "study"), (100, None)])
def test_two_scales_in_one_table(advice, high, column):
    parts = [rated(), rated(1, high, "def")]
    if column:
        parts = [part.assign(**{column: name}) for part, name in zip(parts, "xy", strict=True)]
    *apart, together = advice(bs.read_ratings, pd.concat(parts), "different scales")
    assert {(len(x), x.scale.high) for x in apart} == {(84, 7), (84, high)}
    assert len(together) == 168


@pytest.mark.parametrize("column", ["block", "condition", "prompt"])
def test_a_confidence_is_not_pooled_as_a_session(advice, column):
    first = rated(name="rating")
    asked = "How alike is the " + first["item1"] if column == "prompt" else "similarity"
    second = first.assign(rating=8 - first["rating"], **{column: "confidence"})
    table = pd.concat([first.assign(**{column: asked}), second])
    found = advice(bs.read_ratings, table, "two answers", **ALIKE)[0]
    assert found.value.tolist() == first["rating"].tolist()


@pytest.mark.parametrize(("name", "other"), [("alike", "score"), ("key", "distance")])
def test_a_usual_name_does_not_win_over_the_answer(advice, name, other):
    table = rated(name=name).assign(**{other: np.tile(NEARNESS, 3)})
    found = advice(bs.read_ratings, table, "nothing says which", **ALIKE)
    assert table[name].tolist() in [x.value.tolist() for x in found]


def test_a_reading_that_needs_more_than_an_option_is_still_named():
    table = rated(0, 2, "a", "key_resp.keys").assign(**{"trials.thisN": range(28)})
    table["sim.response"] = np.resize(["low", "middle", "high"], 28)
    with pytest.raises(bs.InputError, match=r"If 'sim\.response' is the judgment: .*levels="):
        bs.read_ratings(table, **ALIKE)


def test_triangles_that_hold_two_quantities(advice):
    table = square(NEARNESS).fillna(square(20 + 50 * NEARNESS).T)
    upper, lower, _ = advice(bs.read_matrix, table, "the triangle", **ALIKE)
    assert (len(lower), lower.value.max(), upper.value.min()) == (28, 1, 20)


@pytest.mark.parametrize(("label", "times"), [("Max", 1), ("Familiarity", 20)])
def test_a_row_below_a_triangle_is_no_stimulus(advice, write, label, times):
    table = square(NEARNESS.round(2))
    table.loc[label] = times * np.array([0.9, 0.3, 0.5, 0.8, 0.4, 0.7, 0.2, 0.6])
    found = advice(bs.read_matrix, write(table.to_csv()), "looks like a margin", **ALIKE)[0]
    assert (len(found), set(found.stimuli)) == (28, set(NAMES))


def test_a_survey_with_quoted_words_labelled_ends_and_a_row_of_means():
    table = rated()
    headers = 'How alike is "' + table["item1"] + '" to "' + table["item2"] + '"?'
    wide = table.assign(pair=headers).pivot(index="participant", columns="pair")["similarity"]
    wide = pd.concat([wide, wide.mean().to_frame("Average rating").T])
    wide = wide.astype(object).replace({1: "Not at all\n1", 7: "Very alike (7)"})
    found = bs.read_ratings(wide, **ALIKE)
    assert (set(found.stimuli), found.participants) == (set(NAMES), ("a", "b", "c"))
    assert sorted(found.value) == sorted(table["similarity"])


@pytest.mark.parametrize("row", [["age", 23, 31, 45], ["Number of piles", 2, 2, 2]])
def test_a_row_about_the_sorters_is_no_item(advice, row):
    rows = [[name, 1 + i % 2, 1 + i // 4, 1 + i // 6] for i, name in enumerate(NAMES)]
    table = pd.DataFrame([*rows, row], columns=["item", "ann", "bo", "cy"])
    assert set(advice(bs.read_sorts, table, "describe the sorters")[0].stimuli) == set(NAMES)


def test_people_under_an_unknown_name_and_practice_are_pointed_out():
    table = rated().replace({"a": 7, "b": 8, "c": 9})
    for own in (
        table.rename(columns={"participant": "Versuchsperson"}),
        table.rename(columns={"participant": "subject"}).assign(participant="test"),
    ):
        with pytest.warns(bs.BayessimWarning, match="looks like participants"):
            bs.read_ratings(own)
    found = bs.read_ratings(table.assign(part=["practice"] * 3 + ["main"] * 81))
    assert "'part' marks practice" in found.summary()["look at"]


def test_people_s_own_ranges_are_one_scale_and_two_shared_ranges_are_not():
    habits = [(1, 7), (1, 5), (2, 7), (1, 6), (2, 5), (3, 7), (2, 6), (1, 7)]
    with pytest.warns(bs.BayessimWarning, match="People differ that much"):
        found = read_study([rated(*ends, [f"p{i}"]) for i, ends in enumerate(habits)])
    assert (len(found), found.scale.levels) == (8 * 28, (1, 2, 3, 4, 5, 6, 7))
    two = read_study([rated(1, high, [f"p{i}"]) for i, high in enumerate([5, 7] * 4)])
    assert [(len(x), x.scale.high) for x in two.parts.values()] == [(112, 5), (112, 7)]
    groups = [rated().assign(group="x"), rated(2, 7, "def").assign(group="y")]
    assert len(bs.read_ratings(pd.concat(groups))) == 168


def test_initials_are_no_summary_unless_a_mean_stands_beside_them():
    assert bs.read_ratings(rated(people=["AB", "SD"])).participants == ("AB", "SD")
    assert bs.read_ratings(rated(people=["AB", "Mean", "SD"])).participants == ("AB",)


def test_whole_numbers_that_run_through_zero_are_no_codes():
    assert bs.read_matrix(square(np.resize(range(-4, 12), 28)), **ALIKE).value.min() == -4


def wide(mark):
    table = rated()
    table["pair"] = table["item1"] + mark + table["item2"]
    return table.pivot(index="participant", columns="pair")["similarity"]


@pytest.mark.parametrize("form", ["{}_fam", "typicality_{}"])
def test_columns_about_single_stimuli_bring_no_stimulus(advice, form):
    table = wide("_").assign(**{form.format(name): [1, 2, 3] for name in NAMES})
    found = advice(bs.read_ratings, table, "about one stimulus", **ALIKE)[0]
    assert (len(found), set(found.stimuli)) == (84, set(NAMES))


def test_ratings_with_a_row_for_each_pair_are_no_sorts():
    table = wide(" vs ").set_axis(["p1", "p2", "p3"]).T.reset_index()
    with pytest.raises(bs.InputError):
        read_study(table)
    with pytest.raises(bs.InputError, match="Split it into the columns item1 and item2"):
        bs.read_ratings(table, **ALIKE)


def test_a_grid_of_numbers_names_no_pairs():
    headers = [f"{i}_{j}" for i in range(1, 5) for j in range(1, 4)]
    with pytest.raises(bs.InputError, match="has no column 'item1'"):
        bs.read_ratings(pd.DataFrame([np.resize(range(1, 8), 12)], columns=headers), **ALIKE)


def test_lists_of_items_are_no_items():
    items = ["oak, elm", "ash, fir", "oak, elm", "ash, fir"]
    table = pd.DataFrame({"participant": list("aabb"), "pile": [1, 2, 1, 2], "item": items})
    with pytest.raises(bs.InputError, match="each row is a whole pile"):
        bs.read_sorts(table)


def test_the_least_similar_is_not_pooled_with_the_most_similar(advice):
    shown = pd.DataFrame(combinations(NAMES, 3), columns=["query", "ref1", "ref2"])
    most = shown.assign(choice1=shown["ref1"], asked="most")
    table = pd.concat([most, shown.assign(choice1=shown["ref2"], asked="least")])
    found = advice(bs.read_trials, table, "several questions")[0]
    assert found.fingerprint == bs.read_trials(most).fingerprint


def test_the_end_of_a_log_of_moves_can_be_picked(advice):
    board = pd.DataFrame({"participant": "a", "item": NAMES, "x": range(8), "y": range(8, 0, -1)})
    table = pd.concat([board.assign(event="start"), board.assign(event="end", x=board["x"] * 2)])
    assert advice(bs.read_arrangements, table, "'event' divides")[-1].x.max() == 14
