"""The rule by which a study stops, and the forecast of the trials until then."""

import math

import pandas as pd
import pytest

from analyses.benchmarks import design_stopping
from analyses.folders import RESULTS
from bayessim.design.stopping import trials_to_stop


def test_the_forecast_lies_between_those_for_random_and_for_ideal_trials():
    for now in (0.4, 0.7, 0.9, 0.94):
        about, low, high = trials_to_stop(now, 1000, 0.95)
        ideal, random = (1 - now**2) / (1 - 0.95**2), (now**-2 - 1) / (0.95**-2 - 1)
        assert ideal < 1 + about / 1000 < random and 1 <= low < about < high


def test_a_goal_that_is_reached_needs_nothing_and_one_that_is_nearly_reached_something():
    assert trials_to_stop(0.95, 1000, 0.95) == trials_to_stop(0.2, 1000, 0.1) == (0, 0, 0)
    assert min(trials_to_stop(0.95 - 1e-12, 1000, 0.95)) == 1


@pytest.mark.parametrize(("now", "goal"), [(0.1, 0.95), (-0.5, 0.95), (math.nan, 0.95), (0.9, 1)])
def test_there_is_no_forecast_from_a_fit_without_structure_or_for_perfection(now, goal):
    assert trials_to_stop(now, 1000, goal) is None


def test_the_range_holds_the_recorded_studies_of_the_birds():
    waves = pd.read_csv(RESULTS / "experiment_2_waves.csv")
    held = []
    for _, run in waves.query("condition == 'search-8-choose-2'").groupby("run"):
        *earlier, (end, goal) = run[["size", "estimated_r"]].to_numpy()
        for size, now in earlier:
            if 0.7 < now < 0.93:
                _, low, high = trials_to_stop(now, size, goal)
                held.append(low <= end - size <= high)
    assert len(held) > 100 and sum(held) > 0.8 * len(held)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayessim.BayessimWarning")
def test_studies_that_stop_have_reached_their_goal(tmp_path):
    stops = [
        design_stopping.one_study(name, setting, seed, tmp_path).iloc[-1]
        for name, setting in design_stopping.SETTINGS.items()
        for seed in range(201, 206)
    ]
    assert sum(stop["r"] >= design_stopping.GOAL for stop in stops) >= 16
