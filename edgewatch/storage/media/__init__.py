"""Pictures and models are kept by key, in a folder or a bucket."""
