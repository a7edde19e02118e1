"""Choices among stimuli, and the files that they come from."""

from bayessim.judgments.choices.answered import Displays, Trials
from bayessim.judgments.choices.reader import read_displays, read_trials
from bayessim.judgments.choices.trial_type import ODD_ONE_OUT, QUADRUPLE, TrialType, asked_type
from bayessim.tables.export import write_table
from bayessim.tables.files import read_table
from bayessim.tables.limits import MAX_DIMENSIONS, MAX_REFERENCES, MAX_STIMULI, MAX_TRIALS

__all__ = [
    "MAX_DIMENSIONS",
    "MAX_REFERENCES",
    "MAX_STIMULI",
    "MAX_TRIALS",
    "ODD_ONE_OUT",
    "QUADRUPLE",
    "Displays",
    "TrialType",
    "Trials",
    "asked_type",
    "read_displays",
    "read_table",
    "read_trials",
    "write_table",
]
