"""When a rule fires, and what is counted in a zone."""
