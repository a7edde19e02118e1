"""Scoring catch trials, which show one stimulus twice and so have a right answer."""

import numpy as np
import pandas as pd

from bayessim.judgments.choices.screens import Screens
from bayessim.tables.cells import decode


def empty_catch_table() -> pd.DataFrame:
    none = np.zeros(0, dtype=int)
    return pd.DataFrame(
        {"participant": decode(none, []), "passed": none.astype(bool), "near_trial": none}
    )


def catch_table(answered: Screens, is_catch: np.ndarray) -> pd.DataFrame:
    """The catch rows of displays whose options stand in the order of selection."""
    if not is_catch.any():
        return empty_catch_table()
    catch = answered[is_catch]
    scores = {
        "participant": decode(catch.participant, catch.participants),
        "passed": _passed(catch),
        "near_trial": _near_trial(answered.participant, is_catch),
    }
    rows = catch._frame(answered=True).drop(columns=["participant", "catch"], errors="ignore")
    rows = rows.rename(columns={name: f"{name} (carried)" for name in scores})
    return pd.DataFrame(scores | dict(rows.items()))


def _passed(catch: Screens) -> np.ndarray:
    shown = catch.shown
    copy_rank = (shown[:, 1:] == shown[:, :1]).argmax(axis=1)
    allowed = np.where(catch.per_row("ranked"), 1, catch.per_row("n_select"))
    # A quadruple passes if its chosen pair is the twins, which is a copy_rank of 0 too.
    copy_rank[catch.per_row("quadruple") & (shown[:, 0] != shown[:, 1])] = 1
    return np.where(catch.per_row("odd_one_out"), shown[:, 1] == shown[:, 2], copy_rank < allowed)


def _near_trial(participant: np.ndarray, is_catch: np.ndarray) -> np.ndarray:
    """The same participant's previous trial, or else next; -1 if they have none.

    A subset takes a catch trial along with that trial, so that parts add up to the whole.
    """
    position = pd.Series(np.where(is_catch, np.nan, np.cumsum(~is_catch) - 1))
    by_participant = position.groupby(participant)
    near = by_participant.ffill().fillna(by_participant.bfill()).fillna(-1)
    return near.to_numpy(dtype=int)[is_catch]


def take_catch(table: pd.DataFrame, rows: np.ndarray, n_trials: int) -> pd.DataFrame:
    """The catch trials that go with these rows."""
    new_position = np.full(n_trials + 1, -1)
    new_position[rows] = np.arange(len(rows))
    near = new_position[table["near_trial"].to_numpy()]
    return table.assign(near_trial=near)[near >= 0].reset_index(drop=True)


def shift_catch(table: pd.DataFrame, offset: int) -> pd.DataFrame:
    near = table["near_trial"].to_numpy()
    return table.assign(near_trial=np.where(near < 0, -1, near + offset))
