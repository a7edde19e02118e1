"""What trials and displays print."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bayessim.wording import counted, quote, quote_some

if TYPE_CHECKING:
    from bayessim.trials.displays import Displays
    from bayessim.trials.judgments import Trials


def describe_displays(displays: Displays) -> str:
    facts = _facts(displays)
    if n_catch := int(displays.is_catch.sum()):
        facts["catch trials"] = f"{n_catch:,}"
    return _layout(counted(len(displays), "display"), facts)


def describe_trials(trials: Trials) -> str:
    facts = _facts(trials) | {"implied triplets": f"{trials.n_triplets:,}"}
    if len(passed := trials._catch["passed"]):
        facts["catch trials"] = f"{len(passed):,} ({passed.sum():,} passed), set aside"
    if trials.n_instruction_rows:
        facts["instruction rows"] = f"{trials.n_instruction_rows:,}, set aside"
    if trials.n_skipped_rows:
        facts["skipped rows"] = f"{trials.n_skipped_rows:,}"
    return _layout(counted(len(trials), "trial"), facts)


def _facts(displays: Displays) -> dict[str, str]:
    participants = _labels(displays.participants)
    if displays.participants and (unnamed := int((displays.participant < 0).sum())):
        participants += f"; unnamed in {counted(unnamed, 'row')}"
    sizes = np.bincount(displays.group[displays.group >= 0])
    groups = [f"{quote(g)} ({n:,})" for g, n in zip(displays.groups, sizes, strict=True)]
    return {
        "stimuli": _labels(displays.stimuli),
        "participants": participants,
        "groups": ", ".join(groups) if 0 < len(groups) <= 6 else _labels(displays.groups),
        "trial types": ", ".join(f"{kind} ({len(rows):,})" for kind, rows in displays.by_type()),
    }


def _labels(labels: tuple[str, ...]) -> str:
    return f"{len(labels):,} ({quote_some(labels, 3)})" if labels else "none named"


def _layout(title: str, facts: dict[str, str]) -> str:
    return "\n".join([title, *(f"  {name + ':':<18}{text}" for name, text in facts.items())])
