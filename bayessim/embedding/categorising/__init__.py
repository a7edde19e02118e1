"""Category answers over the draws of a space that other judgments have made."""
