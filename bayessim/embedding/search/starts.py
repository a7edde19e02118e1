"""Where chains start: each at the end of a search of its own, or at a draw of an earlier fit."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from bayessim.backend.run import Runner, runner
from bayessim.embedding.assembly import EmbeddingSpecification
from bayessim.embedding.parts.point import Point
from bayessim.embedding.resolution import kernel_row
from bayessim.embedding.results.predictor import EmbeddingPredictor
from bayessim.fitting.rounds import Search
from bayessim.inference.progress import Progress
from bayessim.judgments.mixed import Design, choices_in
from bayessim.similarity.kernels import Kernel
from bayessim.tables.labels import recode

# Searches take turns among these quantiles of the kernel's priors: the best arrangement under a
# sharp kernel can be another than under a broad one, and a chain may take long to cross over.
SHAPE_QUANTILES = (0.5, 0.99, 0.1, 0.9)
SEARCHES = len(SHAPE_QUANTILES)  # for each chain
SEARCH_ITERATIONS = 100
LIFT = 2  # extra dimensions at the start of a search, through which points can pass each other
JITTER = 0.02
CUTS = 3  # ways to unroll a search's result into one dimension


def search_gradients(model: EmbeddingSpecification, count: int) -> float:
    rounds = 1 if model.space.auto else 2 + CUTS * (model.space.dimensions == 1)
    return count * SEARCH_ITERATIONS * (rounds * SEARCHES + model.individuals.on)


def searched_points(
    model: EmbeddingSpecification, count: int, searches: int, search: Search
) -> list[Point]:
    """`count` points, each the best of its own `searches` climbs from random coordinates."""
    axes, groups = model.space.dimensions, model.groups.n_groups
    lifted = axes if model.space.auto else axes + LIFT
    shapes = [kernel_shape(model.kernel.kernel, quantile) for quantile in SHAPE_QUANTILES]
    points = [
        Point(
            search.rng.normal(0, 0.1, (len(model.trials.stimuli), lifted)),
            np.zeros((groups, lifted)),
            shapes[turn % len(shapes)],
        )
        for _ in range(count)
        for turn in range(searches)
    ]

    def best_of_each(points: list[Point]) -> tuple[list[Point], list[Point]]:
        points, heights = _climb(model, points, search, individuals=False)
        best = heights.reshape(count, -1).argmax(axis=1) + len(points) // count * np.arange(count)
        return [points[index] for index in best], points

    best, points = best_of_each(points)
    if lifted > axes:
        flat = np.zeros((groups, axes))
        lowered = [
            Point(z, flat, best[index // searches].theta)
            for index, point in enumerate(points)
            for z in _lowered(_principal(point.z), axes)
        ]
        best, _ = best_of_each(lowered)
    if model.individuals.on:  # their weights turn the axes, which a chain would do only slowly
        if not model.groups.weighting.attention and model.kernel.kernel.rho == 2:
            best = [replace(point, z=_principal(point.z)) for point in best]
        best, _ = _climb(model, best, search, individuals=True)
    return best


def kernel_shape(kernel: Kernel, quantile: float) -> dict[str, float]:
    no_shape = ("rho", "gamma", kernel.unit_parameter)
    wanted = {name: 0.5 if name in no_shape else quantile for name in kernel.priors}
    return {name: float(value) for name, value in kernel.quantiles(wanted).items()}


def _climb(
    model: EmbeddingSpecification, points: list[Point], search: Search, individuals: bool
) -> tuple[list[Point], np.ndarray]:
    """Each point's kernel is held, since a free one would bend to suit a poor arrangement."""
    found, heights = list(points), np.empty(len(points))
    pooled, groups = not individuals, model.groups.n_groups
    simple = model.varied(pooled=pooled, dimensions=points[0].z.shape[1], spare_dimensions=False)
    for shape in dict.fromkeys(tuple(point.theta.items()) for point in points):
        held = simple.varied(True, pooled, **{kernel_row(name): x for name, x in shape})
        chosen = [i for i, point in enumerate(points) if point.theta == dict(shape)]
        with runner(search.program, held.data | {"single_precision": 1}) as stan:
            inits, progress = [held.init(points[i]) for i in chosen], search.progress
            results = stan.each(partial(_top, stan, progress), inits, search.cores, progress.tick)
        for i, result in zip(chosen, results, strict=True):
            logs = result["log_weight"]
            own = logs[groups:] - logs[model.individuals.roster.group] if individuals else None
            excess = result["log_weight_centre"] - logs[:groups].mean(axis=0)
            z = result["z_raw"] * np.exp(-excess / result["rho"])
            found[i] = Point(z, logs[:groups], dict(shape), own, draw=_traits(held, result, z))
            heights[i] = result["lp"]
    return found, heights


def _traits(
    model: EmbeddingSpecification, result: dict[str, np.ndarray], z: np.ndarray
) -> xr.Dataset:
    if not model.tasks:
        return xr.Dataset()
    variables = {name: x[None, None] for name, x in result.items()}
    draw = model.tasks.traits.labelled(variables, xr.Dataset()).isel(chain=0, draw=0)
    for task in model.tasks.each:
        draw = task.after_search(draw, z, model.trials.stimuli)
    return draw


def _top(stan: Runner, progress: Progress, init: dict[str, Any]) -> dict[str, np.ndarray]:
    result = stan.optimise(init, SEARCH_ITERATIONS)
    progress.advance(SEARCH_ITERATIONS)
    return result


def points_from(
    earlier: EmbeddingPredictor, model: EmbeddingSpecification, rng: np.random.Generator
) -> list[Point]:
    """One from each of the earlier draws, fitted to today's stimuli and dimensions."""
    old, count = earlier.specification, earlier.n_draws
    kernel, axes = old.kernel.kernel, model.space.dimensions
    of_groups, roster = earlier.group_log_weights, old.individuals.roster
    own = np.zeros((len(roster) + 1, *of_groups.shape[1:]))  # the last row is for somebody new
    if roster:
        own[:-1] = earlier.individual_log_weights - of_groups[roster.group]
    people = model.individuals.roster.labels
    own = own[recode(np.arange(len(people)), tuple(people), tuple(roster.labels))]
    points = []
    for chain in range(count):
        theta = {
            name: float(np.broadcast_to(x, count)[chain])
            for name, x in earlier.kernel_values.items()
        }
        log_weight = of_groups[:, chain]
        z = earlier.flat("z")[chain] * np.exp(log_weight.mean(axis=0) / theta["rho"])
        z = _with_new_stimuli(z / kernel.unit(theta), earlier.stimuli, model.trials)
        if earlier.groups != model.trials.groups:
            log_weight = np.zeros((model.groups.n_groups, z.shape[1]))
        extra = ((0, 0), (0, max(0, axes - z.shape[1])))
        z, log_weight, own_now = (
            np.pad(x, extra)[:, :axes] for x in (z, log_weight, own[:, chain])
        )
        theta = theta if type(kernel) is type(model.kernel.kernel) else {}
        z, draw = z + rng.normal(0, JITTER, z.shape), earlier.posterior.isel(chain=0, draw=chain)
        points.append(Point(z, log_weight, theta, own_now if people else None, draw=draw))
    return points


def _with_new_stimuli(z: np.ndarray, labels: tuple[str, ...], trials: Design) -> np.ndarray:
    """A new stimulus starts amid those that were chosen as most like it, or else at the centre."""
    old = recode(np.arange(len(trials.stimuli)), trials.stimuli, labels)
    total, count = np.zeros((len(old), z.shape[1])), np.zeros(len(old))
    chosen = choices_in(trials)
    for _, rows in chosen.by_type() if chosen else ():
        first, second = recode(
            np.array(chosen.option_pairs(rows))[..., 0], chosen.stimuli, trials.stimuli
        )
        for own, other in ((first, second), (second, first)):
            placed = old[other] >= 0
            np.add.at(total, own[placed], z[old[other[placed]]])
            np.add.at(count, own[placed], 1)
    return np.where(old[:, None] >= 0, z[old], total / count.clip(min=1)[:, None])


def sampling_init(model: EmbeddingSpecification, point: Point) -> dict[str, Any]:
    """Stan's parameters at a point, whose axes are put in the order that the prior expects."""
    z, own = as_sampled(model, point).z, point.own_log_weight
    z = _principal(z) if model.free_rotation else z - z.mean(axis=0)
    order = np.argsort(-z.std(axis=0))
    own = None if own is None else own[:, order]
    ordered = replace(point, z=z[:, order], log_weight=point.log_weight[:, order])
    return model.init(replace(ordered, own_log_weight=own))


def as_sampled(model: EmbeddingSpecification, point: Point) -> Point:
    """With the coordinates at the participants' mean weights, which are the ones that Stan has."""
    if point.own_log_weight is None:
        return point
    logs = point.own_log_weight + point.log_weight[model.individuals.roster.group]
    excess = np.log(np.exp(logs).mean(axis=0)) - point.log_weight.mean(axis=0)
    rho = (model.kernel.kernel.quantiles() | point.theta)["rho"]
    return replace(point, z=point.z * np.exp(excess / rho))


def _lowered(z: np.ndarray, axes: int) -> list[np.ndarray]:
    """A line curls up in the lifted space, and its shadow is then folded, which no climb undoes.
    So it is also unrolled, as a ring that is cut open at each of its widest gaps."""
    if axes > 1:
        return [z[:, :axes]]
    angle = np.arctan2(z[:, 1], z[:, 0])
    ring = np.sort(angle)
    cuts = ring[np.argsort(-np.diff(ring, prepend=ring[-1] - 2 * np.pi))[:CUTS]]
    lines = ((angle[:, None] - cut) % (2 * np.pi) for cut in cuts)
    return [z[:, :1], *((line - line.mean()) * np.linalg.norm(z.std(axis=0)) for line in lines)]


def _principal(z: np.ndarray) -> np.ndarray:
    z = z - z.mean(axis=0)
    return z @ np.linalg.eigh(z.T @ z)[1][:, ::-1]
