"""Running a compiled program: chains, optimisations and single evaluations."""

import inspect
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cmdstanpy
import joblib
import numpy as np
import pandas as pd

from bayessim.backend.build import Program
from bayessim.backend.crashes import crash_report
from bayessim.backend.stopping import kill_processes_in, scratch_folder
from bayessim.errors import SamplingError

Values = Mapping[str, Any]

STATISTICS = {
    "lp__": "lp",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
    "energy__": "energy",
}
POLL_SECONDS = 0.2
# cmdstanpy 2.0 renamed this option.
_SAVE_GRADIENTS = next(
    name
    for name in ("save_diagnostics", "save_latent_dynamics")
    if name in inspect.signature(cmdstanpy.CmdStanModel.sample).parameters
)


@dataclass(frozen=True)
class ChainState:
    """All that a chain needs to go on."""

    position: Values
    inv_metric: np.ndarray
    step_size: float


@dataclass(frozen=True)
class Stretch:
    """Consecutive iterations of one chain. Arrays have the iterations on axis 0."""

    state: ChainState
    variables: dict[str, np.ndarray]
    statistics: dict[str, np.ndarray]  # under ArviZ's names; warm-up included
    unconstrained: np.ndarray | None = None  # positions, warm-up included; only on request
    gradients: np.ndarray | None = None


def available_cores() -> int:
    """The cores that this process may use, which on a cluster is fewer than the node has."""
    return int(joblib.cpu_count())


def versions() -> dict[str, str]:
    major, minor = cmdstanpy.cmdstan_version() or ("?", "?")
    return {"cmdstan": f"{major}.{minor}", "cmdstanpy": cmdstanpy.__version__}


class Runner:
    """A program with its data, in a temporary folder. Make one with `runner`."""

    def __init__(self, program: Program, data: Values, folder: Path) -> None:
        self._model = cmdstanpy.CmdStanModel(exe_file=program.executable)
        self._folder, self._data = folder, str(folder / "data.json")
        self._stopped = threading.Event()
        try:
            cmdstanpy.write_stan_json(self._data, data)
        except OSError as error:
            raise SamplingError(crash_report(error, folder)) from None

    def each[T, R](
        self,
        work: Callable[[T], R],
        items: Sequence[T],
        cores: int,
        on_tick: Callable[[], None] = lambda: None,
    ) -> list[R]:
        """Do the work on each item, in parallel. An error or an interrupt ends all of it."""
        with ThreadPoolExecutor(cores) as pool:
            futures: list[Future[R]] = []
            try:
                futures.extend(pool.submit(work, item) for item in items)
                waiting = set(futures)
                while waiting:
                    done, waiting = wait(waiting, POLL_SECONDS, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    on_tick()
            except BaseException:
                self._stopped.set()
                pool.shutdown(wait=False, cancel_futures=True)
                while any(future.running() for future in futures):
                    kill_processes_in(self._folder)
                    wait(futures, POLL_SECONDS)
                raise
        return [future.result() for future in futures]

    def sample(
        self,
        state: ChainState,
        *,
        warmup: int,
        draws: int,
        seed: int,
        target_accept: float,
        max_tree_depth: int,
        gradients: bool = False,
        watch: Callable[[Path], None] = lambda folder: None,
    ) -> Stretch:
        """NUTS from `state`. The warm-up tunes the step size only. `watch` is told the folder in
        which a CSV file grows by one row an iteration."""
        adaptation: dict[str, Any] = {"adapt_engaged": False}
        if warmup:
            # A last phase that fills the warm-up leaves the metric as it was given.
            adaptation = {
                "adapt_init_phase": 0,
                "adapt_metric_window": 0,
                "adapt_step_size": warmup,
            }
            adaptation |= {"adapt_delta": target_accept, "save_warmup": True}
        extras: dict[str, Any] = adaptation | {_SAVE_GRADIENTS: gradients}
        with self._output_folder() as folder:
            watch(folder)
            result = self._model.sample(
                self._data,
                chains=1,
                seed=seed,
                inits=self._written(state.position, folder),
                inv_metric=state.inv_metric,
                step_size=state.step_size,
                iter_warmup=warmup,
                iter_sampling=draws,
                max_treedepth=max_tree_depth,
                sig_figs=9,
                show_progress=False,
                output_dir=folder,
                **extras,
            )
            variables = result.stan_variables()
            statistics = {
                STATISTICS[k]: x[:, 0].copy() for k, x in result.method_variables().items()
            }
            if (rows := len(statistics["lp"])) != warmup + draws:
                raise ValueError(f"Stan wrote {rows} of {warmup + draws} iterations.")
            positions = slopes = None
            if gradients:
                table = pd.read_csv(next(folder.glob("*diagnostic*")), comment="#").to_numpy()
                if len(table) != rows:
                    raise ValueError("Stan's file of gradients is cut short.")
                positions, _, slopes = np.split(table[:, len(STATISTICS) :], 3, axis=1)
        last = {name: variables[name][-1].copy() for name in state.position if name in variables}
        step_size = float(statistics["step_size"][-1]) if warmup else state.step_size
        return Stretch(
            ChainState(last, state.inv_metric, step_size), variables, statistics, positions, slopes
        )

    def optimise(
        self, init: Values, iterations: int, jacobian: bool = False
    ) -> dict[str, np.ndarray]:
        """Climb by L-BFGS. The result also has its log density, as "lp"."""
        with self._output_folder() as folder:
            result = self._model.optimize(
                self._data,
                inits=self._written(init, folder),
                seed=1,
                algorithm="lbfgs",
                iter=iterations,
                jacobian=jacobian,
                require_converged=False,  # a line search that stalls has still climbed
                sig_figs=12,
                output_dir=folder,
            )
            # cmdstanpy gives a vector of length 1 as a scalar, which is no valid start.
            shapes = {name: v.dimensions for name, v in result.metadata.stan_vars.items()}
            values = {
                name: np.reshape(x, shapes[name]) for name, x in result.stan_variables().items()
            }
            return values | {"lp": np.asarray(result.optimized_params_np[0])}

    def log_density(self, point: Values, jacobian: bool = False) -> tuple[float, np.ndarray]:
        """The log density at one point, with its gradient on the unconstrained scale."""
        with self._output_folder() as folder:
            file = self._written(point, folder)
            table = self._model.log_prob(file, self._data, jacobian=jacobian, sig_figs=17)
        row = table.to_numpy()[0]
        return float(row[0]), row[1:]

    @contextmanager
    def _output_folder(self) -> Iterator[Path]:
        if self._stopped.is_set() or not self._folder.exists():
            raise SamplingError("The run was stopped.")
        with tempfile.TemporaryDirectory(dir=self._folder) as name:
            try:
                yield Path(name)
            except (RuntimeError, ValueError, OSError, LookupError) as error:
                # Output that a full disk has cut short fails in cmdstanpy's reader, in many ways.
                raise SamplingError(crash_report(error, Path(name))) from error

    @staticmethod
    def _written(values: Values, folder: Path) -> str:
        file = str(folder / "start.json")
        # JSON loses the shape of an empty matrix, and Stan needs no start for one.
        cmdstanpy.write_stan_json(file, {name: x for name, x in values.items() if np.size(x)})
        return file


@contextmanager
def runner(program: Program, data: Values) -> Iterator[Runner]:
    with scratch_folder() as folder:
        yield Runner(program, data, folder)
