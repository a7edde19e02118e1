"""Salmon's responses.csv."""

import numpy as np

from bayessim.errors import InputError
from bayessim.trials.table import Table
from bayessim.trials.text import quote_some

_ROLES = {"head": "query", "left": "ref1", "right": "ref2", "winner": "choice1"}


def recognise(table: Table) -> bool:
    return "query" not in table.columns and all(map(table.find, _ROLES))


def convert(table: Table) -> None:
    if not recognise(table):
        raise InputError(
            f"{table.source} is not a Salmon export, which has the columns {quote_some(_ROLES)} "
            "and no 'query'. Leave format out."
        )
    filenames = {role: table.find(f"{role}_filename") or "" for role in _ROLES}
    # Salmon leaves the file names empty for stimuli that are text.
    use_filenames = all(table.filled(header).any() for header in filenames.values())
    for role, name in _ROLES.items():
        index = table.pop(role)
        table.columns[name] = table.pop(filenames[role]) if use_filenames else index
        table.own_names[name] = role
    table.pop("loser")
    if "participant" not in table.columns and table.find("puid"):
        table.columns["participant"] = table.pop("puid")
    if "rt_ms" not in table.columns and (seconds := table.find("response_time")):
        table.set_numbers("rt_ms", np.round(table.numbers(seconds) * 1000, 6))
        table.pop(seconds)
