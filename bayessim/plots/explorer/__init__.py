"""The map to explore, for a notebook and for the report."""
