"""Reference, threshold, novelty, doubt, rules and grouping into items. No I/O and no clock."""
