"""Reading trials and displays from any supported source."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.trials import headers, labels
from bayessim.trials.columns import HEADER_KEYS, header_key
from bayessim.trials.displays import Displays
from bayessim.trials.files import TableSource, file_kind, open_table
from bayessim.trials.formats import FORMATS, convert_export
from bayessim.trials.formats.psiz import read_psiz
from bayessim.trials.judgments import Trials
from bayessim.trials.parse import RowParser
from bayessim.trials.table import Table, list_problems
from bayessim.trials.text import counted, decode, quote_some


def read_trials(
    source: TableSource | Trials | Iterable[TableSource],
    *,
    columns: Mapping[str, str] | None = None,
    skip_bad_rows: bool = False,
    format: str | None = None,
    sheet: str | None = None,
) -> Trials:
    """Read and check similarity judgments.

    Args:
        source: A path, a DataFrame, or a list of them. Files may be CSV, TSV, Excel or Parquet
            tables, or exports from PsiZ, Salmon or jsPsych. Of several files, one that names no
            participant is taken as one participant, named after the file.
        columns: Your column names mapped to ours, such as `{"target": "query"}`.
        skip_bad_rows: Leave out unusable rows with a warning, instead of stopping.
        format: "table", "jspsych" or "salmon". By default the columns decide.
        sheet: The sheet to read, where a workbook holds several tables.
    """
    if isinstance(source, Trials):
        return source
    if isinstance(source, Displays):
        raise InputError("These displays have no answers yet. Fill in the choices of to_frame().")
    if format not in (None, *FORMATS):
        raise InputError(f"Unknown format {format!r}. Use one of {quote_some(FORMATS)}.")
    sources = _listed(source)
    tables = [_open(one, columns, sheet) for one in sources]
    for number, (one, table) in enumerate(zip(sources, tables, strict=True), start=1):
        if len(tables) > 1 and isinstance(one, pd.DataFrame):
            table.source += f" {number}"
        convert_export(table, format)
    if len(tables) > 1:
        _name_participants_after_files(sources, tables)
    return trials_from_tables(tables, skip_bad_rows)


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


def trials_from_tables(tables: list[Table], skip_bad_rows: bool = False) -> Trials:
    parts = [_answered(table) for table in tables]
    remedy = "\nMend them, or leave them out with skip_bad_rows=True (--skip-bad-rows)."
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
        if any(getattr(part, kind) == getattr(trials, kind) for part in parts):
            labels.check_spelling(getattr(trials, kind), kind)
    trials.warn_if_disconnected()
    return trials


def _listed(source: TableSource | Iterable[TableSource]) -> list[TableSource]:
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        return [source]
    if isinstance(source, np.ndarray) and source.dtype.kind in "iuf":
        raise InputError(
            "An array does not say what its columns mean. "
            "Use Trials.from_cblearn or Trials.from_vice."
        )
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
    if mapping:
        headers.apply_mapping(table, mapping)
    headers.standardise(table)
    if not len(table):
        raise InputError(f"{table.source} is empty. It needs a header and a row for each trial.")
    return table


def _name_participants_after_files(sources: list[TableSource], tables: list[Table]) -> None:
    paths = {i: Path(one) for i, one in enumerate(sources) if not isinstance(one, pd.DataFrame)}
    stems_differ = len({path.stem for path in paths.values()}) == len(paths)
    for i, path in paths.items():
        if "participant" not in tables[i].columns:
            name = path.stem if stems_differ else path.as_posix()
            tables[i].columns["participant"] = decode(np.zeros(len(tables[i]), dtype=int), [name])


def _parse(table: Table, answered: bool) -> RowParser:
    headers.check_columns(table, answered)
    return RowParser(table, answered)


def _answered(table: Table) -> Trials:
    parser = _parse(table, answered=True)
    return replace(
        parser.displays().answer(parser.order[~table.bad]),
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
