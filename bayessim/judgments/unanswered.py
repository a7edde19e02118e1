"""Pairs and sets that nobody has judged yet, as judgments whose answers are placeholders."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.columns import DIRECTIONS, VALUES
from bayessim.judgments.pairs.pair_values import Ratings
from bayessim.judgments.pairs.rating_scale import Scale
from bayessim.judgments.reading.intake import read_as
from bayessim.judgments.sets.item_sets import Arrangements, Sorts

ANY_SCALE = Scale(0, 1)


def lists_pairs(source: Any) -> bool:
    columns = set(source.columns) if isinstance(source, pd.DataFrame) else set()
    return {"item1", "item2"} <= columns and "item3" not in columns


def unrated(pairs: Any, direction: str, scale: Scale = ANY_SCALE) -> Ratings:
    """From `Ratings`, or a DataFrame with `item1` and `item2`. Any answers are ignored."""
    if _kind(pairs) != "ratings":
        table = _without(pairs, ("item1", "item2"), (*DIRECTIONS, *VALUES))
        with warnings.catch_warnings(action="ignore"):  # of the placeholders
            pairs = read_as(
                "ratings", table.assign(similarity=0), slider=(0, 1), missing=[], placeholders=True
            )
    return replace(pairs, value=np.full(len(pairs), scale.low), direction=direction, scale=scale)


def unplaced(sets: Any) -> Arrangements:
    """From `Arrangements`, or a DataFrame with `participant` and `item`."""
    if _kind(sets) == "arrangements":
        return sets
    table = _without(sets, ("participant", "item"), ("x", "y"))
    places = np.arange(len(table))
    return read_as("arrangements", table.assign(x=places, y=places % 2), missing=[])


def unsorted(sets: Any) -> Sorts:
    """From `Sorts`, or a DataFrame with `participant` and `item`."""
    if _kind(sets) == "sorts":
        return sets
    table = _without(sets, ("participant", "item"), ("pile",))
    with warnings.catch_warnings(action="ignore"):
        return read_as(
            "sorts", table.assign(pile=table.groupby("participant").cumcount() % 2), missing=[]
        )


def _kind(source: Any) -> str | None:
    return getattr(type(source), "KIND", None)


def _without(table: Any, needed: tuple[str, ...], answers: tuple[str, ...]) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame) or not set(needed) <= set(table.columns):
        raise InputError(f"Give a DataFrame with the columns {' and '.join(needed)}.")
    return table.drop(columns=list(answers), errors="ignore")
