"""Salmon's responses.csv."""

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.tables.cells import as_text, is_filled, map_distinct
from bayessim.tables.markup import shown_name
from bayessim.tables.table import Table
from bayessim.wording import quote, quote_some

_ROLES = {"head": "query", "left": "ref1", "right": "ref2", "winner": "choice1"}


def recognise(table: Table) -> bool:
    return "query" not in table.columns and all(map(table.find, _ROLES))


def convert(table: Table) -> None:
    if not recognise(table):
        raise InputError(
            f"{table.source} is not a Salmon export, which has the columns {quote_some(_ROLES)} "
            "and no 'query'. Leave format out."
        )
    names = _names(table)
    for role, name in _ROLES.items():
        table.pop(role)
        if table.filled(header := table.find(f"{role}_filename") or "").any():
            table.pop(header)
        table.columns[name] = names[role]
        table.own_names[name] = role
    table.pop("loser")
    table.rename("participant", "puid")
    if "rt_ms" not in table.columns and (seconds := table.find("response_time")):
        unknown = table[seconds].str.fullmatch(r"-1([.,]0*)?")  # Salmon's default
        table.columns[seconds] = table[seconds].mask(unknown, "")
        table.set_numbers("rt_ms", np.round(table.times(seconds) * 1000, 6))
        table.pop(seconds)
        table.own_names["rt_ms"] = seconds


def _names(table: Table) -> dict[str, pd.Series]:
    """Each role's labels: the file that was shown, or the stimulus's index where there is none."""
    indices = {role: table[table.find(role) or ""] for role in _ROLES}
    files = {role: table[table.find(f"{role}_filename") or ""] for role in _ROLES}
    # Salmon cuts file names at a space, but records them whole in the markup.
    markup = {role: table.find(f"{role}_object", f"{role}_html") for role in _ROLES}
    for role, header in markup.items() if all(markup.values()) else ():
        whole = as_text(map_distinct(table[header or ""], _file_shown, object))
        files[role] = whole.mask(whole == "", files[role])
    # It leaves them empty for stimuli that are text.
    if not all(is_filled(column).any() for column in files.values()):
        return indices
    if all(markup.values()):
        return files
    shown = ("head", "left", "right")
    pairs = pd.concat(pd.DataFrame({"index": indices[r], "file": files[r]}) for r in shown)
    distinct = pairs.drop_duplicates()["file"]
    for name in distinct[distinct.duplicated() & (distinct != "")]:
        warn(
            f"{table.source} gives several stimuli the file name {quote(name)}, since Salmon cuts "
            "names at a space. The stimuli were labelled by their indices."
        )
        return indices
    return files


def _file_shown(markup: str) -> str:
    return shown_name(markup).replace("/static/targets/", "") if "src=" in markup else ""
