"""How a study stands, in the words of the researcher's page and of `bayessim study status`."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.server import admission
from bayessim.server.adapting import first_fit_at
from bayessim.server.alerts import alerts, clock
from bayessim.server.answer_tables import people_table
from bayessim.server.database import (
    JUDGMENTS,
    PICTURE,
    Sql,
    fixed_settings,
    is_served,
    reading,
    value,
)
from bayessim.server.people_needed import people_needed
from bayessim.server.study_file import FILE_NAME, read_study
from bayessim.server.study_settings import StudySettings
from bayessim.wording import counted

CHECKED_TRIALS = 100  # the check looks back until it has this many
CAUTION = (
    "These figures come from short fits, which serve to design trials and to stop. For results, "
    "export the trials and fit them in full."
)
STATES = {
    None: "Open",
    "paused": "Paused",
    "goal": "Closed to new people: the expected correlation has reached its goal",
    "budget": "Closed to new people: every place in the budget is taken",
}


@dataclass(frozen=True)
class Overview:
    title: str
    alerts: list[str]
    facts: dict[str, str]
    progress: tuple[int, int] | None  # the people who have finished, and all who are needed
    paused: bool
    is_fitted: bool
    people: pd.DataFrame  # of text, by pseudonym
    to_pay: pd.DataFrame  # their rows of the people's table
    excluded: list[str]
    picture: Path | None


def overview(folder: Path) -> Overview:
    """Of a database's folder, by the settings with which its server started."""
    served, picture = is_served(folder.parent), folder / PICTURE
    with reading(folder) as sql:
        stored = value(sql, "SELECT settings FROM study")
        study = StudySettings.model_validate_json(stored) if stored else read_study(folder.parent)
        people = people_table(sql)
        people["state"] = _states(people, study)
        needed, state = people_needed(sql, study, people), STATES[admission.why_closed(sql, study)]
        facts = {
            "State": state if served else f"The server is not running. It was last: {state}",
            "More people needed": needed.words,
            **_counts(sql, study, people),
            **_about_the_fit(sql, study),
        }
        finished = int((people["state"] == "finished").sum())
        return Overview(
            title=study.title,
            alerts=alerts(sql, study, people) + _edited(folder.parent, study),
            facts=facts,
            progress=(finished, needed.in_all) if needed.in_all else None,
            paused=bool(value(sql, "SELECT paused FROM study")),
            is_fitted=bool(value(sql, "SELECT count(*) FROM refits")),
            people=_people(people, study),
            to_pay=people[people["pay"]].fillna({"platform_id": ""}),
            excluded=people.loc[people["excluded"], "participant"].tolist(),
            picture=picture if picture.exists() else None,
        )


def _edited(study_folder: Path, in_force: StudySettings) -> list[str]:
    try:
        if read_study(study_folder) == in_force:
            return []
    except InputError as error:
        return [f"The server could not start again as things are. {error}"]
    return [f"{FILE_NAME} has been edited. The change counts once the server is started again."]


def _states(people: pd.DataFrame, study: StudySettings) -> np.ndarray:
    cutoff = admission.dropout_time(study)
    states = {
        "excluded": people["excluded"],
        "finished": people["finished"],
        "under way": people["answered"] >= cutoff,
        "not begun": people["answered"].isna(),
    }
    return np.select(list(states.values()), list(states), "dropped out")


def _counts(sql: Sql, study: StudySettings, people: pd.DataFrame) -> dict[str, str]:
    states, counted_in = people["state"].value_counts(), people[~people["excluded"]]
    named = ["finished", "under way", "dropped out"]
    named += [state for state in ("not begun", "excluded") if state in states]
    by_source = sql.execute(f"SELECT source, count(*) FROM {JUDGMENTS} GROUP BY source")
    parts = {"designed": 0, "random": 0} | dict(map(tuple, by_source))
    parts["catch"] = counted_in["catch_trials"].sum()
    if excluded := people.loc[people["excluded"], "answers"].sum():
        parts["of excluded people"] = excluded
    return {
        "People": ", ".join(f"{states.get(state, 0):,} {state}" for state in named)
        + f"; the budget is {study.stop.participants:,}",
        "Answers": f"{people['answers'].sum():,} "
        f"({', '.join(f'{count:,} {part}' for part, count in parts.items())})",
        "Catch trials": f"{counted_in['catch_passed'].sum():,} of {parts['catch']:,} passed",
    }


def _about_the_fit(sql: Sql, study: StudySettings) -> dict[str, str]:
    if not (refits := sql.execute("SELECT * FROM refits ORDER BY id DESC").fetchall()):
        more = first_fit_at(len(fixed_settings(sql)["stimuli"]))
        more -= value(sql, f"SELECT count(*) FROM {JUDGMENTS}")
        when = f"after about {counted(more, 'more answer')}" if more > 0 else "which is due"
        return {"Latest fit": f"None yet. Trials are random until the first, {when}"}
    last, findings, facts = refits[0], [json.loads(one["findings"]) for one in refits], {}
    for group, r in findings[0]["correlation"].items():
        facts[f"Expected correlation{f', {group}' if study.groups.names else ''}"] = (
            f"{r['mean']:.3f} (90%: {r['low']:.3f} to {r['high']:.3f}); "
            f"the goal is {study.stop.correlation:g} for the lower end"
        )
    if last["n_people"] < study.stop.least_participants:
        facts["Stopping rule"] = f"It waits for {study.stop.least_participants:,} people"
    checks = pd.DataFrame([one["check"] for one in findings if one["check"]])
    if len(checks):
        checks = checks[checks["trials"].cumsum().shift(fill_value=0) < CHECKED_TRIALS]
        facts["Check on random trials"] = _checked(checks)
    waiting = value(sql, "SELECT count(*) FROM pool WHERE source = 'designed'")
    facts["Latest fit"] = f"At {clock(last['time'])}; {counted(waiting, 'designed trial')} waiting"
    if failures := value(sql, "SELECT count(*) FROM failures"):
        facts["Refits"] = f"{len(refits):,} done and {failures:,} failed"
    return facts


def _checked(checks: pd.DataFrame) -> str:
    counts = checks["trials"]
    if "rmse" in checks:
        ours, chance = np.sqrt(np.average(checks[["rmse", "chance_rmse"]] ** 2, 0, counts))
        return (
            f"The latest {counts.sum():,.0f} were predicted, before they were fitted, with a "
            f"typical error of {ours:.2f} points; always answering the mean gives {chance:.2f}"
        )
    right, chance = np.average(checks[["accuracy", "chance_accuracy"]], 0, counts)
    return (
        f"{right:.0%} of the latest {counts.sum():,.0f} were predicted before they were fitted; "
        f"guessing gets {chance:.0%}"
    )


def _people(people: pd.DataFrame, study: StudySettings) -> pd.DataFrame:
    names = ["Participant", "Group", "State", "Answers", "Minutes", "Catch", "Agreement"]
    rows = [
        [
            one.participant,
            one.group,
            f"excluded: {one.why_excluded}" if one.excluded else one.state,
            f"{one.answers} of {one.planned}",
            f"{one.minutes:.1f}",
            f"{one.catch_passed} of {one.catch_trials}",
            "" if pd.isna(one.agreement) else f"{one.agreement:.2f}",
        ]
        for one in people.itertuples()
    ]
    table = pd.DataFrame(rows, columns=names).set_index("Participant")
    return table if study.groups.names else table.drop(columns="Group")
