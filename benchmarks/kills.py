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
    print(f"The daemon started again after each of {len(activities)} kills.")
    print("| What | How many |\n|---|---:|")
    counts = {f"kills during {name}": count for name, count in Counter(activities).items()}
    counts |= {f"trainings that {what}": count for what, count in site.trainings.items()}
    counts |= {f"{what}, all kept": count for what, count in kept.items()}
    for what, count in (counts | blemishes).items():
        print(f"| {what.capitalize()} | {count} |")


if __name__ == "__main__":
    main()
