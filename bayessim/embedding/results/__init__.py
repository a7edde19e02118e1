"""What a fitted embedding predicts and reports."""
