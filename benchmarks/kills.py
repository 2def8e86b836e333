"""`kill -9` at random moments of the daemon's writes: `python -m benchmarks.kills`. It fails at the first loss."""

import argparse
import itertools
import sys
import tempfile
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

from tests.support.broker import mosquitto
from tests.support.killing import ACTIVITIES, victim


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    activities = list(itertools.islice(itertools.cycle(ACTIVITIES), parser.parse_args().kills))
    with (
        redirect_stdout(sys.stderr),
        tempfile.TemporaryDirectory(prefix="kills-") as folder,
        mosquitto(Path(folder)) as broker,
        broker.subscribed() as inbox,
        victim(Path(folder), broker) as site,
    ):
        for number, activity in enumerate(activities, 1):
            site.kill_during(activity)
            print(f"Kill {number}: during {activity}", flush=True)
        kept, blemishes = site.check(inbox)
    print("Killed", ", ".join(f"{count} times during {name}" for name, count in Counter(activities).items()))
    print("Trainings:", ", ".join(f"{count} {what}" for what, count in site.trainings.items()))
    print("It started again each time, and kept all", ", ".join(f"{count} {what}" for what, count in kept.items()))
    print(", ".join(f"{count} {what}" for what, count in blemishes.items()))


if __name__ == "__main__":
    main()
