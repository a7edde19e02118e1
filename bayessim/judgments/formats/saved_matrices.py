"""Matrices as MATLAB and the Python rsatoolbox save them."""

from pathlib import Path

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.tables import limits
from bayessim.tables.cells import cell_text
from bayessim.tables.opening import reading
from bayessim.tables.raw_rows import table_from_frame
from bayessim.tables.table import Table
from bayessim.wording import quote_some


def matlab_square(path: Path) -> pd.DataFrame:
    """A file's only square of numbers, labelled by its only list of as many names."""
    from scipy.io import matlab

    with reading(path, "a MATLAB file", ValueError, NotImplementedError, matlab.MatReadError):
        held = matlab.whosmat(path)
        shapes = {name: shape for name, shape, kind in held if kind not in ("cell", "char")}
        squares = [name for name, shape in shapes.items() if shape == (shape[0],) * 2 > (2, 2)]
        if len(squares) != 1:
            raise InputError(
                f"{path} holds the variables {quote_some(name for name, *_ in held)}, and not one "
                "square of numbers. In MATLAB, save the one that you need with writematrix."
            )
        size = shapes[squares[0]][0]
        limits.check_cell_count(size**2, str(path))
        lists = [name for name, shape, _ in held if name not in shapes and max(shape) == size]
        saved = matlab.loadmat(path, variable_names=[*squares, *lists], squeeze_me=True)
    labels = [str(x).strip() for x in saved[lists[0]]] if len(lists) == 1 else None
    return pd.DataFrame(saved[squares[0]], labels, labels)


def holds_rdms(path: Path) -> bool:
    import h5py

    with reading(path, "HDF5"), h5py.File(path, "r") as file:
        return isinstance(file.get("dissimilarities"), h5py.Dataset)


def read_rdms(path: Path) -> Table:
    """Each of several is taken as one participant's."""
    import h5py

    with reading(path, "HDF5"), h5py.File(path, "r") as file:
        limits.check_cell_count(file["dissimilarities"].size, str(path))
        vectors = np.atleast_2d(file["dissimilarities"][()])
        size = round((1 + (1 + 8 * vectors.shape[-1]) ** 0.5) / 2)
        lists = [
            [cell_text(label) for label in data[()]]
            for name, data in file.get("pattern_descriptors", {}).items()
            if name != "index" and getattr(data, "shape", None) == (size,)
        ]
    lists = [labels for labels in lists if len(set(labels)) == size]
    if vectors.ndim > 2 or size * (size - 1) != 2 * vectors.shape[1] or len(lists) > 1:
        raise InputError(
            f"{path} holds RDMs, but not one value for each pair under one list of labels. Save "
            "each matrix as CSV, with its labels."
        )
    labels = np.array(lists[0] if lists else range(size))
    first, second = (np.tile(labels[side], len(vectors)) for side in np.triu_indices(size, 1))
    frame = pd.DataFrame({"item1": first, "item2": second, "mean_dissimilarity": vectors.ravel()})
    if len(vectors) > 1:
        frame["participant"] = [f"rdm {i + 1}" for i in frame.index // vectors.shape[1]]
    table = table_from_frame(frame.dropna(), str(path), "pair")
    table.from_matrix = True
    return table
