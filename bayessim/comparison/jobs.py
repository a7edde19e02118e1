"""One fit of a grid: what it is, how it is run, and how it is kept on disk."""

import hashlib
import inspect
import json
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bayessim.arguments import usable_seed
from bayessim.backend import source
from bayessim.backend.disk import write_whole
from bayessim.errors import ConvergenceWarning, InputError, warn
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.fit import Fit
from bayessim.judgments.mixed import Study
from bayessim.loading import load
from bayessim.posterior.loo import held_out_error


@dataclass(frozen=True)
class Outcome:
    """`converged` is None for a point estimate, and `log_predictive` without held-out trials.
    `mcse` is the Monte Carlo error of that one's sum."""

    converged: bool | None
    log_predictive: np.ndarray | None
    fit: Fit | None
    mcse: float = 0.0


@dataclass(frozen=True, eq=False)
class Job:
    """Fit `model` to `train` and score `test`. It pickles, so that any executor can run it."""

    name: str
    model: Any
    train: Study
    seed: int
    options: Mapping[str, Any]
    test: Study | None = None
    fold: int | None = None
    point: bool = False

    def __post_init__(self) -> None:
        method = "point_estimate" if self.point else "fit"
        if not hasattr(self.model, method):
            raise InputError(f"{self.name!r} has no point estimate. Use point=False.")
        known = set(inspect.signature(getattr(self.model, method)).parameters) - {"trials"}
        if unknown := sorted(self.options.keys() - known):
            raise InputError(
                f"{method}() has no option {unknown[0]!r}. It takes {', '.join(sorted(known))}."
            )

    def __str__(self) -> str:
        return repr(self.name) + ("" if self.fold is None else f" in fold {self.fold}")

    @cached_property
    def key(self) -> str:
        """A hash of all that decides the outcome, so that nothing stale is ever reused."""
        options = {name: x for name, x in self.options.items() if name != "progress"}
        if isinstance(start := options.get("start"), Estimate):
            last = start.posterior.isel(draw=-1)
            options["start"] = [last[name].values.tolist() for name in sorted(last, key=str)]
        data = [trials.fingerprint for trials in (self.train, self.test) if trials is not None]
        model = [self.model.to_dict(), self._priors(), _stan_sources(), version("bayessim")]
        identity = [model, data, self.seed, self.point, options]
        text = json.dumps(identity, sort_keys=True, default=str)
        return hashlib.sha256(text.encode()).hexdigest()[:20]

    def _priors(self) -> dict[str, str] | None:
        """Most priors are no setting of the model, so its settings do not show a change in them."""
        try:
            return self.model.describe_priors(self.train)
        except InputError:  # the fit will fail likewise, and is reported then
            return None


def _stan_sources() -> dict[str, str]:
    folder = source.STAN_DIRECTORY
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*.*")
        if path.suffix in (".stan", ".hpp", ".cpp", ".h")
    }


def run_job(job: Job, cores: int, send_fit: bool) -> Outcome:
    with contained(cores):
        if job.point:
            found = job.model.point_estimate(job.train, seed=job.seed, cores=cores, **job.options)
        else:
            options = {"progress": False, **job.options}
            found = job.model.fit(job.train, seed=job.seed, cores=cores, **options)
        return Outcome(
            None if job.point else found.diagnose().converged,
            None if job.test is None else found.log_predictive(job.test),
            found if send_fit and not job.point else None,
            0.0
            if job.test is None or job.point
            else held_out_error(found.predictor.likelihood(job.test)),
        )


@contextmanager
def contained(cores: int) -> Iterator[None]:
    """Keep NumPy to its share of the cores. Verdicts are held back, since the grid reports them
    once, by name. Both settings are global, so the thread that waits for the jobs sets them too."""
    with threadpool_limits(cores), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


class Store:
    """A folder with `KEY.json` for each finished job, and `KEY.nc` if its fit was sampled."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if not os.access(self.folder, os.W_OK):
                raise PermissionError(0, "Permission denied")
        except OSError as error:
            raise InputError(
                f"{self.folder} cannot hold the fits: {error.strerror}. Choose another folder."
            ) from None

    def seed(self) -> int:
        """The seed of earlier unseeded runs here, without which they could not be resumed."""
        path = self.folder / "seed.txt"
        if not path.is_file() or not path.read_text().strip().isdecimal():
            self._write(path, str(usable_seed(None)))
        return int(path.read_text())

    def read(self, job: Job) -> Outcome | None:
        path = self.folder / f"{job.key}.json"
        if not path.is_file():
            return None
        try:
            saved = json.loads(path.read_text(encoding="utf-8"))
            if job.test is None:
                # The file holds only what the model used, and a resumed fit should lack nothing.
                kept = load(path.with_suffix(".nc"))
                settings = kept.specification.settings
                whole = type(kept)(job.model, job.train, kept.idata, kept.info, settings)
                return Outcome(saved["converged"], None, whole)
            scores = np.array(saved["log_predictive"], dtype=float).reshape(len(job.test))
            return Outcome(saved["converged"], scores, None, float(saved["mcse"]))
        except (ValueError, KeyError, TypeError):
            warn(f"The kept fit of {job} ({path}) is damaged, so it is fitted again.")
            return None

    def write(self, job: Job, outcome: Outcome) -> None:
        path, scores = self.folder / f"{job.key}.json", outcome.log_predictive
        if outcome.fit is not None:
            outcome.fit.save(path.with_suffix(".nc"))
        record = {"model": job.name, "fold": job.fold, "converged": outcome.converged}
        scored = {
            "log_predictive": None if scores is None else scores.tolist(),
            "mcse": outcome.mcse,
        }
        # Last, since it marks the job as finished.
        self._write(path, json.dumps(record | scored, default=str))

    @staticmethod
    def _write(path: Path, text: str) -> None:
        write_whole(path, text.encode())
