"""Telling people apart where the participant column does not, and finding copies of their data."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from bayessim.errors import warn
from bayessim.tables.cells import decode, is_missing, map_distinct
from bayessim.tables.opening import unpacked_name
from bayessim.tables.table import Table
from bayessim.tables.unclear import Unclear

RECRUITMENT_IDS = ("prolific_pid", "prolific_id", "worker_id")
_COPIED_ROWS = 8

type Files = Mapping[int, Path]  # by their position among the tables


def name_participants(tables: Sequence[Table], files: Files, several: bool) -> None:
    """Where no column names them, each of several files, and each run in a file, is one person."""
    _split_reissued_slots(tables)
    stems = _labels_of(files, tables)
    for i, table in enumerate(tables):
        if "participant" in table.columns:
            continue
        if table.run is not None:
            names = [
                f"{stems.get(i, table.source)} run {k + 1}" for k in range(table.run.max() + 1)
            ]
            table.columns["participant"] = decode(table.run, names)
        elif i in files and several:
            table.columns["participant"] = decode(np.zeros(len(table), dtype=int), [stems[i]])


def _labels_of(files: Files, tables: Sequence[Table]) -> dict[int, str]:
    """A folder's name may be a person's, so files of one name get a mark made from their rows.

    Unlike a number, it stays the same whichever other files are read, and in any order.
    """
    stems = {i: unpacked_name(path).stem for i, path in files.items()}
    counts, labels = Counter(stems.values()), dict[int, str]()
    for i, stem in stems.items():
        if counts[stem] > 1:
            rows = _row_hashes(tables[i], list(tables[i].columns)).tobytes()
            stem = f"{stem}-{hashlib.sha256(rows).hexdigest()[:6]}"
        labels[i] = f"{stem}-{i + 1}" if stem in labels.values() else stem
    return labels


def _split_reissued_slots(tables: Sequence[Table]) -> None:
    """When a worker gives up, their place in a batch goes to another, under the same label."""
    workers = {}
    for i, table in enumerate(tables):
        if "participant" in table.columns and (header := table.find(*RECRUITMENT_IDS)):
            known = table.filled("participant") & ~map_distinct(table[header], is_missing, bool)
            workers[i] = pd.DataFrame({"slot": table["participant"], "id": table[header]})[known]
    if not workers:
        return
    slots = pd.concat(workers.values()).drop_duplicates()["slot"]
    for i, pairs in workers.items():
        shared = pairs[pairs["slot"].isin(slots[slots.duplicated()])]
        column = tables[i]["participant"].copy()
        column[shared.index] = shared["slot"] + " (" + shared["id"] + ")"
        tables[i].columns["participant"] = column


def check_copies(tables: Sequence[Table], files: Files, judged: Sequence[str]) -> None:
    """Counting a trial twice would make the posterior too narrow."""
    _check_timed_copies([tables[i] for i in files], judged)
    seen: dict[bytes, int] = {}
    for i in files if len(files) > 1 else ():
        if not len(tables[i]):
            continue
        first = seen.setdefault(_row_hashes(tables[i], list(tables[i].columns)).tobytes(), i)
        if first == i:
            continue
        # Without times, two people can give the same answers to one short list.
        short, long = sorted((unpacked_name(files[k]).stem for k in (first, i)), key=len)
        named_as_copy = re.fullmatch(
            rf"(Copy of )?{re.escape(short)}( ?\(\d+\)|.*[Cc]opy.*)?", long
        )
        message = (
            f"{files[first]} and {files[i]} hold the same rows, as copies of one file do. Leave "
            "one out. If two people did answer alike, give each file a participant column."
        )
        if named_as_copy or len(tables[i]) >= 50:
            raise Unclear(message)
        warn(message)


def _check_timed_copies(tables: list[Table], judged: Sequence[str]) -> None:
    """Nobody repeats several trials in a row with the same answers and response times."""
    stretches = []
    for number, table in enumerate(tables):
        if len(table) >= _COPIED_ROWS and "rt_ms" in table.columns:
            times = pd.factorize(table["rt_ms"])[0]
            varied = sliding_window_view(times[1:] != times[:-1], _COPIED_ROWS - 1).all(axis=1)
            rows = _row_hashes(table, [*judged, "participant", "rt_ms"])
            sums = sliding_window_view(rows, _COPIED_ROWS).sum(axis=1)
            stretches.append(pd.DataFrame({"sum": sums, "table": number})[varied])
    if not stretches:
        return
    found = pd.concat(stretches).rename_axis("row").reset_index()
    repeats = found[found["sum"].duplicated(keep=False)]
    across = repeats[repeats.groupby("sum")["table"].transform("nunique") > 1]
    for copies in (across.drop_duplicates(["sum", "table"]), repeats):
        if len(copies):
            pair = copies[copies["sum"] == copies["sum"].iat[0]][:2]
            a, b = (tables[t].where(row) for t, row in zip(pair["table"], pair["row"], strict=True))
            message = f"From {a} and from {b}, the same trials follow with the same response times"
            if len(across):
                raise Unclear(f"{message}, so these are copies. Leave one file out.")
            warn(f"{message}. Both were kept. If they were saved twice, remove one copy.")


def _row_hashes(table: Table, names: list[str]) -> np.ndarray:
    cells = pd.DataFrame({name: table[name] for name in sorted(table.columns.keys() & names)})
    return pd.util.hash_pandas_object(cells.astype("category"), index=False).to_numpy()
