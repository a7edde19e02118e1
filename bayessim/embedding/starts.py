"""Where chains start: each at the end of a search of its own, or at a draw of an earlier fit."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from bayessim.backend.build import Program
from bayessim.backend.run import Runner, runner
from bayessim.embedding.layout import COMMON_SCALE_PRIOR, INDIVIDUAL_SPREAD_PRIOR, Layout
from bayessim.inference.progress import Progress
from bayessim.model.estimate import Estimate
from bayessim.similarity.kernels import SLOPE
from bayessim.trials.labels import recode

# Searches take turns among these quantiles of the kernel's priors: the best arrangement under a
# sharp kernel can be another than under a broad one, and a chain may take long to cross over.
SHAPE_QUANTILES = (0.5, 0.99, 0.1, 0.9)
SEARCH_ITERATIONS = 100
LIFT = 2  # extra dimensions at the start of a search, through which points can pass each other
JITTER = 0.02
# Scales and spreads collapse if they are optimised along with what they govern.
HELD = {"free_size": 0, "own_scales": 0, "unit_learned": 0, "learn_population": 0}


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
    progress: Progress | None = None,
) -> list[Point]:
    """`count` points, each the best of its own `searches` climbs from random coordinates."""
    axes = layout.dimensions
    lifted = axes if layout.auto else axes + LIFT
    shapes = [_kernel_shape(layout, quantile) for quantile in SHAPE_QUANTILES]
    points = [
        Point(
            rng.normal(0, 0.1, (layout.n_stimuli, lifted)),
            np.zeros((layout.n_groups, lifted)),
            shapes[search % len(shapes)],
        )
        for _ in range(count)
        for search in range(searches)
    ]

    def best_of_each(points: list[Point]) -> tuple[list[Point], list[Point]]:
        points, heights = _climb(layout, program, points, cores, progress or Progress())
        best = heights.reshape(count, searches).argmax(axis=1) + searches * np.arange(count)
        return [points[index] for index in best], points

    best, points = best_of_each(points)
    if lifted > axes:
        flat = np.zeros((layout.n_groups, axes))
        lowered = [
            Point(_principal(point.z)[:, :axes], flat, best[index // searches].theta)
            for index, point in enumerate(points)
        ]
        best, _ = best_of_each(lowered)
    return best


def _kernel_shape(layout: Layout, quantile: float) -> dict[str, float]:
    kernel = layout.kernel
    no_shape = ("rho", "gamma", kernel.unit_parameter)
    wanted = {name: 0.5 if name in no_shape else quantile for name in kernel.priors}
    return {name: float(value) for name, value in kernel.quantiles(wanted).items()}


def _climb(
    layout: Layout, program: Program, points: list[Point], cores: int, progress: Progress
) -> tuple[list[Point], np.ndarray]:
    """Each point's kernel is held, since a free one would bend to suit a poor arrangement."""
    found, heights = list(points), np.empty(len(points))
    for shape in dict.fromkeys(tuple(point.theta.items()) for point in points):
        model = replace(
            layout.model,
            kernel=replace(layout.kernel, **dict(shape)),
            dimensions=points[0].z.shape[1],
            max_dimensions=None,
            attention="group" if layout.group_attention else None,
            sensitivity=layout.sensitivity,
        )
        simple = Layout(model, layout.trials).sharing_pairs(layout)
        chosen = [i for i, point in enumerate(points) if point.theta == dict(shape)]
        with runner(program, simple.data | HELD) as stan:
            inits = [held_init(simple, points[i]) for i in chosen]
            results = stan.each(partial(_top, stan, progress), inits, cores, progress.tick)
        for i, result in zip(chosen, results, strict=True):
            found[i] = Point(result["z_raw"], result["group_log_weight"], dict(shape))
            heights[i] = result["lp"]
    return found, heights


def _top(stan: Runner, progress: Progress, init: dict[str, Any]) -> dict[str, np.ndarray]:
    result = stan.optimise(init, SEARCH_ITERATIONS)
    progress.advance(SEARCH_ITERATIONS)
    return result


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
    size = float(np.linalg.norm(scale))
    relative = scale / size if layout.auto else np.full(len(order), COMMON_SCALE_PRIOR[0])
    init["z_raw"] = z / scale * np.hypot(relative, layout.auto * layout.resolution)
    init["scale_own"] = np.arcsinh(relative / layout.resolution)[: layout.auto * len(scale)]
    has_tau = layout.kernel.stan_number in (1, 3) and not layout.unit_learned
    power = _usable_theta(layout, point.theta)["tau"] if has_tau else 1
    init["size_raw"] = np.full(layout.data["free_size"], power * np.log(size))
    init["theta_learned"] = _theta_init(layout, point.theta, 1 if layout.unit_learned else size)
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


def _usable_theta(layout: Layout, earlier: dict[str, float]) -> dict[str, float]:
    kernel, theta = layout.kernel, layout.kernel.quantiles()
    for name, prior in kernel.priors.items():
        low, high = prior.support(kernel.lower_bound(name))
        if low < earlier.get(name, low) < high:
            theta[name] = earlier[name]
    return theta


def _theta_init(layout: Layout, earlier: dict[str, float], size: float = 1) -> list[float]:
    theta = _usable_theta(layout, earlier)
    if layout.relative_floor:  # as `typical_decay` in coordinates.stan
        theta["gamma"] *= np.exp(SLOPE / theta["tau"] * 3 * np.tanh(size ** theta["tau"] / 3))
    return [float(theta[name]) for name in layout.kernel.priors]


def _principal(z: np.ndarray) -> np.ndarray:
    z = z - z.mean(axis=0)
    return z @ np.linalg.eigh(z.T @ z)[1][:, ::-1]
