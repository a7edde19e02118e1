"""Files as tables of text cells, with the place that each came from."""
