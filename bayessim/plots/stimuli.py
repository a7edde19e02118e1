"""What the user knows about the stimuli (colours, names, images), joined to a fit by label."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from bayessim.attributes import KeyedTable, TableOfAttributes, rows_for
from bayessim.errors import InputError, warn
from bayessim.similarity.lookup import positions
from bayessim.tables.cells import as_text, cell_text, is_spreadsheet_error
from bayessim.wording import quote, quote_some

type PerStimulus = str | Mapping[Any, Any] | pd.Series
THUMBNAIL_PIXELS = 256  # of the longer side: over 400 dpi at the largest size drawn
MOST_LARGE_THUMBNAILS = 200  # more are drawn small, and half the pixels spare the memory


class StimulusTable:
    """A table with a `stimulus` column, or with the labels as its index or first column."""

    def __init__(self, source: TableOfAttributes | None, stimuli: Sequence[str]) -> None:
        self.stimuli = list(stimuli)
        self.folder, self.name, self.table = Path(), "The stimulus table", None
        self.attributes = pd.DataFrame()  # without the column of labels
        if source is not None:
            opened = KeyedTable.open(source, "stimulus", "the stimulus table", self.stimuli)
            self.table, self.attributes = opened.cells, opened.attributes
        if isinstance(source, str | os.PathLike):
            self.folder, self.name = Path(source).expanduser().parent, str(source)

    def values(self, wanted: PerStimulus, option: str) -> pd.Series:
        """One value a stimulus, in the fit's order, from a column's name or a mapping."""
        if isinstance(wanted, Mapping | pd.Series):
            given = wanted if isinstance(wanted, pd.Series) else pd.Series(dict(wanted))
            return _without_errors(rows_for(given, self.stimuli, option), option)
        if not isinstance(wanted, str):
            raise InputError(
                f"{option} is a {type(wanted).__name__}, which does not say what belongs to which "
                "stimulus. Name a column of `stimuli`, or give a dict by label."
            )
        if self.table is None:
            raise InputError(
                f"{option}={wanted!r} names a column, but there is no table. "
                "Give one with stimuli= (--stimuli)."
            )
        names = [str(name) for name in self.table.columns]
        folded = [name.casefold() for name in names]
        if wanted not in names and folded.count(wanted.casefold()) == 1:
            wanted = names[folded.index(wanted.casefold())]
        column = self.table.iloc[:, positions([wanted], names, "column")[0]]
        column = rows_for(column, self.stimuli, self.name)
        return _without_errors(column, f"{self.name}, column {wanted!r},")

    def names(self, labels: PerStimulus | bool | None) -> list[str]:
        """The names to show, which by default are the labels."""
        if labels is None or isinstance(labels, bool):
            return list(self.stimuli)
        return as_text(self.values(labels, "labels")).tolist()

    def images(self, wanted: PerStimulus | os.PathLike[str]) -> list[np.ndarray | None]:
        """Small copies, from a column or a mapping of files, or a folder of files named by label.

        A stimulus whose cell is empty has none.
        """
        side = THUMBNAIL_PIXELS // (1 if len(self.stimuli) <= MOST_LARGE_THUMBNAILS else 2)
        if isinstance(wanted, os.PathLike) or self._is_folder(wanted):
            folder = Path(wanted).expanduser()  # type: ignore[arg-type]
            if not folder.is_dir():
                raise InputError(f"There is no folder {folder}. Check its name.")
            known = Image.registered_extensions()
            files = [file for file in sorted(folder.iterdir()) if file.suffix.lower() in known]
            found = {file.stem: file for file in files} | {file.name: file for file in files}
            return [
                _thumbnail(x, side) for x in rows_for(pd.Series(found), self.stimuli, str(folder))
            ]
        base = self.folder if isinstance(wanted, str) else Path()
        names = [cell_text(value) for value in self.values(wanted, "images")]
        return [
            _thumbnail(base / Path(name).expanduser(), side) if name else None for name in names
        ]

    def _is_folder(self, wanted: PerStimulus) -> bool:
        if not isinstance(wanted, str):
            return False
        return self.table is None or (
            wanted not in self.table and Path(wanted).expanduser().is_dir()
        )


def _without_errors(values: pd.Series, source: str) -> pd.Series:
    """One #DIV/0! would turn a column of numbers into categories."""
    texts = [cell_text(value).strip() for value in values]
    errors = np.array([text == "#N/A" or is_spreadsheet_error(text) for text in texts])
    if not errors.any():
        return values
    warn(
        f"{source} has a spreadsheet error such as {quote(texts[errors.argmax()])} for "
        f"{quote_some(values.index[errors], 4)}, which was read as empty. Restore the value."
    )
    return values.mask(errors)


def _thumbnail(path: Path, side: int) -> np.ndarray:
    try:
        with Image.open(path) as image:
            image.thumbnail((side, side))
            return np.asarray(ImageOps.exif_transpose(image).convert("RGBA"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(
            f"The image {path} cannot be read ({getattr(error, 'strerror', None) or error}). "
            "Check its name, or save it as PNG or JPEG."
        ) from None
