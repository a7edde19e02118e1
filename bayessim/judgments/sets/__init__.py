"""A whole set of stimuli at once: sorts, and arrangements on a board."""
