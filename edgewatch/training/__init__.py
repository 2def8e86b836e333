"""The trainer, the gate and model versions."""
