"""Schemathesis on every route of the API: `python -m benchmarks.api_schema [EXAMPLES]`."""

import sys
import tempfile
from pathlib import Path

from tests.support.api_schema import run_schemathesis


def main(examples: str = "50") -> int:
    failed = 0
    for real_ids in (True, False):
        with tempfile.TemporaryDirectory() as folder:
            options = "--max-examples", examples, "--phases", "coverage,fuzzing"
            finished = run_schemathesis(Path(folder), *options, real_ids=real_ids)
        print(finished.stdout, finished.stderr, flush=True)
        failed |= finished.returncode
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
