"""Where chains start: each at the end of a search of its own, or at a draw of an earlier fit."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayessim.backend.build import Program
from bayessim.backend.run import runner
from bayessim.model.layout import INDIVIDUAL_SPREAD_PRIOR, Layout
from bayessim.posterior.estimate import Estimate
from bayessim.similarity.kernels import SLOPE
from bayessim.trials.labels import recode

SEARCHES = 4  # for each chain
SEARCH_ITERATIONS = 100
LIFT = 2  # extra dimensions at the start of a search, through which points can pass each other
JITTER = 0.02
# Scales and spreads collapse if they are optimised along with what they govern.
HELD = {
    "common_scale": 0,
    "own_scales": 0,
    "unit_learned": 0,
    "size_pooling": 0,
    "learn_population": 0,
}


@dataclass(frozen=True)
class Point:
    """A state of the model in terms that do not depend on how Stan parameterises it."""

    z: np.ndarray  # in the kernel's unit, at the groups' geometric mean weights
    log_weight: np.ndarray  # (group, dimension)
    theta: dict[str, float] = field(default_factory=dict)
    draw: Any = field(default_factory=dict)  # an earlier draw, for the lapse rates


def searched_points(
    layout: Layout,
    program: Program,
    count: int,
    searches: int,
    rng: np.random.Generator,
    cores: int,
) -> list[Point]:
    """`count` points, each the best of its own `searches` climbs from random coordinates."""
    axes = layout.dimensions
    lifted = axes if layout.auto else axes + LIFT
    points = [
        Point(rng.normal(0, 0.1, (layout.n_stimuli, lifted)), np.zeros((layout.n_groups, lifted)))
        for _ in range(count * searches)
    ]
    points, heights = _climb(layout, program, points, cores)
    if lifted > axes:
        flat = np.zeros((layout.n_groups, axes))
        points = [Point(_principal(point.z)[:, :axes], flat) for point in points]
        points, heights = _climb(layout, program, points, cores)
    best = heights.reshape(count, searches).argmax(axis=1) + searches * np.arange(count)
    return [points[index] for index in best]


def _climb(
    layout: Layout, program: Program, points: list[Point], cores: int
) -> tuple[list[Point], np.ndarray]:
    """The kernel is held at its priors' medians, since it would bend to suit a poor arrangement."""
    kernel = layout.kernel
    fixed = {name: float(value) for name, value in kernel.quantiles().items()}
    model = replace(
        layout.model,
        kernel=replace(kernel, **fixed),
        dimensions=points[0].z.shape[1],
        max_dimensions=None,
        attention="group" if layout.group_attention else None,
        sensitivity=layout.sensitivity,
    )
    simple = Layout(model, layout.trials)
    inits = [held_init(simple, point) for point in points]
    with runner(program, simple.data | HELD) as stan:
        results = stan.each(lambda init: stan.optimise(init, SEARCH_ITERATIONS), inits, cores)
    found = [Point(result["z_raw"], result["group_log_weight"]) for result in results]
    return found, np.array([result["lp"] for result in results])


def points_from(
    start: Estimate, layout: Layout, count: int, rng: np.random.Generator
) -> list[Point]:
    """A different draw of `start` for each chain, fitted to today's stimuli and dimensions."""
    sizes, old = start.posterior.sizes, start.model.kernel
    rounds = -(-count // sizes["chain"])
    points = []
    for chain in range(count):
        back = chain // sizes["chain"] * (sizes["draw"] // rounds)
        draw = start.posterior.isel(chain=chain % sizes["chain"], draw=-1 - back)
        theta = {
            name: float(draw[name]) if name in draw else x for name, x in old.parameters.items()
        }
        weight = np.ones((max(1, len(start.groups)), sizes["dimension"]))
        if "attention" in draw:
            weight = weight * draw["attention"].values
        if "sensitivity" in draw:
            weight = weight * draw["sensitivity"].values[:, None] ** theta["rho"]
        log_weight = np.log(weight)
        z = draw["z"].values * np.exp(log_weight.mean(axis=0) / theta["rho"]) / old.unit(theta)
        if start.groups != layout.trials.groups:
            log_weight = np.zeros((layout.n_groups, sizes["dimension"]))

        z = _with_new_stimuli(z, start.stimuli, layout)
        extra = ((0, 0), (0, max(0, layout.dimensions - z.shape[1])))
        z, log_weight = (np.pad(x, extra)[:, : layout.dimensions] for x in (z, log_weight))
        theta = theta if type(old) is type(layout.kernel) else {}
        points.append(Point(z + rng.normal(0, JITTER, z.shape), log_weight, theta, draw))
    return points


def _with_new_stimuli(z: np.ndarray, labels: tuple[str, ...], layout: Layout) -> np.ndarray:
    """A new stimulus starts amid those that it was judged most like, or else at the centre."""
    trials = layout.trials
    old = recode(np.arange(len(trials.stimuli)), trials.stimuli, labels)
    total, count = np.zeros((len(old), z.shape[1])), np.zeros(len(old))
    for _, rows in trials.by_type():
        first, second = (codes[:, 0] for codes in trials.option_pairs(rows))
        for own, other in ((first, second), (second, first)):
            placed = old[other] >= 0
            np.add.at(total, own[placed], z[old[other[placed]]])
            np.add.at(count, own[placed], 1)
    return np.where(old[:, None] >= 0, z[old], total / count.clip(min=1)[:, None])


def sampling_init(layout: Layout, point: Point) -> dict[str, Any]:
    """The parameters of embedding.stan at a point."""
    z = _principal(point.z) if layout.free_rotation else point.z - point.z.mean(axis=0)
    order = np.argsort(-z.std(axis=0))
    z = z[:, order]
    init = held_init(layout, replace(point, z=z, log_weight=point.log_weight[:, order]))
    scale = z.std(axis=0).clip(min=JITTER) if layout.auto else np.full(len(order), z.std())
    init["scale_own"] = np.arcsinh(scale / layout.resolution)[: layout.auto * len(scale)]
    init["scale_common"] = scale[: layout.data["common_scale"]]
    size_factor = np.linalg.norm(scale) ** layout.data["size_pooling"]
    init["z_raw"] = z / scale * np.hypot(scale / size_factor, layout.auto * layout.resolution)
    return init | layout.lapses.init(point.draw)


def held_init(layout: Layout, point: Point) -> dict[str, Any]:
    """The parameters at a point, for a run that holds the scales and the lapse population."""
    contrast = layout.group_basis.T @ point.log_weight
    return {
        "z_raw": point.z,
        "theta_learned": _theta_init(layout, point.theta),
        "contrast": contrast
        if layout.group_attention
        else contrast.mean(axis=1)[:, None][:, : layout.n_contrast_columns],
        "attention_shared": point.log_weight.mean(axis=0)[
            : layout.shared_attention * layout.dimensions
        ],
        "individual_raw": np.zeros(
            (len(layout.individuals), layout.dimensions + layout.sensitivity)
        ),
        "individual_spread": np.full(layout.n_individual_spreads, INDIVIDUAL_SPREAD_PRIOR[0]),
        **{name: layout.lapses.init({})[name] for name in ("lapse_raw", "sharpness_raw")},
    }


def _theta_init(layout: Layout, earlier: dict[str, float]) -> list[float]:
    kernel, theta = layout.kernel, layout.kernel.quantiles()
    for name, prior in kernel.priors.items():
        low, high = prior.support(kernel.lower_bound(name))
        if low < earlier.get(name, low) < high:
            theta[name] = earlier[name]
    if layout.relative_floor:
        theta["gamma"] *= np.exp(SLOPE / theta["tau"])
    return [float(theta[name]) for name in kernel.priors]


def _principal(z: np.ndarray) -> np.ndarray:
    z = z - z.mean(axis=0)
    return z @ np.linalg.eigh(z.T @ z)[1][:, ::-1]
