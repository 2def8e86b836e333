"""Following things from sample to sample."""
