"""Measures edgewatch against its targets and prints the speed table of docs/results.md. Linux only."""

import argparse
import compileall
import multiprocessing
import os
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import edgewatch
from benchmarks.table import HEADER, rows_of, sections, write_part, write_section

# Modules of this package that have `rows()`, in the table's order.
PARTS = [
    "cost",
    "ingest",
    "capacity",
    "overload",
    "camera_list",
    "latency",
    "start",
    "replay_speed",
    "skipping",
    "year",
    "accuracy",
    "corpus_folder",
]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"only these of: {', '.join(PARTS)}")
    parser.add_argument("--write", action="store_true", help="also put the rows into docs/results.md")
    parser.add_argument(
        "--section",
        choices=sections(),
        metavar="NAME",
        help="with --write: measure nothing, and put the output of benchmarks.NAME from standard input into the page",
    )
    options = parser.parse_args()
    if options.section:
        if options.parts or not options.write:
            parser.error("--section goes with --write, and with no part")
        if not (printed := sys.stdin.read()).strip():
            parser.error("the benchmark printed nothing, so the page is unchanged")
        write_section(options.section, printed)
        return 0
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is named {', '.join(sorted(unknown))}. The parts are: {', '.join(PARTS)}")

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])  # The targets are for two cores.
    compileall.compile_dir(Path(edgewatch.__file__).parent, quiet=2)  # As installing it does.
    table, failed = HEADER, []
    for part in options.parts or PARTS:
        started = time.monotonic()
        try:
            # A process each, so that no part inherits another's memory or thread settings.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                rows = pool.submit(rows_of, part).result()
        except Exception:
            traceback.print_exc()
            failed.append(part)
            continue
        print(f"Measured {part} in {time.monotonic() - started:.0f} s", file=sys.stderr)
        table += "".join(row.markdown(part) for row in rows)
        if options.write:
            write_part(part, rows, PARTS)
    print(table, end="")
    if failed:
        print(f"Failed: {', '.join(failed)}", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
