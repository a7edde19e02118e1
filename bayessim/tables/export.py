"""Writing CSV that is safe to open in a spreadsheet."""

import os
import re
from typing import Any, TextIO

import pandas as pd

from bayessim.backend.disk import write_output

# Text that already has apostrophes before the sign gets one more, so that reading can undo it.
_FORMULA = re.compile(r"\s*'*[=+\-@]")


def write_table(
    frame: pd.DataFrame, target: str | os.PathLike[str] | TextIO, index: bool = False
) -> None:
    """Write UTF-8 CSV to a path or a text stream.

    Text that starts with = + - or @ gets a leading apostrophe, so that a spreadsheet does not
    run it as a formula. `read_trials` and `read_table` remove it again.
    """
    safe = frame.rename(columns=_protect, index=_protect if index else None)
    safe.index = safe.index.set_names([_protect(name) for name in safe.index.names])
    safe.columns = safe.columns.set_names([_protect(name) for name in safe.columns.names])
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            cells = [_protect(value) for value in frame.iloc[:, position].tolist()]
            safe.isetitem(position, pd.array(cells, dtype=object))
    if isinstance(target, str | os.PathLike):
        write_output(target, safe.to_csv(index=index, lineterminator="\n").encode())
    else:
        safe.to_csv(target, index=index, lineterminator="\n")


def _protect(value: Any) -> Any:
    return f"'{value.lstrip()}" if isinstance(value, str) and _FORMULA.match(value) else value


def unprotect(column: pd.Series) -> pd.Series:
    """Remove the apostrophes that `write_table` added."""
    if not column.str.startswith("'").any():
        return column
    return column.mask(column.str.match(r"'+[=+\-@]"), column.str.slice(1))
