"""Validated, labelled similarity judgments, and the files that they come from."""

from bayessim.trials.answered import Displays, Trials
from bayessim.trials.export import write_table
from bayessim.trials.files import read_table
from bayessim.trials.limits import MAX_DIMENSIONS, MAX_REFERENCES, MAX_STIMULI, MAX_TRIALS
from bayessim.trials.reader import read_displays, read_trials
from bayessim.trials.trial_type import ODD_ONE_OUT, TrialType

__all__ = [
    "MAX_DIMENSIONS",
    "MAX_REFERENCES",
    "MAX_STIMULI",
    "MAX_TRIALS",
    "ODD_ONE_OUT",
    "Displays",
    "TrialType",
    "Trials",
    "read_displays",
    "read_table",
    "read_trials",
    "write_table",
]
