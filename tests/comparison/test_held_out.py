"""What is held out must not break the fit of the rest."""

import pandas as pd
import pytest

import bayessim as bs
from bayessim.comparison.fold_models import for_fold
from tests.fits import KERNEL, coordinates, displays, fake_fit, noisy_draws

SUBJECT = bs.VirtualSubject(coordinates(), KERNEL)
TRIALS = SUBJECT.respond(displays(SUBJECT.stimuli, 120, participants=6), seed=0)
TRIPLET = ["query", "ref1", "ref2"]
KNOWN = pd.DataFrame(
    {"participant": TRIALS.participants, "age": [20, 31, 45, 52, 70, 28], "hand": list("lrrrrr")}
)


@pytest.mark.parametrize(
    ("table", "kept", "left_out"),
    [
        (KNOWN, ["age"], ["hand"]),
        (KNOWN.assign(hand=[1, 0, 0, 0, 0, 0]), ["age"], ["hand"]),
        (KNOWN.assign(hand=[0, *KNOWN["age"][1:]]), ["age"], ["hand"]),
        (KNOWN.assign(hand=list("lllrrr")), ["age", "hand"], []),
        (KNOWN.drop(columns="age"), [], ["hand"]),
    ],
    ids=["a level", "a number", "follows from another", "varies still", "the only one"],
)
def test_a_fold_loses_just_the_covariates_that_it_cannot_estimate(table, kept, left_out):
    fitted = TRIALS[TRIALS.participant > 0]
    model, found = for_fold(bs.Model(covariates=table), fitted)
    assert (list(model.covariates.table) if model.covariates else [], found) == (kept, left_out)
    assert model.specify(fitted).individuals.roster


def test_a_model_with_a_rare_covariate_is_ranked():
    models = {
        "explained": bs.Model(dimensions=2, covariates=KNOWN),
        "plain": bs.Model(dimensions=2),
    }
    options = {"folds": 2, "by": "participant", "point": True, "starts": 1, "seed": 1, "cores": 1}
    result = bs.cross_validate(models, TRIALS, **options)
    assert set(result.table.index) == set(models) and result.pointwise.notna().all(axis=None)
    note = f"In fold {result.fold[TRIALS.participant == 0][0]}, 'explained' was fitted without"
    assert f"{note} 'hand'" in result.table.attrs["notes"][-1]


@pytest.mark.filterwarnings("error:.*never share")
def test_held_out_trials_need_not_link_the_stimuli():
    fit = fake_fit(noisy_draws(coordinates(), 1, 20), TRIALS)
    apart = pd.DataFrame([SUBJECT.stimuli[:3], SUBJECT.stimuli[3:6]], columns=TRIPLET)
    assert len(fit.log_predictive(apart)) == len(SUBJECT.log_likelihood(apart)) == 2
    assert fit.score(apart).loc["all", "loss"] == pytest.approx(-fit.log_predictive(apart).mean())
    with pytest.raises(bs.BayessimWarning, match="2 sets that never share a trial"):
        bs.Model().fit(apart)
