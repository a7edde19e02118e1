"""Grids and cross-validation. Most tests replace the sampler, to run without Stan."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

import bayessim as bs
from bayessim.backend import source
from bayessim.comparison.jobs import Job
from bayessim.comparison.scheduler import share_cores
from bayessim.errors import SamplingError
from bayessim.fitting import lapses
from tests.fits import KERNEL, QUICK, coordinates, displays, fake_fit, noisy_draws

pytestmark = pytest.mark.filterwarnings("ignore::bayessim.ConvergenceWarning")

TRUTH = coordinates()
SUBJECT = bs.VirtualSubject(TRUTH, KERNEL)
TRIALS = SUBJECT.respond(displays(TRUTH.index, 240, participants=6, mixed=True), seed=0)
MODELS = {f"D={d}": bs.Model(KERNEL, d, smoothing=0) for d in (1, 2)}


class Sampler:
    """Stands in for `Model.fit`: the truth's first dimensions, then noise. It logs its calls."""

    def __init__(self):
        self.calls, self.errors = [], {}

    def __call__(self, model, trials, seed, cores):
        self.calls.append((model.dimensions, trials, cores))
        if error := self.errors.get(len(self.calls)):
            raise error
        z = pd.concat([TRUTH, coordinates(seed=9)], axis=1).loc[list(trials.stimuli)]
        z = noisy_draws(z.iloc[:, : model.dimensions], 1, 30, 1e-9, seed)
        return fake_fit(z, trials, model=model)


@pytest.fixture
def sampler(monkeypatch):
    sampler = Sampler()

    def fit(self, trials, *, seed, cores, progress=None, draws=None):
        return sampler(self, trials, seed, cores)

    monkeypatch.setattr(bs.Model, "fit", fit)
    monkeypatch.setattr(bs.Fit, "diagnose", lambda self: SimpleNamespace(converged=False))
    return sampler


def validate(**options):
    return bs.cross_validate(MODELS, TRIALS, **{"folds": 2, "seed": 1, "cores": 1} | options)


def test_a_grid_has_a_name_for_each_model():
    assert list(bs.model_grid()) == ["exponential", "student_t", "heavy_tailed"]
    grid = bs.model_grid({"fixed": KERNEL, "t": "student_t"}, range(2, 4), lapse=False)
    assert list(grid) == ["fixed, D=2", "fixed, D=3", "t, D=2", "t, D=3"]
    assert grid["t, D=3"] == bs.Model("student_t", 3, lapse=False)


def test_each_trial_is_scored_by_a_fit_that_did_not_see_it(sampler):
    result = validate(folds=3)
    truth = SUBJECT.log_likelihood(TRIALS)
    np.testing.assert_allclose(result.pointwise["D=2"], truth, atol=1e-6)
    assert [call[1] for call in sampler.calls[:3]] == [TRIALS[result.fold != k] for k in (1, 2, 3)]
    assert result.table["clearly_worse"].to_dict() == {"D=2": False, "D=1": True}
    triplets = -truth[TRIALS.per_row("n_references") == 2].mean()
    assert result.loss().loc["2-choose-1", "D=2"] == pytest.approx(triplets)
    np.testing.assert_allclose(result.loss("fold")["D=1"], result.fits.loc["D=1", "loss"])
    assert "NOT converge" in str(result)
    assert "new people" in " ".join(validate(by="participant").table.attrs["notes"])


def test_a_killed_grid_resumes(sampler, tmp_path):
    sampler.errors = {3: KeyboardInterrupt()}
    with pytest.raises(KeyboardInterrupt):
        validate(folder=tmp_path, seed=None)
    resumed = validate(folder=tmp_path, seed=None)
    assert len(sampler.calls) == 3 + 2
    pd.testing.assert_frame_equal(resumed.pointwise, validate(seed=resumed.seed).pointwise)


def test_only_the_same_job_is_reused(sampler, tmp_path):
    def fitted(trials=TRIALS, model=MODELS["D=2"], **options):
        before = len(sampler.calls)
        fits = bs.fit_models({"a": model}, trials, folder=tmp_path, **{"seed": 1} | options)
        assert fits["a"].trials == trials
        return len(sampler.calls) > before

    assert fitted()
    assert not fitted(cores=1)
    assert all([fitted(seed=2), fitted(TRIALS[1:]), fitted(model=MODELS["D=1"]), fitted(draws=9)])
    for path in tmp_path.glob("*.nc"):
        path.write_bytes(path.read_bytes()[:100])
    with pytest.warns(bs.BayessimWarning, match="damaged"):
        assert fitted()


def test_a_resumed_fit_has_the_columns_that_its_file_lacks(sampler, tmp_path):
    trials = bs.read_trials(TRIALS.to_frame().assign(email="a@example.org"))
    for _ in range(2):
        fit = bs.fit_models({"a": MODELS["D=2"]}, trials, folder=tmp_path, seed=1)["a"]
    assert len(sampler.calls) == 1 and "email" in fit.trials.to_frame()
    assert "email" not in bs.load(next(tmp_path.glob("*.nc"))).trials.to_frame()


def test_nothing_is_reused_under_other_stan_sources_or_priors(sampler, tmp_path, monkeypatch):
    def calls():
        bs.fit_models({"a": MODELS["D=2"]}, TRIALS, folder=tmp_path / "fits", seed=1)
        return len(sampler.calls)

    assert calls() == 1
    sources = shutil.copytree(source.STAN_DIRECTORY, tmp_path / "stan")
    monkeypatch.setattr(source, "STAN_DIRECTORY", sources)
    assert calls() == 1
    with (sources / "functions" / "lapse.stan").open("a") as file:
        file.write("// changed")
    assert calls() == 2
    monkeypatch.setattr(lapses, "LOCATION", replace(lapses.LOCATION, prior=bs.Normal(-2, 1)))
    assert calls() == 3


def test_one_failed_fit_does_not_lose_the_others(sampler, tmp_path):
    sampler.errors = {2: SamplingError("crashed")}
    with pytest.warns(bs.BayessimWarning, match="(?s)1 of 4 fits failed.*'D=1' in fold 2.*crashed"):
        result = validate(folder=tmp_path)
    assert list(result.table.index) == ["D=2"]
    assert "Left out" in result.table.attrs["notes"][0]
    assert result.fits["error"].notna().tolist() == [False, True, False, False]
    assert len(validate(folder=tmp_path).table) == 2
    assert len(sampler.calls) == 5


def test_if_every_fit_fails_the_error_is_raised(sampler):
    sampler.errors = dict.fromkeys((1, 2), SamplingError("crashed"))
    with pytest.raises(SamplingError, match="crashed"):
        bs.fit_models(MODELS, TRIALS, cores=1)


def test_trials_of_a_stimulus_in_one_fold_only_are_reported(sampler):
    rare = (TRIALS.shown == 0).any(axis=1)
    folds = np.where(rare, 0, np.arange(len(TRIALS)) % 2)
    with pytest.warns(bs.BayessimWarning, match=f"{rare.sum()} of 240 trials are not scored"):
        result = validate(folds=folds)
    np.testing.assert_array_equal(result.pointwise["D=2"].isna(), rare)
    assert np.isfinite(result.table["elpd"]).all()


def test_an_executor_gets_one_core_a_fit_and_stays_open(sampler):
    before = threadpool_info()
    with ThreadPoolExecutor(2) as pool:
        result = validate(executor=pool, cores=None)
        assert pool.submit(int).result() == 0
    assert {call[2] for call in sampler.calls} == {1}
    assert threadpool_info()[: len(before)] == before
    pd.testing.assert_frame_equal(result.pointwise, validate().pointwise)


@pytest.mark.parametrize("point", [False, True])
def test_cores_are_never_oversubscribed(point):
    job = Job("a", bs.Model(), TRIALS, 1, {}, point=point)
    for count in (0, 1, 3, 50):
        for cores in (1, 2, 6, 64):
            workers, each = share_cores([job] * count, cores)
            assert cores / 2 < workers * each <= cores
    assert share_cores([job] * 50, 8) == ((8, 1) if point else (2, 4))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drawz": 3}, "no option 'drawz'"),
        ({"executor": 4}, "Executor"),
        ({"folder": __file__}, "hold"),
    ],
)
def test_bad_options_are_refused_before_any_fit(sampler, options, message):
    with pytest.raises(bs.InputError, match=message):
        validate(**options)
    assert not sampler.calls


@pytest.mark.parametrize("options", [{"point": False, "folds": 2}, {"method": "loo"}])
def test_the_search_stops_when_the_loss_does(sampler, options):
    search = bs.search_dimensions(MODELS["D=1"], TRIALS, seed=1, cores=1, **options)
    assert (search.dimensions, search.model) == (2, MODELS["D=2"])
    assert sorted(search.table.index) == ["D=1", "D=2", "D=3"]
    assert (search.fit is not None) == ("method" in options)
    assert "stops falling after D=2" in str(search)


def test_the_search_says_when_it_ran_out_of_dimensions(sampler):
    with pytest.warns(bs.BayessimWarning, match="Raise max_dimensions"):
        bs.search_dimensions(MODELS["D=1"], TRIALS, method="loo", max_dimensions=2, cores=1)


def test_the_papers_search_finds_two_dimensions():
    square = pd.DataFrame([(x, y) for x in range(4) for y in range(3)], TRUTH.index) * 0.2
    trials = bs.VirtualSubject(square, KERNEL).respond(displays(TRUTH.index, 300), seed=0)
    search = bs.search_dimensions(bs.Model(KERNEL), trials, folds=3, seed=1, starts=1, cores=1)
    assert search.table["clearly_worse"]["D=1"]
    assert not search.table["clearly_worse"]["D=2"]


@pytest.mark.slow
def test_local_processes_give_the_same_result():
    options = {"point": True, "starts": 1}
    pd.testing.assert_frame_equal(
        validate(cores=2, **options).pointwise, validate(**options).pointwise
    )


def test_dask_workers_give_the_same_fits(tmp_path):
    distributed = pytest.importorskip("distributed")
    options = QUICK | {"chains": 1, "draws": 30, "warmup": 50, "seed": 1}
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        local_directory=str(tmp_path / "dask"),
    )
    with cluster, distributed.Client(cluster) as client:
        remote = bs.fit_models(MODELS, TRIALS, executor=client, folder=tmp_path, **options)
    assert len(list(tmp_path.glob("*.nc"))) == 2
    assert remote["D=2"].posterior.equals(MODELS["D=2"].fit(TRIALS, **options).posterior)
