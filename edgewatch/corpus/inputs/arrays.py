"""Embeddings, labels and scores that come as NumPy arrays."""

from pathlib import Path

import numpy as np

from edgewatch.corpus.cache import file_stamp
from edgewatch.corpus.inputs.entries import ClassScores, Entries, printable
from edgewatch.corpus.methods.uncertainty import as_probabilities
from edgewatch.corpus.table import Column, text_column
from edgewatch.datasets.arrays import unit_rows
from edgewatch.errors import EdgewatchError

MAX_DIMS = 65_536


def load_array(path: Path) -> Column:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise EdgewatchError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, EOFError) as error:
        raise EdgewatchError(f"{path} is not a whole .npy file of numbers or text: {error}") from None


def check_numbers(array: Column, name: str, rows: int | None = None) -> Column:
    """`array`, if it is (rows, columns) of finite numbers."""
    if array.ndim != 2 or not array.size or array.shape[1] > MAX_DIMS or array.dtype.kind not in "fiub":
        raise EdgewatchError(
            f"{name} must hold numbers in one row a sample and 1 to {MAX_DIMS:,} columns. "
            f"It has the shape {array.shape} and the type {array.dtype}."
        )
    if rows is not None and len(array) != rows:
        raise EdgewatchError(f"{name} has {len(array)} rows, and the set has {rows}.")
    if len(bad := np.flatnonzero(~((array.max(axis=1) < np.float32(1e15)) & (array.min(axis=1) > np.float32(-1e15))))):
        raise EdgewatchError(f"Row {bad[0]} of {name}, counting from 0, holds NaN, infinity or a number past 1e15.")
    return array


def read_embeddings(path: Path) -> Entries:
    return embedding_entries(load_array(path), printable(path), file_stamp(path))


def embedding_entries(vectors: Column, name: str, content: str) -> Entries:
    check_numbers(vectors, name)
    if len(empty := np.flatnonzero(~vectors.any(axis=1))):
        raise EdgewatchError(
            f"Row {empty[0]} of {name}, counting from 0, is all zeros, so it has no direction to compare."
        )
    return Entries(name, content, {"row": np.arange(len(vectors))}, ["row"], unit_rows(vectors))


def class_labels(labels: Column, name: str, rows: int) -> Column:
    """As text. NaN and "" mean unlabelled."""
    if labels.shape != (rows,):
        raise EdgewatchError(
            f"{name} must hold one label for each of the {rows} rows. It has the shape {labels.shape}."
        )
    if labels.dtype.kind == "f":
        return text_column("" if np.isnan(label) else f"{label:.15g}" for label in labels.tolist())
    return text_column(labels.astype(str).tolist())


def class_scores(scores: Column, name: str, entries: Entries) -> ClassScores:
    """The columns have no names: they are the classes 0, 1, 2 ... or else the labels in sorted order."""
    count = check_numbers(scores, name, len(entries)).shape[1]
    if count < 2:
        raise EdgewatchError(f"{name} needs a column for each class, and has only one.")
    labels, classes = set(entries.columns.get("label", ())) - {""}, [str(number) for number in range(count)]
    if not labels.issubset(classes):
        if len(labels) != count:
            raise EdgewatchError(f"{name} has {count} columns for {len(labels)} classes. Name them, in a CSV file.")
        classes = sorted(labels, key=int if all(label.isdecimal() for label in labels) else str)
    return ClassScores(tuple(classes), as_probabilities(np.array(scores, np.float64)))
