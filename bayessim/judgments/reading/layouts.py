"""What a kind of judgment tells the intake: its columns, its layouts, and how to build it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bayessim.errors import InputError
from bayessim.judgments.base.observations import Observations
from bayessim.judgments.columns import Vocabulary
from bayessim.judgments.formats import EXPORTS
from bayessim.judgments.reading import headers
from bayessim.judgments.reading.factors import cross_factors
from bayessim.judgments.reading.selection import select_rows
from bayessim.tables.cells import header_key
from bayessim.tables.grid import Grid
from bayessim.tables.sheet import Sheet
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading

type Options = Mapping[str, Any]  # those of a reader's keywords that were given


class Opened:
    """One source, as one kind of judgment sees it."""

    def __init__(self, sheet: Sheet, vocabulary: Vocabulary, options: Options) -> None:
        self.sheet, self.vocabulary, self.options = sheet, vocabulary, options
        self.mapping: Mapping[str, str] = options.get("columns", {})
        own = {header_key(str(name)) for pair in self.mapping.items() for name in pair}
        self._known = vocabulary.known | own - set(headers.VERDICTS)
        self._found: dict[Any, Any] = {}

    @cached_property
    def table(self) -> Table:
        return self.named(self.sheet.table(self._known))

    def named(self, table: Table) -> Table:
        """With our names for its columns, and without what a tool adds to the answers."""
        headers.apply_verdicts(table, self.mapping)
        exports = [export for export in EXPORTS if export.recognise(table)]
        for export in exports:
            table.origin.append(export.name)
            export.tidy(table)
        headers.apply_mapping(table, self.mapping, self.vocabulary)
        headers.standardise(table, self.vocabulary)
        for export in exports:
            export.name_columns(table)
        select_rows(table, self.options.get("where", {}))
        if "group" in self.options:
            cross_factors(table, self.options["group"])
        if not len(table):
            raise InputError(f"{table.source} is empty. It needs a header and rows of answers.")
        return table

    @cached_property
    def grid(self) -> Grid:
        return self.sheet.grid(self._known)

    def once[T](self, find: Callable[[Opened], T]) -> T:
        """What is costly to find serves as the evidence, and then for the reading."""
        if find not in self._found:
            self._found[find] = find(self)
        return self._found[find]


def never(opened: Opened) -> bool:
    return False


@dataclass(frozen=True)
class Layout:
    """One way in which files hold a kind of judgment."""

    name: str  # for layout=
    words: str  # for the summary
    evident: Callable[[Opened], bool]  # positive evidence; that nothing else fits is none
    read: Callable[[Opened], Table]  # gives the kind's long table


@dataclass(frozen=True)
class Reader:
    vocabulary: Vocabulary
    layouts: tuple[Layout, ...]  # the first that is evident is taken
    claims: Callable[[Opened], bool]  # whether a source shows itself to be of this kind
    lacks: Callable[[Opened], str]  # why no layout is evident
    offers: Callable[[Opened], Iterable[Reading]]  # what might be meant, then
    shown: tuple[str, ...]  # the long table's columns of stimuli
    answers: tuple[str, ...]  # and of answers
    build: Callable[[list[Table], Options], Observations]
    also_reads: tuple[str, ...] = ()  # other kinds, whose files it takes too
