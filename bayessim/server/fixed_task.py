"""What gives the answers their meaning, and so cannot change once somebody has begun."""

import json
from pathlib import Path
from typing import Any

from bayessim.errors import InputError
from bayessim.server.database import Sql, fixed_settings, value
from bayessim.server.media import Stimuli
from bayessim.server.study_settings import StudySettings
from bayessim.wording import quote_some


class SettingsChanged(InputError):
    """The answers so far were given to another task."""


def hold_to_the_task(sql: Sql, study: StudySettings, stimuli: Stimuli, folder: Path) -> None:
    """Store the settings with which the server starts, unless they change the task."""
    now = {f"trial.{key}": setting for key, setting in study.trial.task().items()}
    now |= {"stimuli": sorted(stimuli.labels), "groups.names": sorted(study.groups.names)}
    now["files"] = {label: copy.digest for label, copy in stimuli.copies.items()}
    earlier = fixed_settings(sql)
    if value(sql, "SELECT count(*) FROM people"):
        earlier = {"files": now["files"]} | earlier  # format 1 did not note them
        if change := _change(earlier, now):
            raise SettingsChanged(
                f"{change[0]} since people began this study, whose answers are in {folder}. "
                f"{change[1]}, or start a new study in another folder."
            )
        now = earlier
    elif now != earlier:
        sql.execute("DELETE FROM pool")
    sql.execute(
        "UPDATE study SET fixed = ?, settings = ?", [json.dumps(now), study.model_dump_json()]
    )


def _change(earlier: dict[str, Any], now: dict[str, Any]) -> tuple[str, str] | None:
    """What has changed, and the remedy. A study can go on without a file that has gone."""
    for key, setting in now.items():
        if key not in ("stimuli", "files") and earlier.get(key) != setting:
            return f"{key} has changed", f"Set it back to {json.dumps(earlier.get(key))}"
    if added := sorted(set(now["stimuli"]) - set(earlier["stimuli"])):
        return f"stimuli has gained {quote_some(added)}", "Set it back to the same labels"
    if bool(now["files"]) != bool(earlier["files"]):
        return "stimuli has changed between words and files", "Set it back"
    if not now["files"] and (lost := sorted(set(earlier["stimuli"]) - set(now["stimuli"]))):
        return f"stimuli has lost {quote_some(lost)}", "Set it back to the same labels"
    known = earlier["files"]
    if other := [label for label, one in now["files"].items() if known.get(label, one) != one]:
        return (
            f"The file of {quote_some(other)} has been replaced",
            "Put the earlier file back, or remove it to go on without that stimulus",
        )
    return None
