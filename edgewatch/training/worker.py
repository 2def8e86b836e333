"""The training process. It dies, with all that it started, as soon as the program that started it does."""

import json
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path


def main() -> None:
    job = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=_die_with_parent, daemon=True).start()
    # Before the imports: on Linux a thread that already exists keeps its priority.
    os.nice(int(sys.argv[1]))
    with suppress(OSError):
        # When memory runs out, training goes and the cameras stay.
        Path("/proc/self/oom_score_adj").write_text("1000")

    from edgewatch.config import Settings
    from edgewatch.storage.database.store import Store
    from edgewatch.training.retraining import run_training

    settings = Settings.model_validate(job["settings"])
    run_training(Store.open(settings), settings, job["claim"])


def _die_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
