"""The consensus tree of a posterior, and how tree-like its similarities are."""

import re
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from bayessim.arguments import is_number
from bayessim.errors import InputError
from bayessim.posterior.intervals import summarise
from bayessim.structure import categories, consensus
from bayessim.structure.places import Places
from bayessim.threads import in_threads

MOST_MAIN_CLUSTERS = 20
MOST_ORDERED = 400  # stimuli whose branches are turned so that neighbours are alike, in cubic time
STABLE = 0.75  # the least overlap of a main cluster
ENOUGH_PAIRS = 100_000  # for a correlation
NEARLY = 0.1
RARELY = 0.05
SURE = 0.9


class Tree:
    """Every cluster that most draws' trees have, completed by the mean distances.

    Attributes:
        stimuli: The leaves, as `linkage` numbers them.
        linkage: For `scipy.cluster.hierarchy`. A height is the mean distance between two halves.
        clusters: A row for each row of `linkage` but the last, which holds all stimuli. `support`
            is the probability that exactly these `members` form a cluster. `overlap` is the mean
            share that they have in common with the closest cluster of a draw (Jaccard's index).
        likeness: The correlation between the log similarities and a tree's, for the "stimuli" and
            for a normal "cloud" with the same spread in every direction. The row "plane" is the
            rival to a tree: the stimuli's correlation with a flat map.
        p_cloud: How often that cloud is at least as tree-like as the stimuli.
        notes: What limits the use of the result.
    """

    def __init__(
        self,
        places: Places,
        probability: float,
        group: str | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        self.stimuli, self.group, self.notes = places.stimuli, group, list(notes)
        both = places, places.as_cloud(np.random.default_rng(0))
        (trees, own), (_, cloud) = in_threads(_trees, both)
        correlations = pd.DataFrame({"stimuli": own, "cloud": cloud, "plane": _plane(places)})
        self.likeness = summarise(correlations, probability)
        self.p_cloud = float(np.mean(cloud >= own - 1e-9))
        self._distances = places.mean_distances
        self.linkage, support = consensus.consensus(trees, self._distances)
        if len(self.stimuli) <= MOST_ORDERED:
            self.linkage = hierarchy.optimal_leaf_ordering(self.linkage, self._distances)
        self._inside, labels = consensus.membership(self.linkage), np.array(self.stimuli, object)
        columns = {
            "members": [frozenset(labels[row]) for row in self._inside],
            "size": self.linkage[:, 3].astype(int),
            "support": support,
            "overlap": consensus.overlaps(self.linkage, trees),
            "height": self.linkage[:, 2],
        }
        self.clusters = pd.DataFrame(columns).iloc[:-1].rename_axis("cluster")

    def __repr__(self) -> str:
        sure = (self.clusters["support"] > SURE).sum()
        head = (
            f"A tree of {len(self.stimuli):,} stimuli. Of its {len(self.clusters):,} clusters, "
            f"{sure:,} {'has' if sure == 1 else 'have'} a support over {SURE}."
        )
        return "\n".join([head, self.verdict, *self.notes])

    @property
    def verdict(self) -> str:
        """A sentence on how tree-like the stimuli are."""
        own, cloud = self.likeness.loc[["stimuli", "cloud"], "mean"]
        degree = "more" if self.p_cloud < RARELY else "not clearly more"
        return (
            f"The stimuli are {degree} tree-like than a cloud without clusters: their log "
            f"similarities correlate with a tree's at {own:.2f}, and the cloud's at {cloud:.2f}."
        )

    @cached_property
    def main_clusters(self) -> pd.DataFrame:
        """The stable clusters of a coarse cut that separates well, the largest first.

        `examples` are the most central members. There are none unless the stimuli are more
        tree-like than a cloud, since any cloud can be cut.
        """
        square = squareform(self._distances)
        table = self.clusters.loc[self._best_cut(square) if self.p_cloud < RARELY else []]
        table = table[table["overlap"] >= STABLE].sort_values(
            "size", ascending=False, kind="stable"
        )
        examples = []
        for members in map(np.flatnonzero, self._inside[table.index]):
            central = square[np.ix_(members, members)].sum(axis=1).argsort(kind="stable")
            examples.append(tuple(self.stimuli[i] for i in members[central[:3]]))
        return table.assign(examples=examples)

    def newick(self, least_support: float = 0.0) -> str:
        """The tree as text for ape, FigTree or iTOL, with each cluster's support as its name.

        Clusters below `least_support` are dissolved. The path between two leaves is as long as
        the height at which they join.
        """
        if not is_number(least_support) or not 0 <= least_support <= 1:
            raise InputError(f"least_support is {least_support!r}. Give a share, such as 0.5.")
        nodes = [[(_newick_label(label), 0.0)] for label in self.stimuli]
        names = [f"{support:.3g}" for support in self.clusters["support"]]
        kept = [*(self.clusters["support"] >= least_support), True]
        for row, name, keep in zip(self.linkage, [*names, ""], kept, strict=True):
            parts, depth = nodes[int(row[0])] + nodes[int(row[1])], row[2] / 2
            if keep:
                listed = ",".join(f"{text}:{depth - own:.6g}" for text, own in parts)
                parts = [(f"({listed}){name}", depth)]
            nodes.append(parts)
        return nodes[-1][0][0] + ";"

    def _best_cut(self, square: np.ndarray) -> list[int]:
        """The clusters of the coarsest cut whose mean silhouette is nearly the highest."""
        count = len(square)
        cuts, nodes = [], {2 * count - 2}
        codes = np.zeros(count, dtype=int)
        for row in range(count - 2, max(0, count - 1 - MOST_MAIN_CLUSTERS), -1):
            nodes = nodes - {count + row} | set(self.linkage[row, :2].astype(int).tolist())
            half = int(self.linkage[row, 0])
            codes[half if half < count else self._inside[half - count]] = codes.max() + 1
            score = np.nansum(categories.Standing(square, codes).silhouette)
            cuts.append((score, sorted(node - count for node in nodes if node >= count)))
        best = max(score for score, _ in cuts)
        return next(cut for score, cut in cuts if score >= best - NEARLY * abs(best))


def _trees(places: Places) -> tuple[list[np.ndarray], np.ndarray]:
    """Each draw's tree, and how well it fits that draw's log similarities.

    Distances would not do: once similarity has reached its floor, the data leave them open.
    """
    trees, correlations, pairs = [], [], _some_pairs(places)
    for draw, distances in enumerate(places.distances()):
        trees.append(hierarchy.linkage(distances, consensus.METHOD))
        logs = places.log_similarity(distances[pairs], draw)
        correlations.append(consensus.correlation(logs, consensus.along(trees[-1], logs, pairs)))
    return trees, np.array(correlations)


def _plane(places: Places) -> list[float]:
    pairs, both = _some_pairs(places), (places.distances(), places.in_a_plane().distances())
    return [
        consensus.correlation(*(places.log_similarity(x[pairs], draw) for x in distances))
        for draw, distances in enumerate(zip(*both, strict=True))
    ]


def _some_pairs(places: Places) -> slice:
    return slice(None, None, max(1, len(places.stimuli) ** 2 // (2 * ENOUGH_PAIRS)))


def _newick_label(label: str) -> str:
    """Without quotes, an underscore would be read as a space."""
    return label if re.fullmatch(r"[A-Za-z0-9.-]+", label) else "'" + label.replace("'", "''") + "'"
