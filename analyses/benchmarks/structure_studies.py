"""Simulated stimuli with a known structure, and people's answers about them."""

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

import bayessim as bs

KERNEL = bs.Exponential(tau=1, beta=4, gamma=0.001)
RULES = ("distances", "products", "ratings")


def labelled(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values, [f"s{i:03}" for i in range(len(values))])


def clusters(seed: int, count: int = 4, size: int = 6) -> pd.DataFrame:
    """Each `size` stimuli in turn lie about one corner of a simplex."""
    corners = 0.7 * np.linalg.svd(np.eye(count) - 1 / count)[0][:, :-1]
    return labelled(np.random.default_rng(seed).normal(np.repeat(corners, size, axis=0), 0.11))


def cloud(seed: int, stimuli: int = 24, dimensions: int = 3) -> pd.DataFrame:
    return labelled(np.random.default_rng(seed).normal(0, 0.35, (stimuli, dimensions)))


def true_branches(points: pd.DataFrame) -> set[frozenset[str]]:
    """The clusters of SciPy's tree of the true distances."""
    _, nodes = hierarchy.to_tree(hierarchy.linkage(points, "average"), rd=True)
    return {frozenset(points.index[node.pre_order()]) for node in nodes}


def choices(points: pd.DataFrame, trials: int, seed: int) -> bs.Trials:
    shown = bs.random_displays(points.index, trials, seed=seed)
    return bs.VirtualSubject(points, KERNEL).respond(shown, seed=seed)


def features(seed: int, stimuli: int = 40, count: int = 5) -> pd.DataFrame:
    """Each stimulus has one feature, and each other with a chance of 15%, in varying strength."""
    rng = np.random.default_rng(seed)
    has = np.eye(count, dtype=bool)[np.arange(stimuli) % count] | (
        rng.random((stimuli, count)) < 0.15
    )
    return labelled(has * rng.uniform(0.6, 1.2, has.shape))


def feature_answers(truth: pd.DataFrame, rule: str, seed: int) -> object:
    """Answers that follow the "distances" between features, as the model assumes; or their
    "products", as in SPoSE; or "ratings" that rise with those, as in additive clustering."""
    rng, count = np.random.default_rng(seed), len(truth)
    if rule == "distances":
        return choices(0.6 * truth, 30 * count, seed)
    names, products = truth.index.to_numpy(), truth.to_numpy() @ truth.to_numpy().T
    if rule == "ratings":
        first, second = np.tile(np.triu_indices(count, 1), 3)
        values = rng.normal(2 + 2.5 * products[first, second], 0.7).round().clip(1, 9)
        table = pd.DataFrame({"item1": names[first], "item2": names[second], "similarity": values})
        return bs.read_ratings(table, levels=range(1, 10))
    shown = rng.random((150 * count, count)).argsort(axis=1)[:, :3]
    rest = products[shown[:, [1, 0, 0]], shown[:, [2, 2, 1]]]
    odd = np.argmax(3 * rest + rng.gumbel(size=rest.shape), axis=1)
    table = pd.DataFrame(names[shown], columns=["item1", "item2", "item3"])
    return bs.read_trials(table.assign(odd=names[shown[np.arange(len(shown)), odd]]))
