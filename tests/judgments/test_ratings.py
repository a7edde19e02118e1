import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import bayessim as bs
from bayessim.judgments import Scale
from bayessim.judgments.pairs.direction_checks import transitivity

LONG = "item1,item2,similarity,participant\n" + "".join(
    f"{pair},{value},{person}\n"
    for person, values in (("ann", "513"), ("bo", "421"))
    for pair, value in zip(("cat,dog", "cat,emu", "dog,emu"), values, strict=True)
)


def rows(ratings):
    return ratings.to_frame().iloc[:, :4].astype(str).agg(",".join, axis=1).tolist()


def rated(values, **options):
    pairs = {"item1": "a", "item2": [f"s{i % 50}" for i in range(len(values))]}
    return bs.read_ratings(pd.DataFrame(pairs | {"similarity": values}), **options)


def study(people=6, stimuli=16, seed=0):
    """Every pair's distance in a plane, with noise, as dissimilarities from 1 to 7."""
    rng = np.random.default_rng(seed)
    distance = pdist(rng.normal(size=(stimuli, 2)))
    pairs = pd.DataFrame(combinations(range(stimuli), 2), columns=["item1", "item2"])
    noisy = 1.5 * distance + rng.normal(1, 0.7, (people, len(pairs)))
    return pd.concat(
        pairs.assign(dissimilarity=values.round().clip(1, 7), participant=f"p{i}")
        for i, values in enumerate(noisy)
    ).reset_index(drop=True)


def test_a_long_table(write):
    ratings = bs.read_ratings(write(LONG))
    assert rows(ratings) == LONG.splitlines()[1:]
    assert ratings.level.tolist() == [4, 0, 2, 3, 1, 0] and ratings.sign == 1
    assert ratings.group.tolist() == [-1] * 6
    assert ratings.summary()["scale"] == "Likert, 5 levels from 1 to 5, inferred from the ratings"
    assert "similarity: higher means more alike" in str(ratings)


@pytest.mark.parametrize(
    "text",
    [
        "My study\n\nStim 1;Stim 2;Rating;Subject\n" + LONG.split("\n", 1)[1].replace(",", ";"),
        "participant,cat vs dog,cat vs emu,dog vs emu,e-mail\nann,5,1,3,a\nbo,4,2,1,b",
        ",participant,start_date,cat_dog,cat_emu,dog_emu,cat_dog_rt\n"
        "0,ann,x,5,1,3,9\n1,bo,y,4,2,1,9",
        ",cat.dog,cat.emu,dog.emu\nann,5,1,3\nbo,4,2,1",
    ],
)
def test_other_layouts_need_the_direction(write, text):
    assert rows(bs.read_ratings(write(text), direction="similarity")) == LONG.splitlines()[1:]
    with pytest.raises(bs.InputError, match="does not say whether a higher value"):
        bs.read_ratings(write(text))


def test_wide_tables_may_have_gaps(write):
    by_rater = "item1,item2,mean,r1,r2\na,b,2,1,3\na,c,2,,2\nb,c,1,1,NA"
    ratings = bs.read_ratings(write(by_rater), direction="dissimilarity")
    assert rows(ratings) == ["a,b,1,r1", "a,b,3,r2", "a,c,2,r2", "b,c,1,r1"]
    unnamed = bs.read_ratings(write("a-b,a-c,b-c\n1,2,\n3,,1"), direction="similarity")
    assert unnamed.participant.tolist() == [0, 0, 1, 1]
    with pytest.raises(bs.InputError, match=r"'sea_lion_a'.*where one label ends"):
        bs.read_ratings(write("a_b,a_c,b_c,sea_lion_a\n1,2,3,4"), direction="similarity")


def test_a_row_of_means_is_no_participant(write):
    ratings = bs.read_ratings(write(",a-b,a-c,b-c\nann,1,2,3\nMean,1,2,3"), direction="similarity")
    assert ratings.participants == ("ann",) and "sums up" in ratings.summary()["set aside"]


def test_one_matrix_for_each_person(write):
    ann = write("similarity,cat,dog,emu\ncat,9,5,1\ndog,5,9,3\nemu,1,3,9", "ann.csv")
    bo = write("similarity,cat,dog,emu\ncat,,4,2\ndog,,,1\nemu,,,", "bo.csv")
    assert bs.read_ratings([ann, bo]) == bs.read_ratings(write(LONG))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",3,ann", ",,ann", "line 4: similarity is empty"),
        (",3,ann", ",high,ann", "line 4: similarity is 'high'"),
        (",3,ann", ",9,ann", r"line 4: similarity is '9', which is not on the scale"),
        ("dog,emu,3", "dog,,3", "line 4: item2 is empty"),
        ("dog,emu,3", "dog,#REF!,3", "line 4: '#REF!' is a spreadsheet's error"),
    ],
)
def test_bad_rows(write, old, new, message):
    path = write(LONG.replace(old, new))
    with pytest.raises(bs.InputError, match=rf"(?s){message}.*read_ratings\(…, skip_bad_rows"):
        bs.read_ratings(path, levels=range(1, 6))
    with pytest.warns(bs.BayessimWarning, match="Skipped 1 of 6"):
        kept = bs.read_ratings(path, levels=range(1, 6), skip_bad_rows=True)
    assert kept.value.tolist() == [5, 1, 4, 2, 1] and kept.summary()["skipped rows"] == "1"


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([-3, 3, 0], Scale(-3, 3, tuple(range(-3, 4)))),
        ([0, 0.25, 0.5, 0.75, 1] * 3, Scale(0, 1, (0, 0.25, 0.5, 0.75, 1))),
        (list(range(21)) * 3, Scale(0, 20, tuple(range(21)))),
        (list(range(2, 99)) * 3, Scale(2, 98)),
        ([12, 57, 80], Scale(12, 80)),
        ([0.31, 0.5, 0.9], Scale(0.31, 0.9)),
    ],
)
def test_the_scale_that_ratings_show(values, scale):
    assert rated(values).scale == scale


@pytest.mark.parametrize("values", [[1, 2, 3, 4, 5, 99] * 5, [*range(101), 999], [4, 4]])
def test_an_unclear_scale_must_be_stated(values):
    with pytest.raises(bs.InputError, match=r"State the scale|slider="):
        rated(values)
    assert rated(values, slider=(0, 1000)).summary()["scale"] == "slider from 0 to 1000, as stated"


@pytest.mark.parametrize("values", [[1, 2, 3, 4, 5, 6, 7, 9] * 20, [-1, -1, *range(101)]])
def test_a_possible_code_for_missing_answers(values):
    with pytest.raises(bs.InputError, match="code for a missing answer"):
        rated(values)


def test_stated_levels_may_be_unused_or_words():
    assert rated([2, 4], levels=range(1, 8)).level.tolist() == [1, 3]
    assert rated(["High", "low"], levels=["low", "mid", "high"]).value.tolist() == [3, 1]
    with pytest.raises(bs.InputError, match="List the scale's words"):
        rated(["High", "low"])
    for options in ({"levels": 7}, {"levels": [3, 1]}, {"slider": (5, 1)}, {"direction": "up"}):
        with pytest.raises(bs.InputError, match=f"{next(iter(options))} is"):
            rated([1, 3], **options)
    with pytest.raises(bs.InputError, match="calls its values similarity"):
        rated([1, 3], direction="dissimilarity")


def test_joining_respects_scales_and_directions():
    stated = rated([1, 2], levels=range(1, 8))
    assert (stated + rated([2, 5])).scale == stated.scale == stated[:1].scale
    with pytest.raises(bs.InputError, match="different scales"):
        stated + rated([1, 2], levels=range(1, 6))
    with pytest.warns(bs.BayessimWarning, match="joined as Likert, 9 levels"):
        rated([1, 5]) + rated([1, 9])
    with pytest.raises(bs.InputError, match="similarities and others dissimilarities"):
        stated + bs.read_ratings(study(1, 4))


def test_contradictions_of_the_direction(write):
    with pytest.warns(bs.BayessimWarning, match="least like themselves"):
        bs.read_ratings(write(LONG + "cat,cat,1,ann"))
    assert bs.read_ratings(write(LONG + "cat,cat,5,ann")).is_self_pair.sum() == 1
    table = study()
    assert not bs.read_ratings(table).reversed_participants
    with pytest.warns(bs.BayessimWarning, match="wrong way round"):
        bs.read_ratings(table.rename(columns={"dissimilarity": "similarity"}))
    table.loc[table["participant"] == "p2", "dissimilarity"] = 8 - table["dissimilarity"]
    with pytest.warns(bs.BayessimWarning, match="run against the others': 'p2'"):
        assert bs.read_ratings(table).reversed_participants == ("p2",)


def test_noise_and_odd_stimuli_suggest_no_direction():
    pairs, rng = np.array(list(combinations(range(30), 2))), np.random.default_rng(0)
    scores = [
        transitivity(pairs, rng.exponential(size=len(pairs)) + rng.exponential(2, 30)[pairs].sum(1))
        for _ in range(40)
    ]
    assert np.abs(scores).max() < 4 and abs(np.mean(scores)) < 1


def jspsych(plugin, respond, shown=lambda a, b: {"item1": a, "item2": b}):
    records = []
    for line in LONG.splitlines()[1:]:
        a, b, value, person = line.split(",")
        shared = {"subject_id": person, "rt": 800} | shown(a, b)
        records.append({"trial_type": "html-keyboard-response", "response": None} | shared)
        records.append({"trial_type": plugin, "response": respond(int(value))} | shared)
    age = {"trial_type": "survey-likert", "response": {"age": 3}, "subject_id": "bo"}
    return [r | {"time_elapsed": 1000 * i} for i, r in enumerate([*records, age])]


@pytest.mark.parametrize("as_csv", [False, True])
@pytest.mark.parametrize(
    "records",
    [
        jspsych("html-slider-response", int),
        jspsych("survey-likert", lambda value: {"Q0": value - 1}),
        jspsych("survey-likert", lambda value: {"sure": 0, "similarity": value - 1}),
        jspsych(
            "html-slider-response", int, lambda a, b: {"stimulus": f"<img src={a}><img src={b}>"}
        ),
        jspsych(
            "html-slider-response",
            int,
            lambda a, b: {"timeline_variables": {"item1": a, "item2": b}},
        ),
    ],
)
def test_jspsych(write, records, as_csv):
    table = pd.DataFrame(records, dtype=object).map(
        lambda x: json.dumps(x) if type(x) is dict else x
    )
    path = write(table.to_csv(index=False) if as_csv else json.dumps(records))
    ratings = bs.read_ratings(path, direction="similarity", levels=range(1, 6))
    assert rows(ratings) == LONG.splitlines()[1:]
    assert ratings.n_instruction_rows == 7 and set(ratings.rt_ms) == {800}
    with pytest.raises(bs.InputError, match="read_ratings"):
        bs.read_trials(path)


def test_a_jspsych_survey_with_a_question_for_each_pair(write):
    answers = {"cat vs dog": 4, "cat vs emu": 0, "dog vs emu": 2}
    path = write(
        json.dumps([{"trial_type": "survey-likert", "response": answers, "subject": "ann"}])
    )
    ratings = bs.read_ratings(path, direction="similarity", levels=range(1, 6))
    assert rows(ratings) == LONG.splitlines()[1:4]
