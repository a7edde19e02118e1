"""Choosing the next trials, handing them out, and planning a budget."""

from bayessim.design.batch_files import write_batch
from bayessim.design.batches import assign_trials
from bayessim.design.designer import design_trials
from bayessim.design.gain import information_gain
from bayessim.design.planner import plan_study
from bayessim.design.stopping import expected_correlation
from bayessim.design.study_plan import Plan
from bayessim.design.type_ranking import rank_trial_types

__all__ = [
    "Plan",
    "assign_trials",
    "design_trials",
    "expected_correlation",
    "information_gain",
    "plan_study",
    "rank_trial_types",
    "write_batch",
]
