"""Reading trials and displays from any supported source."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from bayessim.errors import InputError
from bayessim.judgments.choices.answered import Displays, Trials, trials_in
from bayessim.judgments.choices.parse import RowParser
from bayessim.judgments.formats import FORMATS, convert_export
from bayessim.judgments.formats.indices import LAYOUTS, read_indices
from bayessim.judgments.formats.keys import Keys, checked_keys
from bayessim.judgments.reading.participants import check_copies, name_participants
from bayessim.judgments.reading.signs import other_kind
from bayessim.judgments.reading.sources import (
    assemble,
    files_among,
    is_array,
    kind_of,
    listed,
    open_source,
    report_bad_rows,
)
from bayessim.tables import headers, labels
from bayessim.tables.columns import ANSWERS, TRIALS
from bayessim.tables.files import TableSource, unlabelled_columns
from bayessim.tables.limits import PastLimit
from bayessim.tables.table import Table
from bayessim.wording import quote_some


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
    meanings, sources = checked_keys(keys), listed(source)
    if format in LAYOUTS and (columns or keys):
        raise InputError(f"The format {format!r} fixes the columns. Leave columns and keys out.")
    files, tables = files_among(sources), []
    for i, one in enumerate(sources):
        try:
            if format in LAYOUTS:
                table = read_indices(one, format)
            elif is_array(one):
                raise unlabelled_columns("The array")
            else:
                table = open_source(one, TRIALS, columns, sheet)
            if len(sources) > 1 and i not in files:
                table.source += f" {i + 1}"
            _convert(table, format, meanings)
        except PastLimit:
            raise
        except InputError:
            if not is_array(one) and (kind := kind_of(one, columns, sheet)) != "trials":
                raise other_kind(str(files.get(i, "The DataFrame")), kind) from None
            raise
        tables.append(table)
    check_copies(tables, files)
    name_participants(tables, files)
    return assemble(tables, [trials_in(table, selected_first) for table in tables], skip_bad_rows)


def read_displays(
    source: TableSource | Displays,
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
) -> Displays:
    """Read and check a table of displays, one for each row. Any answers in it are ignored."""
    if isinstance(source, Displays):
        return source
    table = open_source(source, TRIALS, columns, sheet)
    headers.check_columns(table, answered=False)
    displays = Displays(**RowParser(table, answered=False).fields())
    report_bad_rows([table])
    labels.refuse_float_spellings([table], displays.stimuli)
    return displays


def _convert(table: Table, format: str | None, keys: Keys) -> None:
    convert_export(table, format, keys)
    if keys and not table.columns.keys() & ANSWERS:
        raise InputError(
            f"{table.source} has no column of answers for the keys to explain. Name it too, "
            "as in columns={'your name': 'choice1'} (--column)."
        )
    headers.check_columns(table, answered=True)
