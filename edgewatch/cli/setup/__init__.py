"""`edgewatch init`: from a few answers, and Frigate's config if there is one, to a first config file."""
