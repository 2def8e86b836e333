"""Running jobs on a set, and exporting it. Both read the set's files, and are for admins."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from edgewatch.config.base import Name
from edgewatch.corpus.curation.destinations import archive_chunks
from edgewatch.corpus.curation.exporting import ExportFormat, ExportPlan, plan_export
from edgewatch.corpus.jobs.predicting import predict
from edgewatch.corpus.jobs.preparing import check_labels, prepare
from edgewatch.corpus.jobs.scoring import score
from edgewatch.corpus.jobs.searching import search_text
from edgewatch.corpus.jobs.slicing import slices
from edgewatch.corpus.stored import SEARCH_PREFIX, DetectorChoice
from edgewatch.errors import EdgewatchError
from edgewatch.storage.errors import ConflictError
from edgewatch.web.api.explore_shapes import NamedSet, Selection
from edgewatch.web.api.shapes import Shape
from edgewatch.web.context import Admin, Context, Site
from edgewatch.web.explore_sets import ExploreJob, OpenSet, camera_detector, latest_job, start_job

router = APIRouter()

_ZIP = {"content": {"application/zip": {"schema": {"type": "string", "format": "binary"}}}}


class AskedJob(Shape):
    kind: Literal["read", "predict", "check", "slices", "search"]
    """`read` takes in added files, and scores and maps the set. `predict` also checks the labels."""
    words: list[Name] = Field([], max_length=100)
    """For `predict`. With neither words nor a camera, it runs the stock detector."""
    camera: str | None = None
    text: Annotated[str, Field(max_length=200)] = ""
    """For `search`."""


class JobState(Shape):
    kind: str
    step: str
    done: int
    total: int | None
    running: bool
    stopped: bool
    error: str | None
    notes: list[str]
    result_field: str | None
    """The field that a search has stored."""


class AskedExport(Selection):
    format: ExportFormat | None = None
    splits: Annotated[str, Field(max_length=100)] | None = None
    """New splits, as the shares of train, val and test, such as `80,10,10`."""


class ExportSummary(Shape):
    samples: int
    changes: int
    splits: dict[str, int]
    notes: list[str]


@router.get("/sets/{set_id}/job")
def get_set_job(named: NamedSet) -> JobState | None:
    """The job that is running on this set, or else the last one since the server started."""
    return JobState.model_validate(job) if (job := latest_job(named.folder)) else None


@router.post("/sets/{set_id}/job", status_code=202)
def start_set_job(_: Admin, named: NamedSet, asked: AskedJob, site: Site) -> JobState:
    """Admins only. One job runs at a time."""
    if asked.kind == "search" and not asked.text.strip():
        raise EdgewatchError("The text to search for is empty.")
    return JobState.model_validate(start_job(named.folder, asked.kind, partial(_work, site, named, asked)))


@router.delete("/sets/{set_id}/job", status_code=204)
def stop_set_job(_: Admin, named: NamedSet) -> None:
    """Admins only. What the job has computed stays cached, so running it again resumes it."""
    if job := latest_job(named.folder):
        job.stopped = job.running


@router.get("/sets/{set_id}/export/summary")
def get_set_export_summary(
    _: Admin, named: NamedSet, asked: Annotated[AskedExport, Query()], site: Site
) -> ExportSummary:
    """Admins only. What the export would hold."""
    return ExportSummary.model_validate(_plan(site, named, asked))


@router.get("/sets/{set_id}/export", response_class=StreamingResponse, responses={200: _ZIP})
def download_set(_: Admin, named: NamedSet, asked: Annotated[AskedExport, Query()], site: Site) -> StreamingResponse:
    """Admins only. The chosen samples that were not dropped, with their decisions applied and a log of the changes."""
    name = re.sub(r"[^a-zA-Z0-9]+", "-", Path(named.stored.manifest.name).stem).strip("-")[:60] or "set"
    headers = {"Content-Disposition": f'attachment; filename="{name}-cleaned.zip"'}
    return StreamingResponse(archive_chunks(_plan(site, named, asked).files.items()), 200, headers, "application/zip")


def _plan(site: Context, named: OpenSet, asked: AskedExport) -> ExportPlan:
    corpus, manifest = named.read_source(site.settings), named.stored.manifest
    if corpus.entries.content != manifest.content or corpus.answers.get("labels") != manifest.answers.get("labels"):
        raise ConflictError("The set's files have changed. Choose Run, and read the set again before you export it.")
    corpus.table.columns |= named.stored.table.columns
    with named.curated(asked.content) as curated:
        return plan_export(corpus, curated, asked.resolve(named, curated)[0], asked.format, asked.splits)


def _work(site: Context, named: OpenSet, asked: AskedJob, job: ExploreJob) -> None:
    corpus = named.read_source(site.settings, job.progress)
    choice = (
        DetectorChoice(words=asked.words, camera=asked.camera) if asked.kind == "predict" else corpus.origin.detector
    )
    # Storing anything about a set whose files have changed drops its map, so it is prepared anew.
    is_stale = asked.kind == "read" or corpus.entries.content != named.stored.manifest.content
    if choice and (is_stale or asked.kind != "search"):
        job.step, job.total = "Loading the detector, which is downloaded on first use", None
        predict(corpus, choice, partial(camera_detector, site.settings))
    if is_stale:
        job.notes = prepare(corpus)
    if asked.kind == "search":
        job.step, job.total = "Loading the text model, which is downloaded on first use", None
        field = SEARCH_PREFIX + " ".join(re.sub(r"[<>=!~]", " ", asked.text).split())
        search_text(corpus, asked.text, field=field)
        job.result_field = field
    elif asked.kind == "slices":
        job.step, job.total = "Finding slices", None
        slices(corpus, ["class"])
    elif asked.kind == "check":
        job.step, job.total = "Checking labels", None
        score(corpus, ["mistakenness"])
    elif not is_stale:
        check_labels(corpus)
