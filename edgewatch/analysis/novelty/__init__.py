"""How far each sample is from its camera's reference, and which far parts are one thing."""
