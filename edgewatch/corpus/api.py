"""The corpus jobs for Python programs. docs/reference/corpus.md has examples."""

from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.curation.exporting import export_set
from edgewatch.corpus.drawing import write_contact_sheet, write_map
from edgewatch.corpus.export import export
from edgewatch.corpus.jobs.adapting import adapt
from edgewatch.corpus.jobs.classifying import classify
from edgewatch.corpus.jobs.cleaning import cleaned_labels, suspects
from edgewatch.corpus.jobs.improving import improve
from edgewatch.corpus.jobs.mapping import make_map
from edgewatch.corpus.jobs.predicting import predict
from edgewatch.corpus.jobs.preparing import prepare
from edgewatch.corpus.jobs.scoring import FIELDS, duplicates, leaks, score, select_diverse
from edgewatch.corpus.jobs.searching import search_image, search_region, search_text
from edgewatch.corpus.jobs.sending import send_to_review
from edgewatch.corpus.jobs.slicing import slices
from edgewatch.corpus.opening import corpus_of, open_corpus, stored_set
from edgewatch.corpus.stored import DetectorChoice
from edgewatch.corpus.table import Table

__all__ = [
    "FIELDS",
    "Corpus",
    "DetectorChoice",
    "Table",
    "adapt",
    "classify",
    "cleaned_labels",
    "corpus_of",
    "duplicates",
    "export",
    "export_set",
    "improve",
    "leaks",
    "make_map",
    "open_corpus",
    "predict",
    "prepare",
    "score",
    "search_image",
    "search_region",
    "search_text",
    "select_diverse",
    "send_to_review",
    "slices",
    "stored_set",
    "suspects",
    "write_contact_sheet",
    "write_map",
]
