"""Category answers, and confusions, in which each stimulus is its own category."""
