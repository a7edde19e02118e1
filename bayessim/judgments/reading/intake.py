"""The one way in: from sources, through a layout each, to the judgments of one kind."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.base.observations import Observations
from bayessim.judgments.kinds import KINDS
from bayessim.judgments.reading import headers
from bayessim.judgments.reading.account import account_of
from bayessim.judgments.reading.advice import advised
from bayessim.judgments.reading.codes import checked_missing
from bayessim.judgments.reading.factors import checked_factors
from bayessim.judgments.reading.layouts import Layout, Opened, Options, Reader
from bayessim.judgments.reading.participants import check_copies, name_participants
from bayessim.judgments.reading.selection import set_screens_aside, set_summaries_aside
from bayessim.tables.files import TableSource, open_sheet
from bayessim.tables.limits import PastLimit
from bayessim.tables.sheet import Sheet
from bayessim.tables.unclear import Unclear
from bayessim.wording import quote_some

type Sources = TableSource | Iterable[TableSource]


class OtherKind(Unclear):
    """A file of judgments that another reader takes."""


def read_publicly(kind: str, source: Any, **options: Any) -> Any:
    """What every public reader does. Only these warn of stimuli that nothing connects."""
    found = read_as(kind, source, **options)
    if found is not source:
        found.warn_if_disconnected()
    return found


def read_as(kind: str, source: Any, **options: Any) -> Any:
    if isinstance(source, KINDS[kind].data_class):
        return source
    given = {"kind": kind} | given_options(options)
    sheets = open_sheets(source, given.get("sheet"))
    try:
        return attempt(sheets, given)
    except Unclear as doubt:
        raise with_advice(doubt, sheets, given) from None


def with_advice(doubt: Unclear, sheets: Sequence[Sheet], options: Options) -> Unclear:
    """The doubt as a refusal, with the calls that would work."""
    return advised(doubt, sheets, options, partial(attempt, sheets)) if doubt.readings else doubt


def attempt(sheets: Sequence[Sheet], options: Options, several: bool = False) -> Observations:
    """`options` name the "kind". With `several`, even one sheet is one of a study's files."""
    reader: Reader = KINDS[options["kind"]].intake
    stated = _stated_layout(reader, options)
    tables = []
    for number, sheet in enumerate(sheets, start=1):
        opened = _opened(sheet, reader, options)
        layout = stated or _evident_layout(reader, opened)
        table = layout.read(opened)
        if "group" in options and not table.filled("group").any():
            raise InputError(
                f"{table.source} is read as {layout.words}, and no row of it then has a group, "
                "which group= asks for. Give a table with a row for each answer and its factors."
            )
        table.origin = [layout.words, *table.origin, *filter(None, [sheet.encoding])]
        if len(sheets) > 1 and sheet.path is None:
            table.source += f" {number}"
        headers.drop_row_numbers(table)
        set_summaries_aside(table)
        set_screens_aside(table, reader.shown, reader.answers)
        tables.append(table)
    headers.check_verdicts(tables, options.get("columns", {}))
    files = {i: sheet.path for i, sheet in enumerate(sheets) if sheet.path}
    check_copies(tables, files, (*reader.shown, *reader.answers))
    name_participants(tables, files, several or len(tables) > 1)
    found = reader.build(tables, options)
    for table in tables:
        for name in options.get("where", {}).keys() - table.confirmed:
            raise InputError(
                f"{table.source} has no column {name!r}, which where= names. Its columns are "
                f"{quote_some(table.headers, 30)}."
            )
    return replace(found, account=account_of(tables, found))


def given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that say something, in a form that can be used more than once."""
    given = {name: value for name, value in options.items() if value is not None}
    given = {name: value for name, value in given.items() if value is not False}
    examples = {"columns": {"target": "query"}, "where": {"phase": "test"}}
    for name in examples.keys() & given:
        if not isinstance(given[name], Mapping):
            raise InputError(
                f"{name} must be a dict such as {examples[name]}, not {given[name]!r}."
            )
    if "columns" in given:
        given["columns"] = {k: "ignore" if v is None else v for k, v in given["columns"].items()}
    if "group" in given:
        given["group"] = checked_factors(given["group"])
    if "missing" in given:
        given["missing"] = checked_missing(given["missing"])
    return {name: value for name, value in given.items() if type(value) is not dict or value}


def open_sheets(source: Any, sheet: str | None = None) -> list[Sheet]:
    if isinstance(source, str | os.PathLike | pd.DataFrame | Sheet) or _is_array(source):
        return [open_sheet(source, sheet)]
    if not isinstance(source, Iterable) or isinstance(source, Mapping) or hasattr(source, "read"):
        raise InputError(f"Expected a path or a DataFrame, not {type(source).__name__}.")
    sources, seen = list(source), set()
    if not sources:
        raise InputError("The list of files is empty. Check the folder and the pattern.")
    for one in (one for one in sources if isinstance(one, str | os.PathLike)):
        if (path := Path(one).expanduser().resolve()) in seen:
            raise InputError(f"{one} is listed twice, which would double its trials.")
        seen.add(path)
    return [open_sheet(one, sheet) for one in sources]


def _is_array(source: Any) -> bool:
    return isinstance(source, np.ndarray) and source.dtype.kind in "iuf"


def kind_of(sheet: Sheet, options: Options, among: Iterable[str] = KINDS) -> str | None:
    """The first kind that a source shows itself to be."""
    for name in among:
        reader: Reader = KINDS[name].intake
        try:
            with warnings.catch_warnings(action="ignore"):
                if reader.claims(_opened(sheet, reader, options)):
                    return name
        except PastLimit:
            raise
        except InputError:
            continue  # this kind cannot even make a table of it
    return None


def _opened(sheet: Sheet, reader: Reader, options: Options) -> Opened:
    return Opened(open_sheet(sheet, options.get("sheet")), reader.vocabulary, options)


def _stated_layout(reader: Reader, options: Options) -> Layout | None:
    by_name = {layout.name: layout for layout in reader.layouts}
    option = "layout" if "layout" in options else "format"
    name = "long" if options.get(option) == "table" else options.get(option)
    if name not in (None, *by_name):
        raise InputError(f"Unknown {option} {name!r}. Use one of {quote_some(by_name, 20)}.")
    return by_name.get(name or "")


def _evident_layout(reader: Reader, opened: Opened) -> Layout:
    kind = opened.options["kind"]
    try:
        claimed = reader.claims(opened)
    except PastLimit:
        raise
    except InputError:
        claimed = False
    others = (name for name in KINDS if name != kind)
    other = None if claimed else kind_of(opened.sheet, opened.options, others)
    if other not in (None, *reader.also_reads):
        raise other_kind(opened.sheet.source, str(other))
    for layout in reader.layouts:
        if layout.evident(opened):
            return layout
    lack, readings = reader.lacks(opened), list(reader.offers(opened))
    raise Unclear(lack, readings) if readings else InputError(lack)


def other_kind(source: str, kind: str) -> OtherKind:
    return OtherKind(
        f"{source} holds {KINDS[kind].words}. Read it with bs.read_{kind}(). If it holds "
        "something else, say so with columns= (--column) or layout= (--layout)."
    )
