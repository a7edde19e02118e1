"""PsychoPy's CSV files: a row for each routine, and columns for each component and loop."""

import re

import numpy as np

from bayessim.judgments.formats.export import Export
from bayessim.tables.cells import as_text
from bayessim.tables.table import Table

_COUNTER = re.compile(r"(.+)\.this(N|RepN|TrialN|Index)")
_ANSWER = re.compile(r".+\.(response|rating|keys|clicked_name)")
_LOOP = "psychopy loop"


def _recognise(table: Table) -> bool:
    return bool(table.find("psychopyVersion")) or any(map(_COUNTER.fullmatch, table.columns))


def _tidy(table: Table) -> None:
    """Practice has a loop of its own, whose answers may stand in another column."""
    loop = np.full(len(table), "", dtype=object)
    counters = {found[1]: name for name in table.columns if (found := _COUNTER.fullmatch(name))}
    for name, header in counters.items():
        loop[table.filled(header)] += f"{name} "
    if len(set(loop) - {""}) > 1:
        table.columns[_LOOP] = as_text(loop).str.strip()
    table.screens = (_LOOP,)


def answer_columns(table: Table) -> list[str]:
    """The components that took varying answers."""
    found = (name for name in table.columns if _ANSWER.fullmatch(name))
    return [name for name in found if table[name][~table.empty(name)].nunique() > 1]


EXPORT = Export("from PsychoPy", _recognise, _tidy)
