"""The Frigate recorder: its config file, its events and its timeline."""
