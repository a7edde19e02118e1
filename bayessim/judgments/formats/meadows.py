"""Meadows' multiple arrangements: the boards in its JSON, and the distances in its .mat files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.tables import limits
from bayessim.tables.opening import reading
from bayessim.tables.raw_rows import table_from_frame
from bayessim.tables.table import Table

# Meadows_myExp_v_v1_cuddly-bunny_3_tree.json is one person's third task.
_NICKNAME = re.compile(r"_v\d+_([a-z]+-[a-z]+)(?:_\d+)?_(?:tree|1D|2D)")


def placements(document: Any, path: Path) -> list[dict[str, Any]]:
    """A record for each item on each board; none if the document is not Meadows'."""
    tasks = list(_tasks(document, _nickname(path)))
    records = []
    boards: dict[str | None, int] = {}
    try:
        for person, task in tasks:
            names = {stimulus["id"]: stimulus["name"] for stimulus in task["stimuli"]}
            for trial in task["trials"]:
                boards[person] = boards.get(person, 0) + 1
                shared: dict[str, Any] = {"participant": person} if person else {}
                shared |= {"board": boards[person], "task": task.get("task", {}).get("name")}
                records += [
                    shared | {"item": names[place["id"]], "x": place["x"], "y": place["y"]}
                    for place in trial["positions"]
                ]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} looks like Meadows' arrangements, but is incomplete ({error!r}). "
            "Download it again."
        ) from None
    return records


def _tasks(node: Any, person: str | None, depth: int = 0) -> Iterator[tuple[str | None, Any]]:
    """A file holds one task, one person's list of tasks, or either of those under each nickname."""
    if not isinstance(node, dict) or depth > 2:
        return
    trials = node.get("trials")
    if isinstance(trials, list):
        if "stimuli" in node and any(isinstance(t, dict) and "positions" in t for t in trials):
            yield person, node
    elif isinstance(node.get("tasks"), list):
        for task in node["tasks"]:
            yield from _tasks(task, person, depth + 1)
    elif depth == 0:
        for nickname, own in node.items():
            yield from _tasks(own, nickname, 1)


def holds_distances(path: Path) -> bool:
    from scipy.io import matlab

    with reading(path, "a MATLAB file", ValueError, NotImplementedError, matlab.MatReadError):
        return any(name.startswith("rdmutv") for name, *_ in matlab.whosmat(path))


def read_distances(path: Path) -> Table:
    from scipy.io import matlab

    with reading(path, "a MATLAB file", ValueError, NotImplementedError, matlab.MatReadError):
        shapes = {name: shape for name, shape, _ in matlab.whosmat(path)}
        vectors = [name for name in shapes if name.startswith("rdmutv")]
        limits.check_cell_count(sum(int(np.prod(shapes[name])) for name in vectors), str(path))
        lists = [name.replace("rdmutv", "stimuli", 1) for name in vectors]
        if not vectors or not shapes.keys() >= set(lists):
            raise InputError(
                f"{path} is a MATLAB file without Meadows' variables rdmutv and stimuli. Save "
                "its table or matrix as CSV."
            )
        saved = matlab.loadmat(path, variable_names=[*vectors, *lists], squeeze_me=True)
    parts = []
    for vector, names in zip(vectors, lists, strict=True):
        stimuli = np.atleast_1d(saved[names])
        if saved[vector].shape != (len(stimuli) * (len(stimuli) - 1) // 2,):
            raise InputError(
                f"{path}: {vector} has shape {saved[vector].shape}, not one distance for each "
                f"pair of {len(stimuli)} stimuli. Download one task at a time, as a 1D file."
            )
        first, second = np.triu_indices(len(stimuli), 1)
        part = {"item1": stimuli[first], "item2": stimuli[second]}
        part["mean_dissimilarity"] = saved[vector]
        if person := vector.removeprefix("rdmutv")[1:].replace("_", "-") or _nickname(path):
            part["participant"] = person
        parts.append(pd.DataFrame(part).dropna())
    table = table_from_frame(pd.concat(parts, ignore_index=True), str(path), "pair")
    table.from_matrix = True
    return table


def _nickname(path: Path) -> str | None:
    found = _NICKNAME.search(path.name)
    return found[1] if found else None
