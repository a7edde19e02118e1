"""Running a compiled program: its workers, CmdStan's sampler, and both in parallel."""

import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cmdstanpy
import joblib
import numpy as np

from bayessim.backend.build import Program
from bayessim.backend.commands import plain_temporary_folder
from bayessim.backend.crashes import crash_report
from bayessim.backend.stopping import kill_processes_in, scratch_folder
from bayessim.backend.toolchain import quiet_cmdstanpy
from bayessim.backend.worker import Values, Worker
from bayessim.errors import SamplingError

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


@dataclass(frozen=True)
class ChainState:
    """All that a chain needs to go on. Only the Langevin sampler has a friction."""

    position: Values
    inv_metric: np.ndarray
    step_size: float
    friction: np.ndarray | None = None


@dataclass(frozen=True)
class ChainDraws:
    """Consecutive draws of one chain. Arrays have the draws on axis 0."""

    state: ChainState
    variables: dict[str, np.ndarray]
    statistics: dict[str, np.ndarray]  # under ArviZ's names, where it has one


def available_cores() -> int:
    """The cores that this process may use, which on a cluster is fewer than the node has."""
    return int(joblib.cpu_count())


def versions(program: Program) -> dict[str, str]:
    return {"cmdstan": program.version, "cmdstanpy": cmdstanpy.__version__}


class Runner:
    """A program with its data, in a temporary folder. Make one with `runner`."""

    def __init__(self, program: Program, data: Values, folder: Path) -> None:
        self._program, self._data, self._folder = program, data, folder
        self._idle: list[Worker] = []
        self._cmdstan: cmdstanpy.CmdStanModel | None = None
        self._stopped, self._preparing = threading.Event(), threading.Lock()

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

    @contextmanager
    def worker(self) -> Iterator[Worker]:
        """An idle worker, or else a new one. They hold no state, so any serves any chain."""
        self._check_running()
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = Worker(self._program.worker, self._data, self._folder)
        try:
            yield worker
        except BaseException:
            worker.close()
            raise
        self._idle.append(worker)

    def optimise(
        self, init: Values, iterations: int, jacobian: bool = False
    ) -> dict[str, np.ndarray]:
        with self.worker() as worker:
            return worker.optimise(init, iterations, jacobian)

    def log_density(self, point: Values, jacobian: bool = False) -> tuple[float, np.ndarray]:
        """The log density at one point, with its gradient on the unconstrained scale."""
        with self.worker() as worker:
            return worker.log_density(worker.position(point), jacobian)

    def sample(
        self,
        state: ChainState,
        *,
        warmup: int,
        draws: int,
        seed: int,
        target_accept: float,
        max_tree_depth: int,
        watch: Callable[[Path], None] = lambda folder: None,
    ) -> ChainDraws:
        """CmdStan's NUTS from `state`. The warm-up tunes the step size only, and the statistics
        include it. `watch` is told the folder in which a CSV file grows by one row an iteration."""
        adaptation: dict[str, Any] = {"adapt_engaged": False}
        if warmup:
            # A last phase that fills the warm-up leaves the metric as it was given.
            adaptation = {
                "adapt_init_phase": 0,
                "adapt_metric_window": 0,
                "adapt_step_size": warmup,
            }
            adaptation |= {"adapt_delta": target_accept, "save_warmup": True}
        with self._output_folder() as folder:
            watch(folder)
            result = self._prepared_cmdstan().sample(
                str(self._folder / "data.json"),
                chains=1,
                seed=seed,
                inits=_written(state.position, folder / "start.json"),
                inv_metric=_written({"inv_metric": state.inv_metric}, folder / "metric.json"),
                step_size=state.step_size,
                iter_warmup=warmup,
                iter_sampling=draws,
                max_treedepth=max_tree_depth,
                sig_figs=9,
                show_progress=False,
                output_dir=folder,
                **adaptation,
            )
            variables = result.stan_variables()
            statistics = {
                STATISTICS[k]: x[:, 0].copy() for k, x in result.method_variables().items()
            }
            if (rows := len(statistics["lp"])) != warmup + draws:
                raise ValueError(f"Stan wrote {rows} of {warmup + draws} iterations.")
        last = {name: variables[name][-1].copy() for name in state.position if name in variables}
        step_size = float(statistics["step_size"][-1]) if warmup else state.step_size
        return ChainDraws(ChainState(last, state.inv_metric, step_size), variables, statistics)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _prepared_cmdstan(self) -> cmdstanpy.CmdStanModel:
        with self._preparing:
            if self._cmdstan is None:
                cmdstanpy.write_stan_json(str(self._folder / "data.json"), self._data)
                self._cmdstan = cmdstanpy.CmdStanModel(exe_file=self._program.executable)
            return self._cmdstan

    def _check_running(self) -> None:
        if self._stopped.is_set() or not self._folder.exists():
            raise SamplingError("The run was stopped.")

    @contextmanager
    def _output_folder(self) -> Iterator[Path]:
        self._check_running()
        with quiet_cmdstanpy(), tempfile.TemporaryDirectory(dir=self._folder) as name:
            try:
                yield Path(name)
            except (RuntimeError, ValueError, OSError, LookupError) as error:
                # Output that a full disk has cut short fails in cmdstanpy's reader, in many ways.
                raise SamplingError(crash_report(error, Path(name))) from error


def _written(values: Values, file: Path) -> str:
    # JSON loses the shape of an empty matrix, and Stan needs no start for one.
    cmdstanpy.write_stan_json(str(file), {name: x for name, x in values.items() if np.size(x)})
    return str(file)


@contextmanager
def runner(program: Program, data: Values) -> Iterator[Runner]:
    # CmdStan takes a comma in a path for the start of another path.
    parent = plain_temporary_folder() if "," in tempfile.gettempdir() else None
    with scratch_folder(parent) as folder, closing(Runner(program, data, folder)) as stan:
        yield stan
