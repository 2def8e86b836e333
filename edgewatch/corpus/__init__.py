"""Offline jobs on whole image sets. `edgewatch.corpus.api` gathers what a program needs."""
