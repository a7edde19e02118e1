"""The embedding model: its parts, its starts and its fits."""
