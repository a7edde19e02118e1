"""One tree from many, and how well the many bear out each of its branches.

A tree is a SciPy linkage. Its nodes are the stimuli, and then a branch for each row.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

METHOD = "average"
OVERLAP_VALUES = 200_000_000  # comparisons of two branches, over all the draws that are used


def branches(linkage: np.ndarray) -> list[int]:
    """Each branch's stimuli, as the bits of a number."""
    nodes = [1 << i for i in range(len(linkage) + 1)]
    for left, right in linkage[:, :2].astype(int).tolist():
        nodes.append(nodes[left] | nodes[right])
    return nodes[len(linkage) + 1 :]


def membership(linkage: np.ndarray) -> np.ndarray:
    """(branch, stimulus), as truth values."""
    return _summed(linkage, np.eye(len(linkage) + 1, dtype=bool))


def consensus(trees: Sequence[np.ndarray], distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tree with every branch that most of `trees` have; and each branch's share of them.

    Two such branches occur together in some tree, so they cannot conflict. Average linkage of the
    mean `distances` settles the rest, and gives the heights.
    """
    votes = Counter(branch for tree in trees for branch in branches(tree))
    square = squareform(distances)
    # Pairs that a branch of the majority parts are pushed so far apart that it forms first.
    majority = [branch for branch, count in votes.items() if 2 * count > len(trees)]
    inside = np.array([_unpacked(branch, len(square)) for branch in majority], dtype=np.float32)
    shared = (inside.T @ inside).astype(float)
    parted = (shared.max() - shared) * (2 * distances.max() + 1)
    linkage = hierarchy.linkage(squareform(square + parted, checks=False), METHOD)
    linkage = _by_height(linkage, square)
    return linkage, np.array([votes[branch] for branch in branches(linkage)]) / len(trees)


def overlaps(linkage: np.ndarray, trees: Sequence[np.ndarray]) -> np.ndarray:
    """Each branch's mean Jaccard index with the most similar branch of each of `trees`."""
    used = trees[:: max(1, len(trees) * len(linkage) ** 2 // OVERLAP_VALUES)]
    inside = np.ascontiguousarray(membership(linkage).T, dtype=np.float32)
    sizes, total = linkage[:, 3].astype(np.float32), np.zeros(len(linkage))
    for tree in used:
        common = _summed(tree, inside)
        either = tree[:, 3:].astype(np.float32) + sizes - common
        total += np.divide(common, either, out=either).max(axis=0)
    return total / len(used)


def along(linkage: np.ndarray, values: np.ndarray, pairs: slice) -> np.ndarray:
    """What a tree makes of the values of these pairs: the mean of those that meet in a branch."""
    numbered = linkage.copy()
    numbered[:, 2] = np.arange(len(linkage))
    branch = hierarchy.cophenet(numbered)[pairs].astype(int)
    return np.bincount(branch, values)[branch] / np.bincount(branch)[branch]


def correlation(values: np.ndarray, fitted: np.ndarray) -> float:
    spread = values.std() * fitted.std()
    return float((values - values.mean()) @ fitted / len(values) / spread) if spread else 1.0


def _summed(linkage: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each branch, the sum of its stimuli's rows."""
    sums = np.empty((len(linkage), rows.shape[1]), rows.dtype)
    nodes = [*rows, *sums]
    for own, (left, right) in zip(sums, linkage[:, :2].astype(int).tolist(), strict=True):
        np.add(nodes[left], nodes[right], out=own)
    return sums


def _unpacked(branch: int, count: int) -> np.ndarray:
    packed = np.frombuffer(branch.to_bytes(count // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little")


def _by_height(linkage: np.ndarray, square: np.ndarray) -> np.ndarray:
    """The same branches, each at the mean distance between its halves, and never below either."""
    count = len(square)
    members, heights = [[i] for i in range(count)], [0.0] * count
    for left, right in linkage[:, :2].astype(int):
        between = square[np.ix_(members[left], members[right])].mean()
        heights.append(max(between, heights[left], heights[right]))
        members.append(members[left] + members[right])
    order = np.argsort(heights[count:], kind="stable")
    number = np.concatenate([np.arange(count), count + np.argsort(order)])
    halves = np.sort(number[linkage[:, :2].astype(int)], axis=1)
    return np.column_stack([halves, heights[count:], linkage[:, 3]])[order]
