"""Writing a batch for a spreadsheet or for jsPsych."""

import json
import os
import warnings
from pathlib import Path
from typing import TextIO

import pandas as pd

from bayessim.backend.disk import write_output
from bayessim.design.request import one_of
from bayessim.errors import InputError
from bayessim.tables.unclear import Unclear
from bayessim.trials import read_trials, write_table

FORMATS = ("csv", "json")

Target = str | os.PathLike[str] | TextIO


def write_batch(batch: pd.DataFrame, target: Target, format: str | None = None) -> None:
    """Write a table of displays to a path or a text stream, but never over answered trials.

    `format` is "csv", or "json" for a list with an object for each trial, as a jsPsych timeline
    takes them. By default the file's ending decides, and a stream gets CSV.
    """
    if not isinstance(batch, pd.DataFrame):
        raise InputError(f"batch is a {type(batch).__name__}. Give a table from design_trials.")
    if checked_format(target, format) == "csv":
        write_table(batch, target)
        return
    records = json.loads(batch.to_json(orient="records"))
    # With < escaped, a label cannot end the script element that the text is pasted into.
    lines = ",\n".join(json.dumps(record).replace("<", r"\u003c") for record in records)
    text = f"[\n{lines}\n]\n"
    if isinstance(target, str | os.PathLike):
        write_output(target, text.encode())
    else:
        target.write(text)


def checked_format(target: Target, format: str | None) -> str:
    """The format to write, if the target may be written."""
    if not isinstance(target, str | os.PathLike):
        return one_of("format", format or "csv", FORMATS)
    path = Path(target).expanduser()
    ending = path.suffix.lower().lstrip(".")
    if format is None and ending not in FORMATS:
        raise InputError(f"{path} ends in neither .csv nor .json. Use one, or name the format.")
    if path.is_file() and _holds_answers(path):
        raise InputError(f"{path} holds answered trials. Write the new batch to another file.")
    return one_of("format", format or ending, FORMATS)


def _holds_answers(path: Path) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(read_trials(path, skip_bad_rows=True))
    except InputError as error:
        return isinstance(error, Unclear)
