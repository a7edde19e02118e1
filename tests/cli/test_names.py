"""Two commands at once never take the same free name."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bayessim as bs
from bayessim.cli import main, report
from bayessim.cli.destinations import claimed
from tests.fits import coordinates, fake_fit, noisy_draws


def test_a_fit_that_ends_during_another_is_kept(bayessim, fake, monkeypatch):
    def fit(model, trials, seed, **settings):
        if seed == 1:
            assert main(["fit", "judgments.csv", "--seed", "2"]) == 0
        return type(fake)(fake.model, fake.trials, fake.idata, fake.info | {"seed": seed})

    monkeypatch.setattr(bs.Model, "fit", fit)
    assert bayessim("fit judgments.csv --seed 1").out.endswith("Saved to judgments-fit-2.nc\n")
    assert [bs.load(f"judgments-fit{x}.nc").info["seed"] for x in ("", "-2")] == [2, 1]


def test_a_report_that_ends_during_another_is_kept(bayessim, fake, monkeypatch):
    def write_report(fits, path, title, **options):
        if title == "outer":
            assert main(["report", "fit.nc", "--title", "inner"]) == 0
        path.write_text(title)

    fake.save("fit.nc")
    monkeypatch.setattr(report, "write_report", write_report)
    assert bayessim("report fit.nc --title outer").code == 0
    assert {path.read_text() for path in Path().glob("*.html")} == {"inner", "outer"}


def test_claims_never_collide_and_an_unused_one_leaves_no_file(tmp_path, monkeypatch):
    def write(number):
        with claimed(None, "out.txt") as path:
            if number % 2:
                path.write_text(str(number))

    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(80)))
    assert sorted(int(path.read_text()) for path in tmp_path.iterdir()) == list(range(1, 80, 2))


def test_a_comparison_never_replaces_the_fits_of_another(bayessim, monkeypatch):
    def fit(model, trials, seed, cores, progress):
        z = noisy_draws(coordinates(len(trials.stimuli)), 2, 20, seed=seed)
        made = fake_fit(z, trials)
        return type(made)(made.model, trials, made.idata, made.info | {"seed": seed})

    def seeds():
        return {str(x): bs.load(x).info["seed"] for x in Path().glob("judgments-fits*/*.nc")}

    monkeypatch.setattr(bs.Model, "fit", fit)
    command = "compare judgments.csv --cores 1 --kernel student_t"
    for options in ("--seed 1", "--seed 2", "--seed 2", "exponential --seed 1"):
        result = bayessim(f"{command} {options}")
        assert result.code == 0
    assert "report judgments-fits/student_t.nc judgments-fits/exponential.nc" in result.err
    assert seeds() == {
        "judgments-fits/student_t.nc": 1,
        "judgments-fits/exponential.nc": 1,
        "judgments-fits-2/student_t.nc": 2,
    }
    bayessim(f"{command} --seed 3 -o judgments-fits-2")
    assert seeds()["judgments-fits-2/student_t.nc"] == 3
