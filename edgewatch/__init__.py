"""Finds the few camera frames a person should see, and learns from what they say."""
