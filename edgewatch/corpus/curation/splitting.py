"""New splits that no group of duplicates and no day spans."""

import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

import numpy as np

from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.jobs.scoring import recall
from edgewatch.corpus.methods.duplicates import linked_parts
from edgewatch.corpus.table import Column, is_missing, text_column
from edgewatch.datasets.arrays import Rows
from edgewatch.errors import EdgewatchError
from edgewatch.sources.capture_time import date_file

_NAMES = ("train", "val", "test")


def parse_shares(text: str) -> dict[str, float]:
    """`80,10,10` as the shares of train, val and test. `80,20` has no test split."""
    try:
        shares = [float(word.removesuffix("%")) for word in re.split(r"\s*[,/:]\s*|\s+", text.strip())]
    except ValueError:
        shares = []
    if not 2 <= len(shares) <= len(_NAMES) or not all(0 <= share < 1e9 for share in shares) or not any(shares):
        raise EdgewatchError(f"{text!r} is not the shares of train, val and test. Write them like 80,10,10.")
    return {name: share / sum(shares) for name, share in zip(_NAMES, shares, strict=False) if share}


def new_splits(corpus: Corpus, rows: Rows, shares: Mapping[str, float]) -> Column:
    """A split for each of `rows`. The same set always gets the same splits."""
    recall(corpus, "duplicate_group")
    ties = [corpus.table.columns[name] for name in ("duplicate_group", "leak_group") if name in corpus.table.columns]
    links = np.concatenate([_links(column[rows]) for column in ties] + [_links(_days(corpus, rows))], axis=1)
    parts = linked_parts(len(rows), *links)
    sizes = np.bincount(parts)
    if len(sizes) < len(shares):
        raise EdgewatchError(
            f"These samples cannot fill {len(shares)} splits: shared days and duplicates tie them into "
            f"{len(sizes)} group{'s' * (len(sizes) > 1)}. Add pictures from other days, or drop the duplicates."
        )
    shuffled = np.random.default_rng(0).permutation(len(sizes))
    wanted, have, split_of = np.array(list(shares.values())) * len(rows), np.zeros(len(shares)), np.zeros_like(sizes)
    for placed, part in enumerate(shuffled[np.argsort(-sizes[shuffled], kind="stable")].tolist()):
        must_fill_empty = len(sizes) - placed <= np.count_nonzero(have == 0)
        split_of[part] = np.where(must_fill_empty & (have > 0), -np.inf, wanted - have).argmax()
        have[split_of[part]] += sizes[part]
    return text_column(shares)[split_of[parts]]


def _links(values: Column) -> Rows:
    """(2, links) that join each row to the first with the same value."""
    present = np.flatnonzero(~is_missing(values))
    _, first, same = np.unique(values[present], return_index=True, return_inverse=True)
    return np.stack([present, present[first[same]]])


def _days(corpus: Corpus, rows: Rows) -> Column:
    """The local day on which each sample was taken. A file's own date, which copying changes, does not count."""
    entries, zone = corpus.entries, corpus.settings.timezone

    def time_of(row: int) -> datetime | None:
        if "time" in entries.key_fields and (time := entries.columns["time"][row]):
            return datetime.fromisoformat(time)
        if entries.pictures and (dated := date_file(Path(entries.pictures[row]), zone)).undated_length is None:
            return dated.start
        return image.time if entries.labelled and (image := entries.labelled[row]) else None

    times = map(time_of, rows.tolist())
    return text_column(f"{time.astimezone(zone) if time.tzinfo else time:%F}" if time else "" for time in times)
