"""Designs of every kind of judgment, answered by a draw from the prior."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

import bayessim as bs
from bayessim.judgments import Proximities, Scale
from bayessim.judgments.pairs.rating_scale import likert
from bayessim.judgments.unanswered import unplaced, unrated, unsorted

STIMULI = [f"s{i:02}" for i in range(10)]
LIKERT, SLIDER = likert(range(1, 8), stated=True), Scale(0, 100, stated=True)


def pairs(people=4, each=30, stimuli=STIMULI, seed=0, prefix="p"):
    first, second = np.random.default_rng(seed).choice(stimuli, (2, people * each))
    who = np.repeat([f"{prefix}{i}" for i in range(people)], each)
    return pd.DataFrame({"item1": first, "item2": second, "participant": who})


def sets(people=4, size=7, stimuli=STIMULI, seed=0, prefix="p"):
    rng = np.random.default_rng(seed)
    return pd.concat(
        pd.DataFrame({"participant": f"{prefix}{i}", "item": rng.permutation(stimuli)[:size]})
        for i in range(people)
    ).reset_index(drop=True)


def grouped(table):
    return table.assign(group=np.where(table["participant"].str[1:].astype(int) % 2, "x", "y"))


def matrix(stimuli=STIMULI, people=()):
    shown = np.tile(list(combinations(range(len(stimuli)), 2)), (len(people) or 1, 1))
    person = np.arange(len(shown)) * len(people) // len(shown) - (not people)
    return Proximities(
        stimuli=tuple(stimuli),
        shown=shown,
        participants=tuple(people),
        participant=person,
        groups=(),
        group=np.full(len(shown), -1),
        value=np.arange(len(shown), dtype=float),
        direction="dissimilarity",
    )


def choices(stimuli=STIMULI, count=60, change=lambda table: table):
    shown = bs.random_displays(stimuli, count, n_references=3, n_select=1, seed=0)
    return bs.read_trials(change(shown.assign(participant=[f"p{i % 5}" for i in range(count)])))


def every_kind(change=lambda table: table):
    """People and stimuli overlap only in part, and the choices lack the first stimulus."""
    return [
        unrated(change(pairs(6, 20)), "dissimilarity", LIKERT),
        choices(STIMULI[1:], change=change),
        unrated(change(pairs(3, 150, seed=1)), "similarity", SLIDER),
        unrated(change(pairs(2, seed=2)), "similarity", likert([0, 1])),
        unplaced(change(sets())),
        unsorted(change(sets(5, 8, seed=1))),
    ]


def answered(design, model=None, seed=0):
    return (model or bs.Model(dimensions=2)).prior(design, draws=1, seed=seed).simulate(seed=seed)


def categorisations(people=3, change=lambda table: table, stimuli=STIMULI, repeats=2):
    """Placeholders. Any groups learn different exemplars, and even different categories."""
    table = pd.DataFrame({"participant": [f"p{i}" for i in range(people or 1)]})
    table = change(table.merge(pd.DataFrame({"stimulus": stimuli[1:]}), how="cross"))
    taught = pd.DataFrame({"stimulus": stimuli[:6], "category": list("aabbcc")})
    if "group" in table:
        other = pd.DataFrame({"stimulus": stimuli[3:8], "category": list("aaadd")})
        taught = pd.concat([taught.assign(group="x"), other.assign(group="y")])
    table = table.assign(response="a", count=repeats).drop(columns=["participant"][: not people])
    return bs.read_categorisations(table, exemplars=taught)


def confusions(stimuli=STIMULI, repeats=20):
    table = pd.DataFrame({"stimulus": stimuli, "response": stimuli, "count": repeats})
    return bs.read_categorisations(table)


def both_triangles(stimuli=STIMULI):
    cells = matrix(stimuli)
    return cells + replace(cells, shown=cells.shown[:, ::-1], value=cells.value[::-1])
