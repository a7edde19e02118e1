"""Trees and sparse dimensions against simulated truths, SPoSE, and two classic data sets."""

import time
from argparse import Namespace

import numpy as np
import pandas as pd
import psutil
from scipy.cluster import hierarchy
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import pdist

import bayessim as bs
from analyses.benchmarks import structure_studies as studies
from analyses.benchmarks.things import peak_memory

SHORT = {
    "sampler": "langevin",
    "chains": 2,
    "draws": 150,
    "warmup": 150,
    "thin": 1,
    "cores": 1,
    "check": False,
}
FEATURE_STUDIES = ((40, 5), (30, 3), (60, 6), (50, 4))  # stimuli and features


def matches(found: pd.DataFrame, truth: pd.DataFrame) -> np.ndarray:
    """The correlations of columns that are matched one to one, the highest first."""
    count = found.shape[1]
    r = np.corrcoef(found.T, truth.loc[found.index].T)[:count, count:]
    return np.sort(r[linear_sum_assignment(-r)])[::-1]


def tree_recovery(points: pd.DataFrame, seed: int) -> dict:
    tree = bs.Model().fit(studies.choices(points, 600, seed), seed=seed, **SHORT).tree()
    support = dict(zip(tree.clusters["members"], tree.clusters["support"], strict=True))
    sure = {members for members, value in support.items() if value > 0.9}
    planted = [support.get(frozenset(part), 0) for part in np.split(points.index, 4)]
    return {
        "least_planted_support": min(planted),
        "sure": len(sure),
        "sure_and_true": len(sure & studies.true_branches(points)),
        "called_tree_like": int(tree.p_cloud < 0.05),
    }


def feature_recovery(rule: str, seed: int, stimuli: int, count: int) -> dict:
    truth = studies.features(seed, stimuli, count)
    fit = bs.Model().fit(studies.feature_answers(truth, rule, seed), seed=seed, **SHORT)
    loadings = fit.sparse_dimensions().loadings
    least = round(matches(loadings, truth).min(), 3)
    return {"rule": rule, "features": count, "found": loadings.shape[1], "least_r": least}


def trees(options: Namespace) -> dict:
    """Eight studies of four clusters, and eight of a cloud: 24 stimuli and 600 trials each."""
    result = {}
    for points in (studies.clusters, studies.cloud):
        table = pd.DataFrame([tree_recovery(points(seed), seed) for seed in range(8)])
        least = table.pop("least_planted_support").min()
        result[points.__name__] = table.sum().to_dict()
        if points is studies.clusters:
            result["clusters"]["least_planted_support"] = least
    return result


def features(options: Namespace) -> list[dict]:
    """Other seeds than those on which the defaults were tuned."""
    return [
        feature_recovery(rule, seed, *size)
        for rule in studies.RULES
        for seed, size in enumerate(FEATURE_STUDIES, 10)
    ]


def things(options: Namespace) -> dict:
    """Needs the fit that the part "things" saves. The memory includes that fit."""
    folder, fit = options.data / "things", bs.load(options.fits / "things.nc")
    spose = pd.read_csv(folder / "spose49.csv.gz", index_col=0, keep_default_na=False)
    began, cpu = time.perf_counter(), time.process_time()
    with peak_memory(itself=True) as samples:
        found = fit.sparse_dimensions()
        samples.append(psutil.Process().memory_info().rss)
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    r, test = matches(found.loadings, spose), folder / "test.csv.gz"
    return {
        "axes": fit.posterior.sizes["dimension"],
        "dimensions": found.loadings.shape[1],
        "ten_best": round(r[:10].mean(), 3),
        "above_0.6": int((r > 0.6).sum()),
        "reproducible_at_0.8": int((found.reproducibility > 0.8).sum()),
        "accuracy": round(found.accuracy(test), 4),
        "accuracy_of_fit": round(fit.score(test).loc["all", "accuracy"], 4),
        "seconds": round(seconds),
        "cpu_seconds": round(cpu),
        "peak_gb": round(max(samples) / 1e9, 2),
    }


def classics(options: Namespace, **settings: object) -> dict:
    """Default fits. `raw` is SciPy's cophenetic correlation of the data themselves."""
    sorts, colours = (options.data / "classics" / f"{x}.csv" for x in ("kinship_sorts", "ekman"))
    kinship = bs.Model().fit(bs.read_sorts(sorts), seed=1, **settings)
    ekman = bs.Model().fit(bs.read_matrix(colours), seed=1, **settings)
    apart = pdist(pd.read_csv(sorts, index_col=0), "hamming")
    return {
        "kinship": _described(kinship, apart),
        "ekman": _described(ekman, 1 - pd.read_csv(colours)["similarity"].to_numpy())
        | {"around_the_circle": around_the_circle(ekman)},
    }


def around_the_circle(fit: bs.EmbeddingFit) -> bool:
    """Whether the angles about the centre of the map follow the order of the labels."""
    z = fit.embedding().mean(("chain", "draw")).to_pandas().sort_index().to_numpy()[:, :2]
    points = (z - z.mean(axis=0)) @ [1, 1j]
    turns = np.angle(np.roll(points, -1) / points)
    return bool(abs(np.sign(turns).sum()) == len(z) and np.isclose(abs(turns.sum()), 2 * np.pi))


def _described(fit: bs.EmbeddingFit, raw: np.ndarray) -> dict:
    tree = fit.tree()
    return {
        "converged": fit.diagnose().converged,
        "likeness": tree.likeness["mean"].round(3).to_dict(),
        "raw": round(hierarchy.cophenet(hierarchy.average(raw), raw)[0], 3),
        "p_cloud": round(tree.p_cloud, 3),
        "main_clusters": [sorted(members) for members in tree.main_clusters["members"]],
    }
