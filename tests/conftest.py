import os

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")

# Spinning thread pools slow parallel test workers down many times over.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Its model is slow to load, so only the tests that are about it turn it on.
os.environ["EDGEWATCH_SECOND_LOOK"] = "false"

# No test may ask a cloud's metadata service, report usage, or listen beyond loopback.
os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


def pytest_collection_modifyitems(items):
    """The longest file begins first, so that no worker is left to run it alone at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith("tests/training/test_cases.py"))
