"""The steps that every reader takes: from sources to tables, and from their parts to one whole."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.judgments.base.observations import Labels, Observations
from bayessim.judgments.formats.jspsych import spread_timeline_variables
from bayessim.judgments.formats.psiz import read_psiz
from bayessim.judgments.reading.participants import Files
from bayessim.judgments.reading.signs import kinds_in
from bayessim.tables import headers, labels
from bayessim.tables.columns import JUDGMENTS, Vocabulary, header_key
from bayessim.tables.files import TableSource, array_table, open_table
from bayessim.tables.matrices import UnclearMatrix
from bayessim.tables.opening import file_kind
from bayessim.tables.table import Table, list_problems
from bayessim.wording import counted


def listed(source: Any) -> list[Any]:
    if isinstance(source, str | os.PathLike | pd.DataFrame) or is_array(source):
        return [source]
    if not isinstance(source, Iterable) or isinstance(source, Mapping) or hasattr(source, "read"):
        raise InputError(f"Expected a path or a DataFrame, not {type(source).__name__}.")
    sources = list(source)
    if not sources:
        raise InputError("The list of files is empty. Check the folder and the pattern.")
    seen = set()
    for one in files_among(sources).values():
        if (path := one.expanduser().resolve()) in seen:
            raise InputError(f"{one} is listed twice, which would double its trials.")
        seen.add(path)
    return sources


def is_array(source: Any) -> bool:
    return isinstance(source, np.ndarray) and source.dtype.kind in "iuf"


def files_among(sources: Sequence[Any]) -> Files:
    return {i: Path(one) for i, one in enumerate(sources) if isinstance(one, str | os.PathLike)}


def open_source(
    source: TableSource | np.ndarray,
    vocabulary: Vocabulary,
    mapping: Mapping[str, str] | None,
    sheet: str | None,
) -> Table:
    """A table whose columns have their standard names."""
    if not isinstance(mapping, Mapping | None):
        raise InputError(f"columns must be a dict such as {{'target': 'query'}}, not {mapping!r}.")
    matrices = vocabulary is JUDGMENTS
    if isinstance(source, np.ndarray) and matrices:
        table = array_table(source, "The array")
    elif isinstance(source, str | os.PathLike) and file_kind(source) == "hdf5":
        table = read_psiz(Path(source).expanduser())
    else:
        own = {header_key(str(name)) for pair in (mapping or {}).items() for name in pair}
        table = open_table(source, vocabulary.known | own, sheet, matrices)
    spread_timeline_variables(table)
    if mapping:
        headers.apply_mapping(table, mapping, vocabulary)
    if not matrices:  # in a wide table, such numbers may be the stimuli
        headers.drop_row_numbers(table)
    headers.standardise(table, vocabulary)
    if not len(table):
        raise InputError(f"{table.source} is empty. It needs a header and a row for each trial.")
    return table


def kind_of(source: Any, mapping: Mapping[str, str] | None, sheet: str | None) -> str:
    """What a source holds. One that shows no other kind is left to the reader of trials."""
    if isinstance(source, str | os.PathLike) and not Path(source).expanduser().is_file():
        return "trials"  # a pipe can be read only once
    try:
        with warnings.catch_warnings(action="ignore"):
            return next(iter(kinds_in(open_source(source, JUDGMENTS, mapping, sheet))), "trials")
    except UnclearMatrix:
        return "matrix"
    except InputError:
        return "trials"


def assemble[T: Observations](
    tables: Sequence[Table], parts: Sequence[T], skip_bad_rows: bool | None
) -> T:
    """Join what each table gave. `skip_bad_rows` is None where the caller has no such choice."""
    kind = type(parts[0])
    remedy = (
        f"\nMend them, or leave them out with read_{kind.KIND}(…, skip_bad_rows=True) "
        "(--skip-bad-rows)."
    )
    skip = bool(skip_bad_rows) and any(map(len, parts))
    report_bad_rows(tables, skip, "" if skip_bad_rows is None else remedy)
    if not any(map(len, parts)):
        raise InputError(
            f"{', '.join(table.source for table in tables)} holds only catch trials and "
            "instruction rows. Check that it is the whole export."
        )
    labels.refuse_float_spellings(
        tables, sorted({label for part in parts for label in part.stimuli})
    )
    named = {bool(p.groups): t.source for p, t in zip(parts, tables, strict=True) if len(p)}
    if len(named) > 1:
        raise InputError(
            f"{named[True]} names groups and {named[False]} does not. Give all a group, or none."
        )
    whole = kind.concat(parts) if len(parts) > 1 else parts[0]
    for name in Labels._fields:
        # Joining has already checked the labels that no single part holds together.
        if any(len(getattr(part, name)) == len(getattr(whole, name)) for part in parts):
            labels.check_spelling(getattr(whole, name), name)
    whole.warn_if_disconnected()
    return whole


def report_bad_rows(tables: Sequence[Table], skip: bool = False, remedy: str = "") -> None:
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
