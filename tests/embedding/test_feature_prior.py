"""The prior from features: its density in Stan, recovery, and stimuli that nobody judged."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal

import bayessim as bs
from bayessim.backend.build import build
from bayessim.backend.run import runner
from bayessim.cli import main
from bayessim.embedding.parts.point import Point
from bayessim.embedding.search import starts
from bayessim.report import findings
from bayessim.trials import write_table
from tests.fits import KERNEL, QUICK, coordinates, displays

TRUTH = coordinates(30) * [1.3, 0.7]
# The first axis is rated, a little noisily. Nothing is known of the second.
RATED = (TRUTH[[0]] + coordinates(30, 1, seed=1, spread=0.03)).set_axis(["size"], axis=1)
TABLES = {"rated": RATED, "noise": coordinates(30, 200, seed=2)}
JUDGED, UNJUDGED = TRUTH.index[4:].tolist(), TRUTH.index[:4].tolist()
SUBJECT = bs.VirtualSubject(TRUTH, KERNEL)
TRIALS = SUBJECT.respond(displays(JUDGED, 500), seed=1)
SAMPLING = QUICK | {"seed": 1, "sampler": "langevin"}


@pytest.fixture(scope="module")
def fit():
    return bs.Model(KERNEL, 2, features=TABLES).fit(TRIALS, **SAMPLING | {"draws": 500})


@pytest.mark.parametrize("dimensions", ["auto", 2])
def test_stan_samples_the_stated_prior(dimensions):
    """Given the shares, the density is normal in the raw coordinates and loadings. So it gives the
    coordinates' covariance, and those can be integrated out to leave the shares' own prior."""
    trials = SUBJECT.respond(bs.random_displays(JUDGED[:7], 20, n_references=4, seed=1), seed=1)
    most = 2 if dimensions == "auto" else None
    model = bs.Model(KERNEL, dimensions, max_dimensions=most, features=TABLES).specify(trials)
    z = TRUTH.loc[JUDGED[:7]].to_numpy()
    init, program = starts.sampling_init(model, Point(z, np.zeros((1, 2)))), build(model.source)
    kernels = [basis.patterns @ basis.patterns.T for basis in model.known.bases]
    centring, leftovers = np.eye(7) - 1 / 7, []
    with (
        runner(program, model.data) as stan,
        runner(program, model.data | {"use_priors": 0}) as bare,
        stan.worker() as posterior,
        bare.worker() as likelihood,
    ):
        places = [
            np.flatnonzero(
                posterior.position(init | {name: init[name] + 1}) - posterior.position(init)
            )
            for name in ("z_unturned", "loading_raw")
        ]
        raw = np.concatenate(places)
        for log_odds in np.random.default_rng(0).normal(0, 2, (2, 2, 2)):
            origin = posterior.checked_position(init | {"share_log_odds": log_odds}).copy()
            origin[raw] = 0
            points = origin + np.eye(len(origin))[raw]
            slopes = [posterior.log_density(x)[1] - likelihood.log_density(x)[1] for x in points]
            precision = -np.array(slopes)[:, raw]
            maps = np.array([posterior.variables(x)["z_raw"] for x in points])
            spread = posterior.variables(origin)["raw_spread"]
            for axis in range(2):
                share = softmax([*log_odds[axis], 0])
                stated = share[0] * kernels[0] + share[1] * kernels[1] + share[2] * centring
                along = maps[:, :, axis] @ centring
                found = along.T @ np.linalg.solve(precision, along) / spread[axis] ** 2
                np.testing.assert_allclose(found, stated, atol=1e-8)
            height = posterior.log_density(origin)[0] - likelihood.log_density(origin)[0]
            own = multivariate_normal([-1, -1], 9 + 1.5**2 * np.eye(2)).logpdf(log_odds.T).sum()
            leftovers.append(height - np.linalg.slogdet(precision)[1] / 2 - own)
    assert leftovers[0] == pytest.approx(leftovers[1], abs=1e-7)


def test_a_start_is_where_it_was_asked_to_be():
    model = bs.Model(KERNEL, max_dimensions=3, features=TABLES).specify(TRIALS)
    z = coordinates(26, 3).to_numpy() * [1, 0.5, 0.2]
    point = Point(z - z.mean(axis=0), np.zeros((1, 3)))
    with runner(build(model.source), model.data) as stan, stan.worker() as worker:
        found = worker.variables(worker.checked_position(model.init(point)))
    np.testing.assert_allclose(found["z_raw"] * found["axis_factor"], point.z, atol=1e-8)


def test_each_table_gets_its_share_of_each_axis(fit):
    shares = fit.feature_shares()
    assert shares.loc[("rated", 1), "mean"] > 0.75 and shares.loc[("rated", 2), "mean"] < 0.25
    true = TRUTH.loc[JUDGED].var()
    assert shares.loc[("rated", "all"), "mean"] == pytest.approx(true[0] / true.sum(), abs=0.15)
    [note] = fit.notes()
    assert "'noise' explains nothing" in note
    assert "feature_share[rated]" in fit.diagnose().table.index
    assert any("'rated' accounts for" in text for text in findings.of_fit(fit, None))
    assert "feature_share[noise]" in az.summary(fit.idata, var_names="feature_share").index


def test_unjudged_stimuli_are_placed_as_far_as_their_features_tell(fit):
    assert fit.stimuli == tuple(TRUTH.index)
    z = fit.embedding()
    mean, sd = (x(("chain", "draw")).to_pandas() for x in (z.mean, z.std))
    design = np.c_[mean.loc[JUDGED], np.ones(26)]
    to_truth = np.linalg.lstsq(design, TRUTH.loc[JUDGED, 0])[0]
    placed = np.c_[mean.loc[UNJUDGED], np.ones(4)] @ to_truth
    np.testing.assert_allclose(placed, TRUTH.loc[UNJUDGED, 0], atol=0.15)
    assert (sd.loc[UNJUDGED].min() > sd.loc[JUDGED].median()).all()
    assert sd.loc[UNJUDGED, 2].mean() == pytest.approx(mean.loc[JUDGED, 2].std(), rel=0.3)
    unseen = SUBJECT.respond(displays(TRUTH.index, 400, seed=2), seed=2)
    unseen = unseen[unseen.shown[:, 0] < 4]
    assert -fit.log_predictive(unseen).mean() < np.log(56) - 0.3


def test_a_saved_fit_takes_further_stimuli(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = bs.load(tmp_path / "fit.nc")
    assert loaded.model == fit.model and loaded.similarity().equals(fit.similarity())
    twin = {name: x.loc[["s01"]].rename(index={"s01": "twin"}) for name, x in TABLES.items()}
    larger = loaded.with_stimuli(twin)
    similarity = larger.similarity()
    same = {"stimulus": JUDGED, "other": JUDGED}
    np.testing.assert_allclose(similarity.sel(same), fit.similarity().sel(same))
    z = larger.embedding().mean(("chain", "draw"))
    np.testing.assert_allclose(z.sel(stimulus="twin"), z.sel(stimulus="s01"), atol=0.05)
    assert (bs.design_trials(larger, 15, seed=1) == "twin").any(axis=None)
    with pytest.raises(bs.InputError, match="with_stimuli"):
        bs.design_trials(fit, 5, new_stimuli=["twin"])
    with pytest.raises(bs.InputError, match="dict with the same names"):
        fit.with_stimuli(twin["rated"])
    assert "favours them" in " ".join(bs.feature_agreement(fit, RATED).attrs["notes"])


def test_an_extended_fit_keeps_its_loadings_in_the_frame_of_its_coordinates(fit):
    longer = fit.extend(20, cores=1, check=False)
    known, draws = longer.specification.known, longer.posterior.isel(chain=1)
    parts = known.variances(draws["z"].values, draws["feature_loading"].values).sum(axis=-1)
    np.testing.assert_allclose(parts[:, :2] / parts.sum(1, keepdims=True), draws["feature_share"])


def test_whole_stimuli_are_held_out():
    models = {name: bs.Model(KERNEL, 2, features=x) for name, x in TABLES.items()}
    triplets = SUBJECT.respond(
        bs.random_displays(JUDGED, 900, n_references=2, n_select=1, seed=1), seed=1
    )
    options = {"folds": 4, "by": "stimulus", "point": True, "starts": 1, "seed": 1, "cores": 1}
    result = bs.cross_validate(models, triplets, **options)
    assert result.pointwise.notna().all(axis=None)
    loss = -result.pointwise.mean()
    assert loss["rated"] < np.log(2) - 0.03 < loss["noise"]  # which a leak would beat


def test_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_table(TRIALS.to_frame(), "trials.csv")
    RATED[4:].to_csv("sizes.csv")
    RATED[:4].to_csv("more.csv")
    short = "--dimensions 2 --chains 1 --warmup 50 --draws 30 --sampler langevin --cores 1 --seed 1"
    assert main(f"fit trials.csv --features sizes.csv -o fit.nc {short}".split()) == 0
    assert "sizes" in capsys.readouterr().out.partition("Share of the variance")[2]
    for source in ("fit.nc --features more.csv", "--features sizes.csv"):
        assert main(f"design {source} -n 10 --seed 1 -o next.csv".split()) == 0
        shown = pd.read_csv("next.csv").isin(UNJUDGED).any(axis=None)
        assert shown == source.startswith("fit")


@pytest.mark.slow
@pytest.mark.parametrize("truth", ["process", "linear"])
def test_intervals_of_unjudged_stimuli_cover(truth):
    """A linear truth is simpler than the prior expects, and its intervals are too wide."""
    from argparse import Namespace

    from analyses.benchmarks.known_features import covered

    lengths = {"chains": 1, "warmup": 100, "draws": 200, "thin": 1, "sampler": "langevin"}
    found = covered(truth, Namespace(studies=30, cores=1, **lengths))
    for kind in ("one unjudged", "both unjudged"):
        margin = 3 * found[kind]["monte_carlo_error"]
        highest = 0.9 + margin if truth == "process" else 0.97
        assert 0.9 - margin < found[kind]["covered"] < highest
        assert found[kind]["width"] > found["both judged"]["width"]
