"""Reading category answers and confusion matrices."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.judgments.base import mending
from bayessim.judgments.categories.answers import Categorisations
from bayessim.judgments.categories.exemplars import Exemplars, read_exemplars
from bayessim.judgments.columns import PEOPLE, is_summary, vocabulary
from bayessim.judgments.reading import codes, headers, wide
from bayessim.judgments.reading.assembly import assemble
from bayessim.judgments.reading.common_columns import check_groups, people_in, required_numbers
from bayessim.judgments.reading.intake import Sources, read_publicly
from bayessim.judgments.reading.layouts import Layout, Opened, Options, Reader, never
from bayessim.tables import labels, limits
from bayessim.tables.raw_rows import UNNAMED_FIRST
from bayessim.tables.table import Table
from bayessim.wording import quote_some

_OURS = ("stimulus", "response", "count")
_MOST_PLACES = 5 * limits.MAX_TRIALS  # answers × exemplars


def read_categorisations(
    source: Sources | Categorisations,
    *,
    exemplars: Exemplars | None = None,
    layout: str | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Any] | None = None,
    group: str | Sequence[str] | None = None,
    missing: Any = None,
    skip_bad_rows: bool = False,
    sheet: str | None = None,
) -> Categorisations:
    """Read and check the categories that people put stimuli in, or the names that they gave them.

    The options that are not listed here are those of `read_trials`.

    Args:
        source: A path, a DataFrame, or a list of them: a table with `stimulus`, `response` and
            perhaps `count`; or one with `stimulus` and a column of counts for each response.
        exemplars: The stimuli that people learned from: a dict, or a table with `stimulus`,
            `category` and perhaps `group`. If it has a column `training`, only the rows marked
            there count. Without exemplars each stimulus is its own category.
        layout: "long", "responses_in_columns" or "people_in_rows", which has a column of answers
            for each stimulus.
    """
    return read_publicly("categorisations", **locals())


def _by_stimulus(opened: Opened) -> Table:
    """With the first column as the stimuli, if none is named so."""
    table = wide.with_index(opened.table)
    table.rename("stimulus", *[name for name in table.columns if name not in PEOPLE][:1])
    return table


def _responses(table: Table, options: Options) -> list[str]:
    if "exemplars" in options:
        return sorted(set(read_exemplars(options["exemplars"])["category"]))
    return [x for x in labels.distinct_labels([table["stimulus"]]) if not is_summary(x)]


def _is_long(opened: Opened) -> bool:
    return opened.table.columns.keys() >= set(_OURS[:2])


def _is_wide(opened: Opened) -> bool:
    table = _by_stimulus(opened)
    responses = _responses(table, opened.options)
    return len(responses) > 1 and table.columns.keys() >= set(responses)


def _claims(opened: Opened) -> bool:
    if "exemplars" in opened.options:
        return _is_long(opened) or _is_wide(opened)
    table = opened.table
    return _is_long(opened) and table["response"].isin(table["stimulus"]).mean() > 0.5


def _lacks(opened: Opened) -> str:
    table = _by_stimulus(opened)
    absent = [x for x in _responses(table, opened.options) if x not in table.columns]
    needs = (
        "Category answers need stimulus and response; or a column of counts for each category, "
        f"and there is none for {quote_some(absent, 3)}."
    )
    if "exemplars" not in opened.options:
        needs += " Unless each stimulus is its own category, give exemplars= (--exemplars)."
    return headers.lacking(opened.table, _OURS[:2], "categorisations", needs)


def _read_long(opened: Opened) -> Table:
    table = opened.table
    headers.require(table, _OURS[:2], "categorisations", "A row is an answer, or has its count.")
    cells = pd.DataFrame({name: table[name] for name in _OURS[:2]})
    sizes = cells.value_counts()
    is_grid = len(sizes) == cells.nunique().prod() > 4 and sizes.nunique() == 1
    if is_grid and "count" not in table.columns:
        raise InputError(
            f"{table.source} lists every response equally often for every stimulus, so its "
            "rows are no single answers. Name the counts, as in columns={'n': 'count'} "
            "(--column)."
        )
    return table


def _read_wide(opened: Opened) -> Table:
    if not _is_wide(opened):
        raise InputError(_lacks(opened))
    table = _by_stimulus(opened)
    responses = _responses(table, opened.options)
    sums = [x for x in table["stimulus"].unique() if is_summary(x) and x not in responses]
    table.set_aside(table["stimulus"].isin(sums).to_numpy(bool), "row that sums up the others")
    table.confirmed |= {"category", "training"}  # the file may be its own table of exemplars
    wide.melt(table, {"count": responses}, {"response": responses})
    return table


def _read_people(opened: Opened) -> Table:
    table = wide.with_index(opened.table)
    headers.drop_row_numbers(table)
    table.rename("participant", UNNAMED_FIRST)
    stimuli = [name for name in table.columns if name not in PEOPLE]
    wide.melt(table, {"response": stimuli}, {"stimulus": stimuli})
    return table


def _counts(table: Table) -> np.ndarray:
    if "count" not in table.columns:
        return np.ones(len(table), dtype=int)
    count = required_numbers(table, "count")
    table.reject(
        (count < 0) | (count % 1 != 0),
        lambda row: f"{table.cell('count', row)}. Write how many answers there were, not a share.",
    )
    count = np.where(table.bad, 0, count)
    limits.check_trial_count(int(count.sum()), f"{table.source}, with a row for each answer,")
    totals = pd.Series(count).groupby([table[name] for name in ("stimulus", *PEOPLE)]).sum()
    if totals.between(97, 103).all() and totals.nunique() > 1:
        warn(
            f"{table.source}: each stimulus has about 100 answers. If these are percentages, give "
            "the counts, on which the width of every interval depends."
        )
    return count.astype(int)


def _answers_in(table: Table, exemplars: pd.DataFrame, given: bool) -> Categorisations:
    lessons = dict(list(exemplars.groupby("group")))
    group = pd.Series("", range(len(table))) if "" in lessons else table["group"]
    lesson = pd.Index(list(lessons)).get_indexer(group)
    table.reject(
        lesson < 0,
        lambda row: f"{table.cell('group', row)}, but the exemplars are of {quote_some(lessons)}.",
    )
    stimuli = sorted({*table["stimulus"].unique(), *exemplars["stimulus"]} - {""})
    categories = sorted(set(exemplars["category"]))
    learned = np.full((2, len(lessons), exemplars["group"].value_counts().max()), -1, np.int32)
    for i, own in enumerate(lessons.values()):
        learned[0, i, : len(own)] = pd.Index(stimuli).get_indexer(own["stimulus"])
        learned[1, i, : len(own)] = pd.Index(categories).get_indexer(own["category"])
    stimulus = labels.encode(table, ["stimulus"], stimuli)
    response, count = labels.encode(table, ["response"], categories), _counts(table)
    remedy = "" if given else " If the responses are categories, give exemplars= (--exemplars)."
    table.reject(
        (count > 0) & ~((learned[1, lesson] == response) & (response >= 0)).any(axis=1),
        lambda row: (
            f"{table.cell('response', row)}, which is none of "
            f"{quote_some(lessons[group.iat[row]]['category'].unique())}. If it means no answer, "
            f"list it in missing=.{remedy}"
        ),
    )
    rows = np.repeat(np.arange(len(table)), count * ~table.bad)
    size = len(rows) * learned.shape[2]
    limits.check_limit(size, _MOST_PLACES, "answers × exemplars", table.source, "Use a part of it.")
    return Categorisations(
        stimuli=tuple(stimuli),
        shown=np.hstack([stimulus[rows], learned[0, lesson[rows]]]),
        categories=tuple(categories),
        category=np.hstack([response[rows], learned[1, lesson[rows]]]),
        _carried=table.carried(rows, (*_OURS, *PEOPLE)),
        n_instruction_rows=table.n_instruction_rows,
        n_skipped_rows=int(table.bad.sum()),
        **people_in(table, rows),
    )


def _build(tables: list[Table], options: Options) -> Categorisations:
    for table in tables:
        for name in _OURS[1:]:
            table.set_aside(codes.given_as_missing(table[name], options), codes.MISSING_ANSWER)
        mending.mend_items(table, ["stimulus"])
        check_groups(table)
    if given := "exemplars" in options:
        exemplars = read_exemplars(options["exemplars"])
    else:
        names = labels.distinct_labels(table["stimulus"] for table in tables)
        exemplars = pd.DataFrame({"stimulus": names, "category": names, "group": ""})
        if len(names) < 2:
            raise InputError(f"{tables[0].source} needs answers to two or more stimuli.")
    parts = [_answers_in(table, exemplars, given) for table in tables]
    return assemble(tables, parts, options.get("skip_bad_rows", False))


READER = Reader(
    vocabulary(_OURS, {"stimulus": ("item",), "count": ("counts",)}),
    (
        Layout("long", "a row for each answer or count", _is_long, _read_long),
        Layout("responses_in_columns", "a column for each response", _is_wide, _read_wide),
        Layout("people_in_rows", "a column for each stimulus", never, _read_people),
    ),
    _claims,
    _lacks,
    lambda opened: (),
    ("stimulus",),
    ("response",),
    _build,
    also_reads=("matrix",),
)
