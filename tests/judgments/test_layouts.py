"""A random study, written in any layout and with what real files add, is read back or refused."""

import json
import warnings
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from bayessim.judgments.kinds import KINDS

WORDS = ["oak", "elm", "ash", "fir", "yew", "box", "bay", "sea lion", "épicéa", "teak"]
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 12))]


def study(kind, rng):
    """The long table of a random study."""
    items = rng.permutation(WORDS)[: rng.integers(6, 9)].tolist()
    people = [f"p{i + 1}" for i in range(rng.integers(3, 6))]
    pairs = list(combinations(items, 2))
    if kind == "trials":
        shown = [(who, *rng.permutation(items)[:3]) for who in people for _ in range(12)]
        table = pd.DataFrame(shown, columns=["participant", "query", "ref1", "ref2"])
        return table.assign(
            choice1=table["ref1"].where(rng.random(len(table)) < 0.5, table["ref2"])
        )
    if kind == "matrix":
        table = pd.DataFrame(pairs, columns=["item1", "item2"])
        return table.assign(similarity=rng.uniform(1, 7, len(pairs)).round(2))
    if kind == "ratings":
        rows = [(who, *pair, rng.integers(1, 8)) for who in people for pair in pairs]
        return pd.DataFrame(rows, columns=["participant", "item1", "item2", "similarity"])
    table = pd.DataFrame([(p, x) for p in people for x in items], columns=["participant", "item"])
    if kind == "categorisations":
        shown = pd.concat([table] * 4, ignore_index=True).rename(columns={"item": "stimulus"})
        return shown.assign(response=rng.choice(items, len(shown)))
    if kind == "sorts":
        piles = [rng.permutation(np.arange(len(items)) % rng.integers(2, 4)) + 1 for _ in people]
        return table.assign(pile=np.concatenate(piles))
    return table.assign(**{axis: rng.integers(5, 900, len(table)) for axis in "xy"})


def content(found):
    """What was judged, whatever the order and the people's names."""
    frame = found.to_frame()
    people = frame.groupby("participant") if found.participants else [("", frame)]

    def of_one(own):
        if found.KIND == "sorts":
            return [tuple(sorted(pile)) for _, pile in own.groupby("pile")["item"]]
        if found.KIND == "arrangements":
            return map(tuple, own[["item", "x", "y"]].to_numpy())
        if found.KIND == "categorisations":
            return map(tuple, own[["stimulus", "response"]].to_numpy())
        if found.KIND == "trials":
            return map(tuple, own[["query", "ref1", "ref2"]].to_numpy())
        return [(*sorted(row[:2]), row[2]) for row in own.iloc[:, :3].to_numpy()]

    return len(found), Counter(tuple(sorted(of_one(own))) for _, own in people)


def square(table):
    items = pd.unique(table[["item1", "item2"]].to_numpy().ravel())
    half = table.pivot(index="item1", columns="item2", values="similarity").reindex(items).T
    half = half.reindex(items).rename_axis(index=None, columns=None)
    return half.fillna(half.T).fillna(7)


def triangle(table):
    whole = square(table)
    return whole.where(np.tri(len(whole), k=-1, dtype=bool)).reset_index(names="")


def pairs_in_columns(table, form="{} vs {}"):
    names = [form.format(*pair) for pair in zip(table["item1"], table["item2"], strict=True)]
    wide = table.assign(pair=names).pivot(index="participant", columns="pair", values="similarity")
    return wide.reset_index()


def qualtrics(table):
    wide = pairs_in_columns(table, "How alike are {} and {}?")
    wide = wide.rename(columns={"participant": "Response ID"}).assign(
        **{"Start Date": "2025-03-01"}
    )
    wide = wide.assign(**{"Response Type": 0, "IP Address": "192.0.2.1"})
    names = {"Response ID": "ResponseId", "Start Date": "StartDate", "Response Type": "Status"}
    ids = [(names | {"IP Address": "IPAddress"}).get(x, f"Q1_{i}") for i, x in enumerate(wide)]
    preview = wide[:1].assign(**{"Response Type": 1, "Response ID": "R_0"})
    heads = [list(wide), [json.dumps({"ImportId": name}) for name in ids]]
    return pd.DataFrame([*heads, *preview.to_numpy(), *wide.to_numpy()], columns=ids)


def log(tool):
    """Each trial follows a fixation cross that shares its data, after a screen of instructions."""

    def write(table):
        *shown, answer = table.columns
        response = table[answer]
        if (tool, answer) == ("jspsych", "choice1"):
            response = (response == table["ref2"]).astype(int)
        person, said, screen, (text, cross, trial), always = {
            "jspsych": (
                "subject",
                "response",
                "trial_type",
                ("instructions", "html-keyboard-response", "html-button-response"),
                {},
            ),
            "psychopy": ("participant", "slider.response", "trials.thisN", (None, None, 1), {}),
            "gorilla": (
                "Participant Private ID",
                "Response",
                "Zone Type",
                ("continue_button", "fixation", "response_button_text"),
                {"Event Index": 1},
            ),
            "labjs": (
                "observation",
                "response",
                "sender",
                ("Hello", "Cross", "Rate"),
                {"sender_id": 0},
            ),
        }[tool]
        rows = [{person: "p1", screen: text, said: "go on"}]
        for row, value in zip(table[shown].to_dict("records"), response, strict=True):
            row[person] = row.pop("participant")
            rows += [row | {screen: cross}, row | {screen: trial, said: value}]
        return pd.DataFrame(rows, dtype=object).assign(**always)

    return write


def napping(table):
    wide = table.pivot(index="item", columns="participant", values=["x", "y"])
    return wide.set_axis([f"{who}_{axis}" for axis, who in wide], axis=1).reset_index()


def spread(index, columns, values):
    return lambda table: table.pivot(index=index, columns=columns, values=values).reset_index()


def counts(table):
    return pd.crosstab([table["participant"], table["stimulus"]], table["response"]).reset_index()


def stacked(table):
    own = [
        square(x).reset_index(names="item").assign(subject=p)
        for p, x in table.groupby("participant")
    ]
    return pd.concat(own, ignore_index=True)


TOOLS = ("jspsych", "psychopy", "gorilla", "labjs")
FORMS = {
    **{(kind, "long"): pd.DataFrame.copy for kind in KINDS},
    **{(kind, tool): log(tool) for kind in ("trials", "ratings") for tool in TOOLS},
    ("ratings", "pairs_in_columns"): pairs_in_columns,
    ("ratings", "qualtrics"): qualtrics,
    ("ratings", "raters_in_columns"): spread(["item1", "item2"], "participant", "similarity"),
    ("ratings", "stacked_matrices"): stacked,
    ("matrix", "matrix"): lambda table: square(table).reset_index(names=""),
    ("matrix", "triangle"): triangle,
    ("sorts", "sorters_in_columns"): spread("item", "participant", "pile"),
    ("sorts", "sorters_in_rows"): spread("participant", "item", "pile"),
    ("arrangements", "people_in_columns"): napping,
    ("categorisations", "responses_in_columns"): counts,
}


def further_numbers(table, rng):
    stems = rng.choice(["freq", "len", "dim", "q"]), rng.choice(["age", "trial", "score", "order"])
    names = [[f"{stems[0]}1", f"{stems[0]}2"], [stems[1]]][rng.integers(2)]
    return table.assign(**{name: rng.integers(1, 60, len(table)) for name in names})


def margins(table, rng):
    numbers = table.select_dtypes("number")
    name, how = [("Mean", "mean"), ("Total", "sum")][rng.integers(2)]
    if numbers.shape[1] > 2 and rng.random() < 0.7:
        table = table.assign(**{name: numbers.agg(how, axis=1).round(2)})
    foot = table.select_dtypes("number").agg(how).round(2).to_dict() | {table.columns[0]: name}
    return pd.concat([table.astype(object), pd.DataFrame([foot])], ignore_index=True)


def other_rows(table, rng):
    note = pd.DataFrame([{table.columns[0]: "End of session"}])
    return pd.concat([table.astype(object), note], ignore_index=True)


def other_order(table, rng):
    return table[rng.permutation(table.columns)]


def second_answers(table, rng):
    paired = [name for name in table if " vs " in name]
    return table.assign(**{f"{x} sure": rng.integers(1, 8, len(table)) for x in paired})


def a_code(table, rng):
    """In a further row, so that the study itself stays whole."""
    row = table[-1:].astype(object)
    for name in table.columns.intersection(["similarity", "x", "y", "pile", "choice1", "response"]):
        row[name] = [-1, 99, -999][rng.integers(3)] if name not in "xy" else -999
    return table if row.equals(table[-1:].astype(object)) else pd.concat([table, row])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("kind", "form"), FORMS)
def test_a_study_is_read_back_or_refused(write, monkeypatch, kind, form, seed):
    monkeypatch.setattr("bayessim.judgments.reading.advice._MOST_TRIES", 0)
    warnings.simplefilter("ignore", bs.BayessimWarning)
    rng = np.random.default_rng([seed, *map(ord, kind + form)])
    table = study(kind, rng)
    options = {"direction": "similarity"} if "direction" in KINDS[kind].options else {}
    truth = content(KINDS[kind].read(table, **options))
    assert truth[0] == (table["participant"].nunique() if "item" in table else len(table))
    options |= {"layout": form} if form in ("stacked_matrices", "people_in_columns") else {}

    def read(frame, title=""):
        return content(KINDS[kind].read(write(title + frame.to_csv(index=False)), **options))

    clean = FORMS[kind, form](table)
    assert read(clean) == read(clean, "Study 2, second wave\n\n") == truth
    changes = [further_numbers, margins, other_rows, other_order, second_answers, a_code]
    for picked in [*([change] for change in changes), rng.permutation(changes)[:3]]:
        messy = clean
        for change in picked:
            messy = change(messy, rng)
        try:
            found = truth if messy.equals(clean) else read(messy)
        except bs.InputError:
            continue
        assert found == truth, [change.__name__ for change in picked]
