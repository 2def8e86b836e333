"""From verdicts to labels, the correction rate, training, the gate and model versions."""
