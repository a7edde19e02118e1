"""From what each table gave to one whole, unless some rows cannot be used."""

from collections.abc import Sequence

from bayessim.errors import InputError, warn
from bayessim.judgments.base.mending import refuse_float_spellings
from bayessim.judgments.base.observations import Labels, Observations
from bayessim.tables.labels import check_spelling
from bayessim.tables.table import Table, list_problems
from bayessim.wording import counted


def names_of(tables: Sequence[Table]) -> str:
    more = f" and {counted(len(tables) - 1, 'more table')}" if len(tables) > 1 else ""
    return tables[0].source + more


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
    refuse_float_spellings(tables, sorted({label for part in parts for label in part.stimuli}))
    named = {bool(p.groups): t.source for p, t in zip(parts, tables, strict=True) if len(p)}
    if len(named) > 1:
        raise InputError(
            f"{named[True]} names groups and {named[False]} does not. Give all a group, or none."
        )
    whole = kind.concat(parts) if len(parts) > 1 else parts[0]
    for name in Labels._fields:
        # Joining has already checked the labels that no single part holds together.
        if any(len(getattr(part, name)) == len(getattr(whole, name)) for part in parts):
            check_spelling(getattr(whole, name), name)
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
