"""What became of every row and column of the files, in the words of the summary."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayessim.errors import warn
from bayessim.judgments.base.observations import Observations
from bayessim.judgments.columns import PARTICIPANT_NAMES, SHOWN, names_occasions, names_people
from bayessim.tables.cells import header_key, truth_value
from bayessim.tables.table import Table
from bayessim.wording import quote, quote_some

_EXCLUSIONS = ("exclude", "excluded", "practice", "ispractice")
_PRACTICE, _MOST_PHASES = r"(?i)practi[cs]e|warm.?up", 12


def account_of(tables: Sequence[Table], found: Observations) -> tuple[tuple[str, str], ...]:
    """No line names a file, since a report may show them."""
    carried = set(found._carried) - {found.UNIT}
    roles: dict[str, None] = {}
    ignored: dict[str, None] = {}
    dropped: dict[str, None] = {}
    for table in tables:
        used = [name for name in table.columns if name not in carried]
        roles |= dict.fromkeys(filter(None, (_role(table, name) for name in used)))
        own = [table.own_name(name) for name in table.columns if name in carried]
        own += [h for name in carried & table.gathered.keys() for h in table.gathered[name]]
        own = [name for name in (*own, *table.ignored) if name in table.headers]
        ignored |= dict.fromkeys(own)
        told = {*own, *map(table.own_name, used), *(h for x in table.gathered.values() for h in x)}
        dropped |= dict.fromkeys(header for header in table.headers if header not in told)
    lines = {
        "layout": "; ".join(dict.fromkeys(", ".join(table.origin) for table in tables)),
        "columns": ", ".join(roles),
        "ignored columns": quote_some(ignored, 30),
        "dropped columns": quote_some(dropped, 30),
        "set aside": _rows_aside(tables),
        "look at": "; ".join(dict.fromkeys(x for t in tables for x in _pointers(t, carried))),
    }
    return tuple((name, text) for name, text in lines.items() if text)


def _role(table: Table, name: str) -> str:
    if name in table.gathered:
        return f"{name} from {quote_some(table.gathered[name], 2) or 'the headers'}"
    own = table.own_names.get(name)
    if own is None or own not in table.headers:
        return ""
    return name if own == name else f"{name} from {quote(own)}"


def _rows_aside(tables: Sequence[Table]) -> str:
    places: dict[str, list[object]] = defaultdict(list)
    for table in tables:
        for reason, own in table.aside.items():
            places[reason] += own
    return "; ".join(
        f"{len(own):,} × {reason}" + (_places(own, tables[0].unit) if len(tables) == 1 else "")
        for reason, own in places.items()
    )


def _places(places: list[object], unit: str) -> str:
    distinct = list(dict.fromkeys(map(str, places)))
    return f" ({unit} {', '.join(distinct[:3])}{', …' * (len(distinct) > 3)})"


def _pointers(table: Table, carried: set[str]) -> list[str]:
    """The ignored columns that would change the model, if they are what they seem."""
    found = []
    named = "participant" in table.own_names or "participant" in table.gathered
    is_anonymous = "participant" not in table.columns
    for name, cells in table.columns.items():
        if name not in carried or name in table.confirmed or name in table.gathered:
            continue
        own, count = table.own_name(name), cells.nunique()
        in_runs = is_anonymous and 1 < count <= len(cells) / 5 and _changes(cells) == count - 1
        if named:  # PsychoPy asks for a participant, and some labs type the same for all
            are_people = (
                name == table.find(*PARTICIPANT_NAMES) and table["participant"].nunique() == 1
            )
        else:
            are_people = names_people(own, cells) or (
                in_runs and not names_occasions(own) and _repeats_displays(table, cells)
            )
        if are_people and 1 < count < len(cells):
            found.append(f"{quote(own)} looks like people: columns={{{own!r}: 'participant'}}")
            warn(
                f"{table.source}: the column {quote(own)} looks like participants, but was "
                f"ignored. Give columns={{{own!r}: 'participant'}} (--column), or "
                f"columns={{{own!r}: 'ignore'}} if it is something else."
            )
        elif 1 < count <= _MOST_PHASES and cells.str.contains(_PRACTICE).any():
            found.append(f"{quote(own)} marks practice, which was kept: see where=")
        elif names_occasions(own) and 1 < count < len(cells) / 2:
            found.append(f"{quote(own)} looks like sessions or conditions, which are pooled")
        elif header_key(own) in _EXCLUSIONS and 1 in map(truth_value, cells.unique()):
            found.append(f"{quote(own)} marks some rows, which were kept: see where=")
        elif in_runs and count > 2:
            found.append(f"{quote(own)} divides the rows as people or sessions would")
    return found


def _changes(cells: pd.Series) -> int:
    return int(np.count_nonzero(np.diff(pd.factorize(cells)[0])))


def _repeats_displays(table: Table, cells: pd.Series) -> bool:
    """Whether each value of a column goes through much the same displays, once."""
    shown = pd.DataFrame({name: table[name] for name in SHOWN if name in table.columns})
    return shown.duplicated().mean() >= 0.4 > 2 * shown.assign(_=cells).duplicated().mean()
