"""Choices among stimuli: selections, rankings and the odd one out."""
