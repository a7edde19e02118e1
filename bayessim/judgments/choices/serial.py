"""Trials as an xarray Dataset. Saved fits embed it, so every version must stay readable.

Version 1:
    stimuli, participants, groups      labels, each along its own dimension
    shown (trial, position)            codes into stimuli, -1 pads
    participant, group (trial)         codes, -1 where unnamed
    trial_type (trial, type_field)     n_references, n_select, ranked, odd_one_out[, quadruple]
    rt_ms (trial)
    chosen_position (trial)            may be absent
    carried_0 ..., catch_0 ...         the columns of those tables, named by the attribute `column`;
                                       text is codes into `<variable>_text`
    attributes                         trials_format, n_instruction_rows, n_skipped_rows
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.base.stored import (
    COUNTS,
    check_version,
    frame_variables,
    stored_frame,
    strings,
)
from bayessim.judgments.choices.screens import Screens
from bayessim.judgments.choices.trial_type import distinct_types
from bayessim.tables.labels import InOrder

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1
_LABELS = ("stimuli", "participants", "groups")
_PER_TRIAL = ("participant", "group", "rt_ms")


def to_dataset(trials: Screens, catch: pd.DataFrame, counts: Mapping[str, int]) -> xr.Dataset:
    import xarray as xr

    types = np.array([astuple(kind) for kind in trials.types], dtype=np.int8).reshape(-1, 5)
    variables: dict[str, Any] = {
        "shown": (("trial", "position"), trials.shown),
        "trial_type": (("trial", "type_field"), types[trials.type_index]),
    }
    variables |= {name: ("trial", getattr(trials, name)) for name in _PER_TRIAL}
    variables |= {name: strings(name, getattr(trials, name)) for name in _LABELS}
    variables |= frame_variables(trials._carried, "carried", "trial")
    variables |= frame_variables(catch, "catch", "catch_trial")
    return xr.Dataset(variables, attrs={"trials_format": FORMAT_VERSION, **counts})


def fields_from_dataset(dataset: xr.Dataset) -> dict[str, Any]:
    check_version(dataset, "trials", FORMAT_VERSION)
    try:
        types, type_index = distinct_types(dataset["trial_type"].to_numpy())
        return {
            # The draws that are saved with these trials stand in this order.
            **{name: InOrder(dataset[name].to_numpy().tolist()) for name in _LABELS},
            **{name: dataset[name].to_numpy() for name in ("shown", *_PER_TRIAL)},
            **{name: int(dataset.attrs[name]) for name in COUNTS},
            "position": np.asarray(dataset.get("chosen_position", ())),
            "types": types,
            "type_index": type_index,
            "_carried": stored_frame(dataset, "carried"),
            "_catch": stored_frame(dataset, "catch"),
        }
    except KeyError as error:
        raise InputError(f"The stored trials are incomplete: {error}. Save them again.") from None
