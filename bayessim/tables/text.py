"""Text files: rows with any separator, and JSON."""

import csv
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from bayessim.errors import InputError
from bayessim.tables import raw_rows
from bayessim.tables.cells import cell_text, is_number
from bayessim.tables.grid import SPARE_ROWS, Grid, rows_if_square
from bayessim.tables.opening import lines_of, read_text, unpacked_name
from bayessim.tables.sheet import RowSheet, Sheet
from bayessim.tables.table import Table

_PREVIEW_LINES = 1000
_PRINTED_ROWS = 5000  # a console wraps wide rows into blocks
_NOT_SPACE = re.compile(r"\S")
_LONGEST_CELL = 2**30  # a cell can hold a whole image
_ENCODINGS = {"cp1252": "Windows text (cp1252)", "utf_16": "UTF-16 text"}


def text_sheet(path: Path, kind: str) -> Sheet:
    text, encoding = read_text(path, kind)
    opening = text[:10_000].lstrip()
    is_json = opening[:1] in (b"[", b"{") and opening[1:].lstrip()[:1] in (b"[", b"{", b'"')
    if is_json or unpacked_name(path).suffix.lower() in (".json", ".jsonl"):
        sheet: Sheet = JsonSheet(path, text.decode())
    else:
        sheet = TextSheet(path, text)
    sheet.encoding = _ENCODINGS.get(encoding)
    return sheet


class TextSheet(RowSheet):
    def __init__(self, path: Path, text: bytes) -> None:
        super().__init__(str(path), "text", path)
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        self._text = text
        self._start = list(islice(self.lines(), _PREVIEW_LINES))

    def lines(self) -> Iterator[str]:
        return lines_of(self._text)

    def table(self, known: Collection[str]) -> Table:
        def plausibility(separator: str) -> tuple[int, int, int]:
            rows = csv.reader(self._start, delimiter=separator, skipinitialspace=True)
            preview = list(islice(enumerate(filter(None, rows)), raw_rows.PREVIEW_ROWS))
            return raw_rows.find_header(preview, known)[1]

        # Ties go to the rarer mark, since decimal commas also split rows evenly.
        separator = max("\t;,|", key=plausibility)
        rows = partial(_csv_rows, self.lines, separator, self.source)
        return self._table(
            separator, rows, self.source, "line", known, partial(self._at_once, separator)
        )

    def _at_once(self, separator: str, header: raw_rows.Row) -> list[pa.ChunkedArray] | None:
        """Arrow is many times faster, where each line is one row and no quote hides a separator."""
        line, cells = header
        if not line < len(self._start) == _PREVIEW_LINES or re.search("[\r\n]", "".join(cells)):
            return None
        names = list(map(str, range(len(cells))))
        try:
            columns = arrow_csv.read_csv(
                pa.py_buffer(self._text)[len("".join(self._start[:line]).encode()) :],
                arrow_csv.ReadOptions(column_names=names, use_threads=False),
                arrow_csv.ParseOptions(
                    delimiter=separator, quote_char=False, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            ).columns
        except pa.ArrowInvalid:
            return None
        for place, column in enumerate(columns) if b'"' in self._text else ():
            if not compute.all(compute.match_substring_regex(column, '^([^"]*|"[^"]*")$')).as_py():
                return None
            columns[place] = compute.utf8_trim(column, '"')
        return columns

    def grid(self, known: Collection[str]) -> Grid:
        return self._grid

    @cached_property
    def _grid(self) -> Grid:
        def numbers(separator: str) -> int:
            cells = (cell for line in self._start[:20] for cell in line.split(separator)[:20])
            return sum(is_number(cell.strip('"\r\n')) for cell in cells)

        separator = max("\t;,| ", key=numbers)
        spaced, lines = separator == " ", self.lines()
        lines = (line.replace("\t", " ").strip() for line in lines) if spaced else lines
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        spare = _PRINTED_ROWS if spaced else SPARE_ROWS
        try:
            rows = rows_if_square(((reader.line_num, row) for row in reader), self.source, spare)
        except csv.Error:  # reading it as a table will say where
            rows = []
        return Grid(rows, self.source, "line", spaced)


def _csv_rows(
    lines: Callable[[], Iterable[str]], separator: str, path: str
) -> Iterator[raw_rows.Row]:
    # Without `strict`, a stray quote would swallow the following rows in silence.
    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quoted cell does not end properly ({error}). Close the "
            "quote just before the separator, and double any quote inside the cell."
        ) from None


class JsonSheet(Sheet):
    def __init__(self, path: Path, text: str) -> None:
        super().__init__(str(path), "json", path)
        decoder, end = json.JSONDecoder(), 0
        try:
            # Servers often append one document after another to the same file.
            while start := _NOT_SPACE.search(text, end):
                document, end = decoder.raw_decode(text, start.start())
                self.documents.append(document)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Export it again."
            ) from None

    def table(self, known: Collection[str]) -> Table:
        return self._whole.copy()

    @cached_property
    def _whole(self) -> Table:
        records = [record for document in self.documents for record in _records(document)]
        if not all(isinstance(record, dict) for record in records):
            raise InputError(f"{self.source} must hold a JSON list with one object for each row.")
        return table_from_records(records, self.source)


def table_from_records(records: list[dict[str, Any]], source: str) -> Table:
    frame = pd.DataFrame(records, dtype=object)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    table = raw_rows.table_from_frame(frame, source, "record")
    table.records = frame
    return table


def _records(document: Any) -> list[Any]:
    if isinstance(document, dict) and isinstance(document.get("trials"), list):
        shared = {key: _once(value) for key, value in document.items() if key != "trials"}
        return [shared | r if isinstance(r, dict) else r for r in document["trials"]]
    if not isinstance(document, list):
        return [document]
    return [record for part in document for record in (part if isinstance(part, list) else [part])]


def _once(value: Any) -> Any:
    """A list or object that every record shares is turned into text only once."""
    return cell_text(value) if isinstance(value, list | dict) else value
