"""Pairs and sets that nobody has judged yet, as judgments whose answers are placeholders."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.columns import DIRECTIONS, VALUES
from bayessim.judgments.pairs.pair_values import Ratings
from bayessim.judgments.pairs.rating_reader import read_ratings
from bayessim.judgments.pairs.rating_scale import Scale
from bayessim.judgments.sets.board_reader import read_arrangements
from bayessim.judgments.sets.item_sets import Arrangements, Sorts
from bayessim.judgments.sets.sort_reader import read_sorts

ANY_SCALE = Scale(0, 1)


def lists_pairs(source: Any) -> bool:
    columns = set(source.columns) if isinstance(source, pd.DataFrame) else set()
    return {"item1", "item2"} <= columns and "item3" not in columns


def unrated(pairs: Any, direction: str, scale: Scale = ANY_SCALE) -> Ratings:
    """From `Ratings`, or a DataFrame with `item1` and `item2`. Any answers are ignored."""
    if not isinstance(pairs, Ratings):
        table = _without(pairs, ("item1", "item2"), (*DIRECTIONS, *VALUES))
        with warnings.catch_warnings(action="ignore"):  # of the placeholders
            pairs = read_ratings(table.assign(similarity=0), slider=(0, 1))
    return replace(pairs, value=np.full(len(pairs), scale.low), direction=direction, scale=scale)


def unplaced(sets: Any) -> Arrangements:
    """From `Arrangements`, or a DataFrame with `participant` and `item`."""
    if isinstance(sets, Arrangements):
        return sets
    table = _without(sets, ("participant", "item"), ("x", "y"))
    return read_arrangements(table.assign(x=np.arange(len(table)), y=np.arange(len(table)) % 2))


def unsorted(sets: Any) -> Sorts:
    """From `Sorts`, or a DataFrame with `participant` and `item`."""
    if isinstance(sets, Sorts):
        return sets
    table = _without(sets, ("participant", "item"), ("pile",))
    with warnings.catch_warnings(action="ignore"):
        return read_sorts(table.assign(pile=table.groupby("participant").cumcount() % 2))


def _without(table: Any, needed: tuple[str, ...], answers: tuple[str, ...]) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame) or not set(needed) <= set(table.columns):
        raise InputError(f"Give a DataFrame with the columns {' and '.join(needed)}.")
    return table.drop(columns=list(answers), errors="ignore")
