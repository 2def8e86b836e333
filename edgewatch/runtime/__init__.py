"""Camera workers, shared inference, supervision and replay."""
