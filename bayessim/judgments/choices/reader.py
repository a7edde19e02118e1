"""Reading trials and displays from any supported source."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.base.mending import refuse_float_spellings
from bayessim.judgments.choices import layouts
from bayessim.judgments.choices.answered import Displays, Trials, trials_in
from bayessim.judgments.choices.parse import RowParser
from bayessim.judgments.columns import ANSWERS, PAIR_ANSWERS, SHOWN, TRIAL_COLUMNS, TRIALS
from bayessim.judgments.formats.keys import checked_keys
from bayessim.judgments.reading import codes, headers
from bayessim.judgments.reading.assembly import assemble, report_bad_rows
from bayessim.judgments.reading.intake import given_options, read_publicly
from bayessim.judgments.reading.layouts import Opened, Options, Reader
from bayessim.tables.files import TableSource, open_sheet
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading, Unclear
from bayessim.wording import quote_some

_SAMPLE = 20_000  # rows
_OTHER_QUESTION = re.compile(r"(?i)least|worst|dissimilar|most.?different|confiden|prefer")


def read_trials(
    source: TableSource | Trials | np.ndarray | Iterable[TableSource],
    *,
    layout: str | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Any] | None = None,
    group: str | Sequence[str] | None = None,
    missing: Any = None,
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
        layout: "long", "jspsych", "salmon", "next" or "psiz"; by default the columns must show
            it. Rows of three indices without a header need "cblearn" (query, nearer, farther),
            "vice" (the odd one out stands last) or "cblearn-odd" (it stands first).
        columns: Your column names mapped to ours, such as `{"target": "query"}`, or to "ignore".
        where: The rows to read, by the value or values of a column, such as `{"phase": "test"}`.
        group: The column that names the groups; or several, such as `["training", "session"]`,
            whose levels are crossed into groups such as "dense/after".
        missing: The codes that mean no answer, such as `[99, -1]`. `[]` says that there are none.
        skip_bad_rows: Leave out unusable rows with a warning, instead of stopping.
        format: Another name for `layout`, in which "table" means "long".
        sheet: The sheet to read, where a workbook holds several tables.
        keys: What each answer means, where answers are keys or positions, such as
            `{"f": "ref1", "j": "ref2"}`.
        selected_first: Confirms that the selected references stand first, in a table that has no
            choice columns but has another column that could be the answer.
    """
    checked_keys(keys)
    if type(source) is Displays:
        raise InputError("These displays have no answers yet. Fill in the choices of to_frame().")
    return read_publicly("trials", **locals())


def read_displays(
    source: TableSource | Displays,
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
) -> Displays:
    """Read and check a table of displays, one for each row. Any answers in it are ignored."""
    if isinstance(source, Displays):
        return source
    table = Opened(open_sheet(source, sheet), TRIALS, given_options({"columns": columns})).table
    headers.drop_row_numbers(table)
    layouts.check_columns(table, answered=False)
    displays = Displays(**RowParser(table, answered=False).fields())
    report_bad_rows([table])
    refuse_float_spellings([table], displays.stimuli)
    return displays


def _refuse_two_questions(table: Table) -> None:
    """Who picks the most similar and then the least similar gives two answers to one display."""
    for name in (x for x in table.columns if x not in (*TRIAL_COLUMNS, *table.confirmed)):
        levels = table[name][:_SAMPLE].unique().tolist()
        others = [x for x in levels if _OTHER_QUESTION.search(x)] if len(levels) < 7 else []
        if not 0 < len(others) < len(levels):
            continue
        keys = pd.DataFrame({x: table[x] for x in (*SHOWN, "participant") if x in table.columns})
        display = pd.util.hash_pandas_object(keys, index=False)
        asked = table[name].isin(others).to_numpy(dtype=bool)
        if display[asked].isin(display[~asked]).mean() > 0.8:
            own = table.own_name(name)
            raise Unclear(
                f"{table.source}: displays have answers to several questions, since {own!r} is "
                f"{quote_some(levels)}.",
                [
                    *(
                        Reading(f"{x!r} asked for the most similar", {"where": {own: x}})
                        for x in levels
                        if x not in others
                    ),
                    Reading("all asked the same", {"where": {own: levels}}),
                ],
            )


def _build(tables: list[Table], options: Options) -> Trials:
    for table in tables:
        _refuse_two_questions(table)
    doubt = not codes.all_are_real(options)
    parts = [trials_in(table, options.get("selected_first", False), doubt) for table in tables]
    if codes.doubtful_labels(sorted({label for part in parts for label in part.stimuli})):
        codes.check_labels(tables, SHOWN, options)
    return assemble(tables, parts, options.get("skip_bad_rows", False))


READER = Reader(
    TRIALS,
    layouts.LAYOUTS,
    layouts.claims,
    layouts.lacks,
    layouts.offers,
    SHOWN,
    (*ANSWERS, *PAIR_ANSWERS),
    _build,
)
