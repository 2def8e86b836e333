"""Every corpus benchmark in one run: `python -m benchmarks.corpus`."""

from importlib import import_module

if __name__ == "__main__":
    for part in (
        "speed",
        "classes",
        "boxes",
        "digits",
        "explore",
        "export",
        "round_trips",
        "cleaning",
        "planted",
        "growth",
        "text",
    ):
        import_module(f"benchmarks.corpus_{part}").main()
        print(flush=True)
