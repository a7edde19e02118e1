"""Researchers' questions, put to a fit, and answered with their uncertainty."""

from bayessim.answers.agreement import feature_agreement
from bayessim.answers.axis_meanings import interpret_axes
from bayessim.answers.contrasts import attention_contrast, similarity_contrast
from bayessim.answers.neighbours import nearest_neighbours, probability_more_similar
from bayessim.answers.robust import robustness
from bayessim.answers.spaces import space_contrast
from bayessim.answers.tables import (
    coordinate_table,
    distance_table,
    export_tables,
    similarity_table,
)

__all__ = [
    "attention_contrast",
    "coordinate_table",
    "distance_table",
    "export_tables",
    "feature_agreement",
    "interpret_axes",
    "nearest_neighbours",
    "probability_more_similar",
    "robustness",
    "similarity_contrast",
    "similarity_table",
    "space_contrast",
]
