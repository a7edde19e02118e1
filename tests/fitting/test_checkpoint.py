"""A fit that was stopped resumes, and ends with the draws of one that was not."""

import subprocess
import sys

import pytest

import bayessim as bs
from bayessim.backend.worker import Worker
from bayessim.inference import chains
from tests.backend.stand_ins import commands_naming, wait_until
from tests.fits import KERNEL, coordinates, displays

SUBJECT = bs.VirtualSubject(coordinates(9), KERNEL)
TRIALS = SUBJECT.respond(displays(SUBJECT.stimuli, 80, participants=3), seed=1)
OPTIONS = {"chains": 2, "draws": 20, "warmup": 50, "cores": 1, "check": False}


@pytest.mark.parametrize("sampler", ["nuts", "langevin"])
def test_whichever_pieces_are_missing_the_draws_are_the_same(sampler, tmp_path, monkeypatch):
    monkeypatch.setattr(chains, "SECONDS_A_RUN", 0.002 if sampler == "langevin" else 0.02)
    options = OPTIONS | {"sampler": sampler, "seed": 3}
    expected = bs.Model().fit(TRIALS, **options)
    bs.Model().fit(TRIALS, checkpoint=tmp_path, **options)
    pieces = sorted(tmp_path.glob("*.npz"))
    assert len(pieces) > 6
    for piece in pieces[2::2]:
        piece.unlink()
    pieces[-1 - len(pieces) % 2].write_bytes(b"PK cut short")
    with pytest.warns(bs.BayessimWarning, match="damaged"):
        resumed = bs.Model().fit(TRIALS, checkpoint=tmp_path, **options | {"cores": 2})
    assert resumed.idata.identical(expected.idata)


def test_finished_work_is_not_done_again_and_the_seed_is_remembered(tmp_path, monkeypatch):
    first = bs.Model().fit(TRIALS, checkpoint=tmp_path, **OPTIONS)
    monkeypatch.setattr(Worker, "__init__", lambda *_: pytest.fail("it ran again"))
    again = bs.Model().fit(TRIALS, checkpoint=tmp_path, **OPTIONS)
    assert again.info["seed"] == first.info["seed"] and again.posterior.identical(first.posterior)


def test_another_fits_checkpoint_is_refused(tmp_path):
    options = OPTIONS | {"seed": 1, "checkpoint": tmp_path, "sampler": "langevin"}
    bs.Model(dimensions=2).fit(TRIALS, **options)
    others = [
        (2, TRIALS[1:], {}),
        (3, TRIALS, {}),
        (2, TRIALS, {"seed": 2}),
        (2, TRIALS, {"thin": 3}),
    ]
    for dimensions, trials, change in others:
        with pytest.raises(bs.InputError, match="checkpoint of another fit"):
            bs.Model(dimensions=dimensions).fit(trials, **options | change)


def test_a_killed_command_resumes(tmp_path):
    TRIALS.to_frame().to_csv(tmp_path / "trials.csv", index=False)
    words = "fit trials.csv --sampler langevin --seed 1 --draws 30 --thin 50 --cores 1 -o fit.nc"
    command = [sys.executable, "-m", "bayessim", *words.split(), "--checkpoint", "kept"]
    (tmp_path / "tmp").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(tmp_path / "tmp"))
        with subprocess.Popen(command, cwd=tmp_path) as process:
            wait_until(lambda: len(list(tmp_path.glob("kept/*.npz"))) >= 4)
            process.kill()
    wait_until(lambda: not commands_naming(tmp_path / "tmp"), 20)
    assert not (tmp_path / "fit.nc").exists()
    subprocess.run(command, cwd=tmp_path, check=True)
    options = {"sampler": "langevin", "seed": 1, "draws": 30, "thin": 50, "check": False}
    expected = bs.Model().fit(tmp_path / "trials.csv", **options)
    assert bs.load(tmp_path / "fit.nc").posterior.identical(expected.posterior)
