"""The steps from a table to judgments that every kind takes."""
