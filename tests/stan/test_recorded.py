"""The programs keep the log densities and gradients that recorded/ holds, at fixed points.

They were recorded from one program for each family, written without parts. A change that is meant
to alter a model or its parameters must say why these move. Never record them again to pass.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bayessim as bs
from bayessim.backend.build import build
from bayessim.backend.run import runner
from bayessim.fitting import lapses
from tests.stan import test_embedding, test_features

FOLDER = Path(__file__).with_name("recorded")
# Participants' own weights have had other priors since, so these cases are of groups. Nobody
# could be a guesser then, and groups shared their places.
THEN = {"guessing": False, "places": "shared"}
CASES = {
    f"embedding, {name}": replace(model, attention=model.attention and "group", **THEN)
    for name, model in test_embedding.MODELS.items()
}
CASES |= {f"features, {name}": model for name, model in test_features.MODELS.items()}
with np.load(FOLDER / "densities.npz") as file:
    RECORDED = dict(file)


@pytest.fixture(scope="module")
def studies():
    table = bs.read_trials(FOLDER / "trials.csv.gz").to_frame()
    plain = table.drop(columns=["participant", "group"])
    return {"people": bs.read_trials(table), "plain": bs.read_trials(plain)}


# Spare dimensions have had another prior since, which the Langevin sampler's tests cover.
FIXED = {
    key.rpartition("/")[0]
    for key in RECORDED
    if getattr(CASES[key.split("/")[0]], "dimensions", None) != "auto"
}


@pytest.mark.parametrize("case", sorted(FIXED))
def test_value_and_gradient_are_as_recorded(case, studies, monkeypatch):
    # They say how lapse rates are centred and bent, and so what the recorded points mean.
    monkeypatch.setattr(lapses, "BALANCED_INFORMATION", 50.0)
    monkeypatch.setattr(lapses, "LEAST_TO_BEND", np.inf)
    # This prior has been made narrow since.
    monkeypatch.setattr(lapses, "SPREAD", replace(lapses.SPREAD, prior=bs.LogNormal(0.3, 0.4)))
    name, study = case.split("/")
    own = {key.rpartition("/")[2]: x for key, x in RECORDED.items() if key.startswith(f"{case}/")}
    own = {key.replace("z_raw", "z_unturned"): x for key, x in own.items()}  # as it is now named
    model = CASES[name].specify(studies[study])
    present = [name for name in model.widths if name in own]
    with runner(build(model.source), model.data) as stan:
        value, gradient = stan.log_density({name: own[name] for name in present}, jacobian=True)
    assert value == pytest.approx(own["lp"], rel=1e-11)
    expected = np.concatenate([own[f"gradient of {name}"] for name in present])
    np.testing.assert_allclose(gradient, expected, rtol=1e-8, atol=1e-8)
