"""Items, the day's budget, verdicts, labels and the correction rate."""
