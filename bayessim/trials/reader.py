"""Reading trials and displays from any supported source."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.trials import headers, labels
from bayessim.trials.columns import ANSWERS, HEADER_KEYS, header_key
from bayessim.trials.displays import Displays
from bayessim.trials.files import TableSource, open_table, unlabelled_columns
from bayessim.trials.formats import FORMATS, convert_export
from bayessim.trials.formats.indices import LAYOUTS, read_indices
from bayessim.trials.formats.jspsych import spread_timeline_variables
from bayessim.trials.formats.psiz import read_psiz
from bayessim.trials.judgments import Trials
from bayessim.trials.keys import checked_keys
from bayessim.trials.opening import file_kind
from bayessim.trials.parse import RowParser
from bayessim.trials.participants import check_copies, name_participants
from bayessim.trials.screen_order import check_selected_first
from bayessim.trials.table import Table, list_problems
from bayessim.wording import counted, quote_some

_SKIPPING = (
    "\nMend them, or leave them out with read_trials(…, skip_bad_rows=True) (--skip-bad-rows)."
)


def read_trials(
    source: TableSource | Trials | np.ndarray | Iterable[TableSource],
    *,
    columns: Mapping[str, str] | None = None,
    skip_bad_rows: bool = False,
    format: str | None = None,
    sheet: str | None = None,
    keys: Mapping[Any, str] | None = None,
    selected_first: bool = False,
) -> Trials:
    """Read and check similarity judgments.

    Args:
        source: A path, a DataFrame, or a list of them. Files may be CSV, TSV, Excel or Parquet
            tables, or exports from PsiZ, Salmon, NEXT or jsPsych. Of several files, one that names
            no participant is taken as one participant, named after the file.
        columns: Your column names mapped to ours, such as `{"target": "query"}`.
        skip_bad_rows: Leave out unusable rows with a warning, instead of stopping.
        format: "table", "jspsych", "salmon" or "next"; by default the columns decide. Rows of
            three indices without a header need "cblearn" (query, nearer, farther), "vice" (the
            odd one out stands last) or "cblearn-odd" (it stands first).
        sheet: The sheet to read, where a workbook holds several tables.
        keys: What each answer means, where answers are keys or positions, such as
            `{"f": "ref1", "j": "ref2"}`.
        selected_first: Confirms that the selected references stand first, in a table that has no
            choice columns but has another column that could be the answer.
    """
    if isinstance(source, Trials):
        return source
    if isinstance(source, Displays):
        raise InputError("These displays have no answers yet. Fill in the choices of to_frame().")
    if format not in (None, *FORMATS):
        raise InputError(
            f"Unknown format {format!r}. Use one of {quote_some(FORMATS, len(FORMATS))}."
        )
    meanings, sources = checked_keys(keys), _listed(source, format)
    if format in LAYOUTS and (columns or keys):
        raise InputError(f"The format {format!r} fixes the columns. Leave columns and keys out.")
    tables = [
        read_indices(one, format) if format in LAYOUTS else _open(one, columns, sheet)
        for one in sources
    ]
    files = {i: Path(one) for i, one in enumerate(sources) if isinstance(one, str | os.PathLike)}
    for i, table in enumerate(tables):
        if len(tables) > 1 and i not in files:
            table.source += f" {i + 1}"
        convert_export(table, format, meanings)
        if keys and not table.columns.keys() & ANSWERS:
            raise InputError(
                f"{table.source} has no column of answers for the keys to explain. Name it too, "
                "as in columns={'your name': 'choice1'} (--column)."
            )
    check_copies(tables, files)
    name_participants(tables, files)
    return trials_from_tables(tables, skip_bad_rows, selected_first)


def read_displays(
    source: TableSource | Displays,
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
) -> Displays:
    """Read and check a table of displays, one for each row. Any answers in it are ignored."""
    if isinstance(source, Displays):
        return source
    table = _open(source, columns, sheet)
    displays = _parse(table, answered=False).displays()
    _report_bad_rows([table], skip=False, remedy="")
    labels.refuse_float_twins([table], displays.stimuli)
    return displays


def trials_from_tables(
    tables: list[Table],
    skip_bad_rows: bool = False,
    selected_first: bool = False,
    remedy: str = _SKIPPING,
) -> Trials:
    parts = [_answered(table, selected_first) for table in tables]
    _report_bad_rows(tables, skip_bad_rows and any(map(len, parts)), remedy)
    if not any(map(len, parts)):
        raise InputError(
            f"{', '.join(table.source for table in tables)} holds only catch trials and "
            "instruction rows. Check that it is the whole export."
        )
    labels.refuse_float_twins(tables, sorted({label for part in parts for label in part.stimuli}))
    named = {bool(p.groups): t.source for p, t in zip(parts, tables, strict=True) if len(p)}
    if len(named) > 1:
        raise InputError(
            f"{named[True]} names groups and {named[False]} does not. Give all a group, or none."
        )
    trials = Trials.concat(parts) if len(parts) > 1 else parts[0]
    for kind in ("stimuli", "participants", "groups"):
        # Joining has already checked the labels that no single part holds together.
        if any(len(getattr(part, kind)) == len(getattr(trials, kind)) for part in parts):
            labels.check_spelling(getattr(trials, kind), kind)
    trials.warn_if_disconnected()
    return trials


def _listed(source: Any, format: str | None) -> list[Any]:
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        return [source]
    if isinstance(source, np.ndarray) and source.dtype.kind in "iuf":
        if format not in LAYOUTS:
            raise unlabelled_columns("The array")
        return [source]
    if not isinstance(source, Iterable) or isinstance(source, Mapping) or hasattr(source, "read"):
        raise InputError(f"Expected a path or a DataFrame, not {type(source).__name__}.")
    sources = list(source)
    if not sources:
        raise InputError("The list of files is empty. Check the folder and the pattern.")
    seen = set()
    for one in sources:
        if isinstance(one, str | os.PathLike):
            if (path := Path(one).expanduser().resolve()) in seen:
                raise InputError(f"{one} is listed twice, which would double its trials.")
            seen.add(path)
    return sources


def _open(source: TableSource, mapping: Mapping[str, str] | None, sheet: str | None) -> Table:
    if not isinstance(mapping, Mapping | None):
        raise InputError(f"columns must be a dict such as {{'target': 'query'}}, not {mapping!r}.")
    if not isinstance(source, pd.DataFrame) and file_kind(source) == "hdf5":
        table = read_psiz(Path(source).expanduser())
    else:
        own = {header_key(str(name)) for pair in (mapping or {}).items() for name in pair}
        table = open_table(source, HEADER_KEYS | own, sheet)
    spread_timeline_variables(table)
    if mapping:
        headers.apply_mapping(table, mapping)
    headers.standardise(table)
    if not len(table):
        raise InputError(f"{table.source} is empty. It needs a header and a row for each trial.")
    return table


def _parse(table: Table, answered: bool) -> RowParser:
    headers.check_columns(table, answered)
    return RowParser(table, answered)


def _answered(table: Table, selected_first: bool) -> Trials:
    parser = _parse(table, answered=True)
    displays = parser.displays()
    if not parser.has_choices and not selected_first:
        check_selected_first(displays, table.source)
    return replace(
        displays.answer(parser.order[~table.bad]),
        n_instruction_rows=table.n_instruction_rows,
        n_skipped_rows=int(table.bad.sum()),
    )


def _report_bad_rows(tables: list[Table], skip: bool, remedy: str) -> None:
    total = sum(int(table.bad.sum()) for table in tables)
    if not total:
        return
    problems = [problem for table in tables for problem in table.problems()]
    share = f"{total:,} of {counted(sum(map(len, tables)), 'row')}"
    if skip:
        warn(f"Skipped {share}:{list_problems(problems, total, most=5)}")
        return
    some_are_good = not all(table.bad.all() for table in tables)
    raise InputError(
        f"{share} cannot be used:{list_problems(problems, total)}{remedy if some_are_good else ''}"
    )
