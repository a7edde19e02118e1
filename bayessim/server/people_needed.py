"""The forecast of further trials, in people who have yet to begin."""

import json
import math
from dataclasses import dataclass

import pandas as pd

from bayessim.design.stopping import trials_to_stop
from bayessim.server import admission
from bayessim.server.database import JUDGMENTS, Sql, latest_refit, value
from bayessim.server.study_settings import StudySettings
from bayessim.wording import counted


@dataclass(frozen=True)
class PeopleNeeded:
    words: str
    in_all: int | None = None  # who will have finished at the end, if that can be told


def people_needed(sql: Sql, study: StudySettings, people: pd.DataFrame) -> PeopleNeeded:
    """`people` is the people's table, with their states."""
    placed = people[people["state"].isin(["finished", "under way"])]
    free = max(0, study.stop.participants - len(placed))
    if admission.goal_reached(sql, study):
        return PeopleNeeded("None: the goal is reached", len(placed))
    if study.stop.correlation == 1:
        return PeopleNeeded(f"{free:,}, to fill the budget", len(placed) + free)
    last, further = latest_refit(sql), None
    if last and last["least_correlation"] is not None:
        assured = min(r["low"] for r in json.loads(last["findings"])["correlation"].values())
        further = trials_to_stop(assured, last["n_trials"], study.stop.correlation)
    if last is None or further is None:
        return PeopleNeeded(f"Too early to tell; the budget has room for {free:,}")
    coming = value(sql, f"SELECT count(*) FROM {JUDGMENTS}") - last["n_trials"]
    coming += (placed["planned"] - placed["answers"]).sum() * _share_fitted(study)
    least = study.stop.least_participants - len(placed) - (people["state"] == "dropped out").sum()
    about, low, high = (
        max(0, int(least), math.ceil((trials - coming) / study.sitting.trials))
        for trials in further
    )
    words = f"About {about:,} ({low:,} to {high:,})" if low < high else f"About {about:,}"
    if (people["state"] == "under way").any():
        words += ", besides those under way"
    if about > free:
        words += f"; but the budget has room for only {counted(free, 'more person', 'more people')}"
    return PeopleNeeded(words, len(placed) + about)


def _share_fitted(study: StudySettings) -> float:
    return study.sitting.trials / (study.sitting.trials + study.sitting.catch)
