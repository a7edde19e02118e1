"""The triplet responses that NEXT exports."""

from bayessim.errors import InputError
from bayessim.tables.table import Table
from bayessim.wording import quote_some

_ROLES = {"Center": "query", "Left": "ref1", "Right": "ref2", "Answer": "choice1"}


def recognise(table: Table) -> bool:
    return "query" not in table.columns and all(map(table.find, _ROLES))


def convert(table: Table) -> None:
    """The time is left alone, since some exports have milliseconds under a header of seconds."""
    if not recognise(table):
        raise InputError(
            f"{table.source} is not a NEXT export, which has the columns {quote_some(_ROLES)} "
            "and no 'query'. Leave format out."
        )
    for role, name in _ROLES.items():
        table.rename(name, role)
