"""Acting on what the jobs find: decisions, the set as they leave it, and its export."""
