"""What there is to know about a tool whose files hold more than the answers."""

from collections.abc import Callable
from dataclasses import dataclass

from bayessim.tables.table import Table


def _nothing(table: Table) -> None:
    pass


@dataclass(frozen=True)
class Export:
    name: str
    recognise: Callable[[Table], bool]  # by columns that only this tool writes
    tidy: Callable[[Table], None] = _nothing  # before columns= applies, under the tool's headers
    name_columns: Callable[[Table], None] = _nothing  # afterwards, for what the user left open
