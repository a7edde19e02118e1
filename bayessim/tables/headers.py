"""Giving a table's columns their standard names, and checking that none is missing."""

from collections.abc import Mapping

from bayessim.errors import InputError
from bayessim.tables import columns
from bayessim.tables.columns import Vocabulary, header_key
from bayessim.tables.raw_rows import UNNAMED_FIRST
from bayessim.tables.table import Table
from bayessim.wording import quote, quote_some


def apply_mapping(table: Table, mapping: Mapping[str, str], vocabulary: Vocabulary) -> None:
    """Rename a lab's own columns. The mapping may run in either direction."""
    readings = [list(mapping.items()), [(new, old) for old, new in mapping.items()]]
    readings = [pairs for pairs in readings if all(new in vocabulary.targets for _, new in pairs)]
    if not readings:
        raise InputError(
            f"columns={dict(mapping)} must map your names to these: {vocabulary.listing}."
        )

    def header(name: str) -> str | None:
        return name if name in table.columns else table.find(str(name))

    pairs = min(readings, key=lambda pairs: sum(header(old) is None for old, _ in pairs))
    mapped = {}
    for old, new in pairs:
        if (found := header(old)) is None:
            raise InputError(
                f"{table.source} has no column {old!r}, which columns= names. "
                f"Its columns are {quote_some(table.columns, 30)}."
            )
        if new in mapped:
            raise InputError(f"columns= maps two columns to {new!r}. Keep one.")
        mapped[new] = found
    renamed = {new: table.columns[old] for new, old in mapped.items()}
    for name, column in table.columns.items():
        if name not in mapped.values():
            displaced = vocabulary.by_key.get(header_key(name), header_key(name)) in mapped
            renamed[f"original {name}" if displaced else name] = column
    table.columns = renamed
    table.own_names |= mapped


def drop_row_numbers(table: Table) -> None:
    """pandas and R write them as a first column without a name."""
    if UNNAMED_FIRST in table.columns and table[UNNAMED_FIRST].str.isdecimal().all():
        del table.columns[UNNAMED_FIRST]
        table.keep(table.filled(*table.columns))


def standardise(table: Table, vocabulary: Vocabulary) -> None:
    """Match headers whatever their case and spacing."""
    taken = {table.find(*v): k for k, v in vocabulary.stand_ins.items() if not table.find(k)}
    headers: dict[str, str] = {}
    for header in table.columns:
        name = taken.get(header) or vocabulary.by_key.get(header_key(header), header)
        if name in headers:
            raise InputError(
                f"{table.source}: the columns {quote(headers[name])} and {quote(header)} both "
                f"mean {name}. Rename or remove one."
            )
        headers[name] = header
    table.columns = {name: table.columns[header] for name, header in headers.items()}
    table.own_names = headers | table.own_names


def check_columns(table: Table, answered: bool) -> None:
    present = table.columns
    for header in present:
        if columns.is_out_of_range(header) and table.filled(header).any():
            raise InputError(
                f"{table.source} has a column {quote(header)}, but references and choices run "
                "from 1 to 8, and items from 1 to 3. Renumber or rename it."
            )
    needed: list[str] = []
    if "query" in present or "ref1" in present or not present.keys() & columns.ITEMS:
        needed += ["query", "ref1", "ref2"]
    if not needed or table.filled(*columns.ITEMS).any():
        needed += [*columns.ITEMS, "odd"] if answered else columns.ITEMS
    if answered and present.keys() & columns.CHOICES:
        needed.append("choice1")
    if missing := [name for name in needed if name not in present]:
        own = [table.own_names.get(name, name) for name in present]
        raise InputError(
            f"{table.source} has no column {quote_some(missing)}. Its columns are "
            f"{quote_some(own, 30) or 'none'}. A trial table needs query, ref1 and ref2, or "
            "item1, item2, item3 and odd. Rename yours, or map them with "
            f"{'read_trials' if answered else 'read_displays'}"
            f"(…, columns={{'your name': {missing[0]!r}}}) (--column)."
            + (" Other kinds of judgment have readers of their own (--kind)." if answered else "")
        )
