import inspect
import io
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import bayessim as bs
from bayessim.backend import health
from bayessim.cli import COMMANDS, options
from tests.plots.studies import families, stuck_fit


@pytest.fixture
def calls(monkeypatch, fake):
    """What `Model.fit` is asked for. It answers with `calls.result` and samples nothing."""
    calls = SimpleNamespace(made=[], result=fake)

    def fit(model, trials, **settings):
        calls.made.append(SimpleNamespace(model=model, trials=trials, settings=settings))
        return calls.result

    monkeypatch.setattr(bs.Model, "fit", fit)
    return calls


@pytest.mark.parametrize("name", COMMANDS)
def test_help(bayessim, name):
    result = bayessim(f"{name} --help")
    assert result.code == 0 and f"usage: bayessim {name}" in result.out


def test_check_prints_the_summary_or_a_table_that_reads_back(bayessim, fake):
    assert bayessim("check judgments.csv").out.startswith(f"{fake.trials}\n  layout:")
    Path("again.csv").write_text(bayessim("check judgments.csv --table").out)
    assert bs.read_trials("again.csv") == fake.trials


def test_check_takes_several_files_a_column_map_and_bad_rows(bayessim):
    Path("ann.csv").write_text("target,ref1,ref2\n=a,b,c\nb,b,b\n,b,c\n")
    Path("bo.csv").write_text("target,ref1,ref2\nc,007,b\n")
    line = "check ann.csv bo.csv --column target=query --table"
    refused, result = bayessim(line), bayessim(f"{line} --skip-bad-rows")
    assert (refused.code, refused.out) == (1, "") and "--skip-bad-rows" in refused.err
    assert result.code == 0 and result.err.startswith("Warning: Skipped")
    table = pd.read_csv(io.StringIO(result.out), dtype=str)
    assert table[["query", "ref1", "participant"]].to_numpy().tolist() == [
        ["'=a", "b", "ann"],
        ["c", "007", "bo"],
    ]


def test_check_gives_the_verdict_of_a_saved_fit_by_any_name(bayessim, fake):
    fake.save("saved.h5")
    assert str(fake.diagnose()) in bayessim("check saved.h5").out


def test_fit_saves_under_a_free_name_and_keeps_the_defaults(bayessim, calls, fake):
    for name in ("judgments-fit.nc", "judgments-fit-2.nc"):
        result = bayessim("fit judgments.csv --dimensions 3")
        assert result.code == 0 and f"Saved to {name}" in result.out
        assert "Verdict: converged" in result.out and "Fitting" in result.err
        assert bs.load(name).trials == fake.trials
    assert calls.made[0].model == bs.Model(dimensions=3)
    assert calls.made[0].settings == {"start": None, "checkpoint": None, "without": {}}


@pytest.mark.parametrize(
    ("line", "model"),
    [
        ("", bs.Model()),
        ("--paper --dimensions 3", bs.Model.paper("exponential", 3)),
        ("--no-lapse --smoothing 0 --no-sensitivity", bs.Model(**options.PAPER)),
        ("--kernel student-t --attention none", bs.Model("student_t", attention=None)),
        ("--no-sharpness --max-dimensions 5", bs.Model(sharpness=False, max_dimensions=5)),
        (
            "--parameter tau=1 --parameter rho=uniform(1,3)",
            bs.Model(bs.Exponential(tau=1, rho=bs.Uniform(1, 3))),
        ),
    ],
)
def test_model_options(bayessim, calls, line, model):
    assert bayessim(f"fit judgments.csv {line}").code == 0
    assert calls.made[0].model == model


def test_sampler_options(bayessim, calls, fake):
    fake.save("old.nc")
    bayessim("fit judgments.csv --seed 0 --target-accept 0.99 --no-progress --start old.nc")
    settings = calls.made[0].settings
    assert settings.pop("start").stimuli == fake.stimuli
    assert settings.pop("without") == {}
    assert settings == {"seed": 0, "target_accept": 0.99, "progress": False, "checkpoint": None}


def test_every_keyword_of_the_model_and_its_fit_has_an_option(bayessim):
    names = {*inspect.signature(bs.Model).parameters, *inspect.signature(bs.Model.fit).parameters}
    names |= set(inspect.signature(bs.read_trials).parameters)
    text = bayessim("fit --help").out
    for name in names - {"self", "trials", "source", "columns", "check"}:
        assert f"--{name.replace('_', '-').replace('priors', 'prior')}" in text


@pytest.mark.parametrize(("option", "code"), [("", 0), ("--strict", 3)])
def test_an_unconverged_fit_is_saved_and_flagged(bayessim, calls, option, code):
    calls.result = stuck_fit()
    result = bayessim(f"fit judgments.csv -o out.nc {option}")
    assert result.code == code and Path("out.nc").exists()
    assert "NOT converged" in result.out and "did NOT converge" in result.err


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("", 2, "commands:"),
        ("fit missing.csv", 1, "missing.csv"),
        ("fit judgments.csv -o judgments.csv", 1, "is an input"),
        ("fit judgments.csv -o link.csv", 1, "is an input"),
        ("fit judgments.csv --start a.nc -o a.nc", 1, "is an input"),
        ("fit judgments.csv -o nowhere/fit.nc", 1, "no folder"),
        ("fit judgments.csv -o .", 1, "is a folder"),
        ("fit judgments.csv --dimensions 0", 1, "is 0"),
        ("fit judgments.csv --dimensions many", 2, "neither a whole number nor auto"),
        ("fit judgments.csv --kernel gauss", 2, "heavy_tailed"),
        ("fit judgments.csv --paper --lapse", 1, "--paper turns --lapse off"),
        ("fit judgments.csv --parameter alpha=1", 1, "rho, tau, beta, gamma"),
        ("fit judgments.csv --parameter tau=exit(1,2)", 1, "Give a number, or a prior"),
        ("fit judgments.csv --parameter tau=1 --parameter tau=2", 1, "twice"),
        ("fit judgments.csv --column target", 2, "= sign"),
        ("fit a.nc", 1, "is a saved fit"),
        ("compare judgments.csv -o judgments.csv", 1, "cannot be made"),
        ("compare judgments.csv --by participant", 1, "--folds"),
        ("compare a.nc --dimensions 2", 1, "--dimensions needs trials"),
        ("compare a.nc a.nc", 1, "twice"),
        ("report judgments.csv", 1, "not a saved fit"),
        ("report cut.nc", 1, "cut short"),
        ("report a.nc -o a.nc", 1, "is an input"),
        ("report a.nc --color family", 1, "--stimuli"),
        ("demo -o judgments.csv", 1, "cannot be made"),
    ],
)
def test_a_mistake_gets_a_message_before_any_sampling(bayessim, calls, fake, line, code, message):
    Path("link.csv").symlink_to("judgments.csv")
    if "a.nc" in line:
        fake.save("a.nc")
    Path("cut.nc").write_bytes(b"\x89HDF\r\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = bayessim(line)
    assert (result.code, result.out) == (code, "") and message in result.err
    assert not calls.made and {path: path.read_bytes() for path in Path().iterdir()} == before


def test_compare_ranks_saved_fits(bayessim, fake):
    fake.save("good.nc")
    stuck_fit().save("stuck.nc")
    result = bayessim("compare stuck.nc good.nc")
    assert [line.split()[0] for line in result.out.splitlines()[:3]] == ["elpd", "good", "stuck"]
    assert "'stuck' did NOT converge" in result.out
    table = pd.read_csv(io.StringIO(bayessim("compare stuck.nc good.nc --table").out), index_col=0)
    assert table.loc["good", "elpd"] == pytest.approx(fake.loo().elpd)


def test_report(bayessim, fake):
    fake.save("fit.nc")
    families(fake).to_csv("stimuli.csv", index=False)
    result = bayessim("report fit.nc --stimuli stimuli.csv --color family --held-out judgments.csv")
    assert (result.code, result.out) == (0, "Saved to fit.html\n")
    assert "Calibration" in Path("fit.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("ok", "code", "mark"), [(True, 0, "ok"), (False, 1, "FAULT")])
def test_doctor(bayessim, monkeypatch, ok, code, mark):
    monkeypatch.setattr(health, "findings", lambda: [health.Finding("cache", ok, "one\ntwo")])
    result = bayessim("doctor")
    assert (result.code, result.out.split()) == (code, [mark, "cache", "one", "two"])
