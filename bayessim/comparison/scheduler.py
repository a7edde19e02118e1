"""Running many fits: here or on any executor, keeping each as it finishes."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, as_completed
from contextlib import closing
from dataclasses import replace
from functools import partial

from joblib.externals.loky import ProcessPoolExecutor
from tqdm.auto import tqdm

from bayessim.arguments import usable_seed
from bayessim.backend.stopping import scratch_folder
from bayessim.comparison.cancelling import Cancellable, is_local
from bayessim.comparison.jobs import Job, Outcome, Store, contained, run_job
from bayessim.errors import BayessimError, InputError, warn
from bayessim.inference.progress import is_shown
from bayessim.inference.settings import usable_cores

Finished = Iterator[tuple[Job, Callable[[], Outcome]]]  # the call returns the outcome, or raises


class Scheduler:
    """Where and how a grid runs. `fit_models` explains the arguments."""

    def __init__(
        self,
        seed: int | None,
        folder: str | os.PathLike[str] | None,
        executor: Executor | None,
        cores: int | None,
        progress: bool | None,
    ) -> None:
        if hasattr(executor, "get_executor"):  # a Dask client; it must not confuse two equal calls
            executor = executor.get_executor(pure=False)  # type: ignore[union-attr]
        if executor is not None and not isinstance(executor, Executor):
            raise InputError(
                f"executor is a {type(executor).__name__}. Give a concurrent.futures.Executor or "
                "a Dask client, or leave it out."
            )
        self.executor, self.progress = executor, progress
        self.cores = 1 if executor and cores is None else usable_cores(cores)
        self.store = None if folder is None else Store(folder)
        self.seed = self.store.seed() if self.store and seed is None else usable_seed(seed)

    def run(self, jobs: Sequence[Job]) -> tuple[dict[Job, Outcome], dict[Job, str]]:
        """The outcomes, and why each other job failed. If all fail, the first error is raised."""
        outcomes = {job: kept for job in jobs if self.store and (kept := self.store.read(job))}
        errors: dict[Job, Exception] = {}
        waiting = [job for job in jobs if job not in outcomes]
        hidden = not is_shown(self.progress) or not waiting
        with (
            tqdm(total=len(jobs), initial=len(outcomes), unit="fit", disable=hidden) as bar,
            contained(self.cores),
            closing(self._finished(waiting)) as finished,  # type: ignore[type-var]
        ):
            for job, result in finished:
                try:
                    outcomes[job] = self._kept(job, result())
                except Exception as error:
                    errors[job] = error
                bar.update()
        if errors and not outcomes:
            raise next(iter(errors.values()))
        failures = {
            job: f"{type(errors[job]).__name__}: {errors[job]}" for job in jobs if job in errors
        }
        if failures:
            again = " Run it again to retry just those." if self.store else ""
            reasons = "".join(f"\n- {job}: {reason}" for job, reason in failures.items())
            warn(f"{len(failures)} of {len(jobs)} fits failed.{again}{reasons}")
        return outcomes, failures

    def _kept(self, job: Job, outcome: Outcome) -> Outcome:
        if self.store:
            try:
                self.store.write(job, outcome)
            except (OSError, BayessimError) as error:
                warn(f"The fit of {job} finished, but could not be kept for later: {error}")
        return outcome if job.test is None else replace(outcome, fit=None)

    def _call(self, job: Job, cores: int) -> Callable[[], Outcome]:
        return partial(run_job, job, cores, self.store is not None or job.test is None)

    def _finished(self, jobs: Sequence[Job]) -> Finished:
        if self.executor:
            yield from self._submitted(self.executor, jobs, self.cores)
            return
        workers, cores = share_cores(jobs, self.cores)
        if workers == 1:
            yield from ((job, self._call(job, cores)) for job in jobs)
            return
        # Unlike the standard pool, this one needs no __main__ guard, takes kernels that were
        # defined in a notebook, and can end its workers along with their chains.
        pool = ProcessPoolExecutor(workers)
        try:
            yield from self._submitted(pool, jobs, cores)
        finally:
            pool.shutdown(kill_workers=True)

    def _submitted(self, executor: Executor, jobs: Sequence[Job], cores: int) -> Finished:
        futures: dict[Future[Outcome], Job] = {}
        with scratch_folder() as wanted:
            try:
                for job in jobs:
                    call = Cancellable(
                        self._call(job, cores), wanted if is_local(executor) else None
                    )
                    futures[executor.submit(call)] = job
                for future in as_completed(futures):
                    yield futures.pop(future), future.result
            finally:
                if executor is self.executor:  # our own pool is killed whole
                    for future in futures:
                        future.cancel()


def share_cores(jobs: Sequence[Job], cores: int) -> tuple[int, int]:
    """How many jobs run at once, and the cores of each. Chains fill cores most cheaply."""
    chains = [1 if job.point else job.options.get("chains", 4) for job in jobs]
    widest = max((count for count in chains if isinstance(count, int)), default=1)
    workers = max(1, min(len(jobs), cores // max(1, widest)))
    return workers, cores // workers
