"""Giving a table's columns their standard names."""

from collections.abc import Mapping, Sequence
from itertools import islice

from bayessim.errors import InputError
from bayessim.judgments.columns import Vocabulary
from bayessim.tables.cells import header_key
from bayessim.tables.raw_rows import UNNAMED_FIRST
from bayessim.tables.table import Table
from bayessim.wording import quote, quote_some

# What columns= can say of a column, besides giving it one of our names.
VERDICTS = ("ignore", "answers")


def apply_verdicts(table: Table, mapping: Mapping[str, str]) -> None:
    for name, verdict in mapping.items():
        header = name if name in table.columns else table.find(str(name))
        if header and verdict in VERDICTS:
            table.confirmed |= {name, header}
            table.ignore([header] if verdict == "ignore" else [])


def check_verdicts(tables: Sequence[Table], mapping: Mapping[str, str]) -> None:
    """One of several files is enough to have such a column."""
    for name, verdict in mapping.items():
        if verdict in VERDICTS and not any(name in table.confirmed for table in tables):
            raise _no_column(tables[0], name)


def _no_column(table: Table, name: str) -> InputError:
    return InputError(
        f"{table.source} has no column {name!r}, which columns= names. "
        f"Its columns are {quote_some(table.headers, 30)}."
    )


def apply_mapping(table: Table, mapping: Mapping[str, str], vocabulary: Vocabulary) -> None:
    """Rename a lab's own columns. The mapping may run in either direction."""
    mapping = {old: new for old, new in mapping.items() if new not in VERDICTS}
    readings = [list(mapping.items()), [(new, old) for old, new in mapping.items()]]
    readings = [pairs for pairs in readings if all(new in vocabulary.targets for _, new in pairs)]
    if not readings:
        raise InputError(
            f"columns={dict(mapping)} must map your names to these: "
            f"{vocabulary.listing}; or to 'ignore'."
        )

    def header(name: str) -> str | None:
        return name if name in table.columns else table.find(str(name))

    pairs = min(readings, key=lambda pairs: sum(header(old) is None for old, _ in pairs))
    mapped = {}
    for old, new in pairs:
        if (found := header(old)) is None:
            raise _no_column(table, old)
        if new in mapped:
            raise InputError(f"columns= maps two columns to {new!r}. Keep one.")
        mapped[new] = found
    renamed = {new: table.columns[old] for new, old in mapped.items()}
    for name, column in table.columns.items():
        if name not in mapped.values():
            displaced = vocabulary.by_key.get(header_key(name), header_key(name)) in mapped
            renamed[f"original {name}" if displaced else name] = column
            table.own_names |= {f"original {name}": name} if displaced else {}
    table.columns = renamed
    table.own_names |= mapped


def drop_row_numbers(table: Table) -> None:
    """pandas and R write them as a first column without a name."""
    if UNNAMED_FIRST in table.columns and table[UNNAMED_FIRST].str.isdecimal().all():
        del table.columns[UNNAMED_FIRST]
        table.keep(table.filled(*table.columns))


def standardise(table: Table, vocabulary: Vocabulary) -> None:
    """Match headers whatever their case and spacing."""
    headers: dict[str, str] = {}
    for header in table.columns:
        name = vocabulary.by_key.get(header_key(header), header)
        if name in headers:
            raise InputError(
                f"{table.source}: the columns {quote(headers[name])} and {quote(header)} both "
                f"mean {name}. Rename or remove one."
            )
        headers[name] = header
    table.columns = {name: table.columns[header] for name, header in headers.items()}
    table.own_names = headers | table.own_names
    if "participant" in table.columns and table.empty("participant").all():
        del table.columns["participant"], table.own_names["participant"]
    by_key = {header_key(header): header for header in table.columns}
    for name, others in vocabulary.stand_ins.items():
        found = (by_key[key] for key in map(header_key, others) if key in by_key)
        free = (h for h in found if h not in table.confirmed and not table.empty(h).all())
        table.rename(name, *islice(free, 0 if name in table.columns else 1))


def lacking(table: Table, names: Sequence[str], kind: str, needs: str) -> str:
    """Words for a table without some of these columns. `needs` tells the kind's layouts."""
    missing = [name for name in names if name not in table.columns]
    own = [table.own_name(name) for name in table.columns]
    return (
        f"{table.source} has no column {quote_some(missing)}. Its columns are "
        f"{quote_some(own, 30) or 'none'}. {needs} Rename yours, or map them with "
        f"read_{kind}(…, columns={{'your name': {(missing or names)[0]!r}}}) (--column)."
    )


def require(table: Table, names: Sequence[str], kind: str, needs: str) -> None:
    if not table.columns.keys() >= set(names):
        raise InputError(lacking(table, names, kind, needs))
