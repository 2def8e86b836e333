"""The questions of `edgewatch init`, in order."""

import math
import socket
from functools import partial
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from tzlocal import get_localzone_name

from edgewatch.cli.setup import from_sources, sizing
from edgewatch.cli.setup.draft import Draft, valid
from edgewatch.cli.setup.from_frigate import FrigateImport
from edgewatch.cli.setup.interview import Flags, Interview
from edgewatch.config import InferenceSettings, WebSettings
from edgewatch.config.environment import read_environment
from edgewatch.core.machine import usable_cores
from edgewatch.errors import EdgewatchError
from edgewatch.inference.sessions import default_threads
from edgewatch.inference.synonyms import classes_meant

_CORES = usable_cores()
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def draft_config(flags: Flags, interview: Interview) -> Draft:
    draft = Draft()
    frigate = FrigateImport(flags.frigate, flags, interview, draft) if flags.frigate else None
    zone = (frigate and frigate.config.ui.timezone) or get_localzone_name() or "UTC"
    draft.site["timezone"] = interview.ask("The cameras' time zone", "--timezone", flags.timezone, zone, _timezone)
    draft.site["data_dir"] = "edgewatch-data"
    default = WebSettings().base_url()
    question = f"The address at which you will open the pages, such as http://{socket.gethostname()}:8600"
    draft.site["web"] = interview.ask(question, "--public-url", flags.public_url, default, _web_section)
    if frigate:
        frigate.add_cameras()
        frigate.add_broker()
        frigate.add_detection()
        frigate.add_timeline()
    else:
        from_sources.add_cameras(flags, interview, draft)
        from_sources.add_broker(flags, interview, draft)
    if "mqtt" in draft.site:
        question = "Show the cameras in Home Assistant, through that broker?"
        draft.site["mqtt"]["home_assistant"] = interview.confirm(question, flags.home_assistant, default=True)
    elif flags.home_assistant:
        raise EdgewatchError("--home-assistant needs a broker. Name it with --mqtt-host.")
    _fit_to_machine(draft, flags.cores or _CORES / 2, interview)
    return draft


def _timezone(typed: str) -> str:
    """In any case, or by its city alone."""
    wanted, zones = typed.strip().lower().replace(" ", "_"), sorted(available_timezones())
    by_name = [zone for zone in zones if zone.lower() == wanted]
    by_city = [zone for zone in zones if zone.lower().endswith(f"/{wanted}")]
    if len(matches := by_name or by_city) != 1:
        raise EdgewatchError(f"Name one time zone, such as {' or '.join(matches or ['Europe/Berlin', 'UTC'])}.")
    return matches[0]


def _web_section(typed: str) -> dict[str, Any]:
    """Plain HTTP with a port is edgewatch itself, which must then listen there. Anything else is a proxy."""
    url = valid(WebSettings, public_url=typed if "://" in typed else f"http://{typed}").public_url or ""
    parts = urlsplit(url)
    try:
        port = parts.port
    except ValueError:
        raise EdgewatchError("The port must be a number up to 65535.") from None
    if parts.scheme != "http" or port is None or parts.path:
        return {"public_url": url}
    if url == WebSettings(port=port).base_url():
        # With no `public_url`, links follow a later --port.
        return {"port": port}
    return {"public_url": url, "port": port} | ({} if parts.hostname in _THIS_MACHINE else {"host": "0.0.0.0"})


def _fit_to_machine(draft: Draft, cores: float, interview: Interview) -> None:
    for name, camera in draft.cameras.items():
        if unknown := [label for label in camera.wanted if not classes_meant(label)]:
            interview.say(f"{name}: {', '.join(unknown)} will be looked for by a slower model that knows words.")
    wanting = [camera for camera in draft.cameras.values() if camera.wanted]
    inference: dict[str, Any] = {"threads": min(default_threads(), max(1, math.floor(cores)))}
    draft.site["inference"] = inference
    # The other variables may need the file that is not written yet.
    settings = valid(InferenceSettings, **read_environment({}).get("inference", {}) | inference)
    interview.say(f"Timing this machine, to use at most {cores:g} of its {_CORES} cores. Models download once.")
    try:
        embedding, device = sizing.time_embedder(settings)
        plan = sizing.plan(len(draft.cameras), len(wanting), cores, embedding, partial(sizing.time_detector, settings))
    except EdgewatchError as error:
        draft.failures.append(f"This machine was not timed, so the stock detector is off. {error}")
        return
    for camera in draft.cameras.values():
        camera.settings["interval"] = plan.interval
    for camera in wanting[: plan.detecting]:
        camera.settings["look_for"], camera.wanted = camera.wanted, []
    if plan.detector_size:
        inference["detector_size"] = plan.detector_size
    interview.say(f"The embedder runs on {device}. Each camera gets a sample every {plan.interval} s.")
    if plan.overloaded:
        interview.say("Even that may be too much for this machine when all cameras are busy.")
    if wanting:
        rest = "" if plan.detecting == len(wanting) else " The others' `look_for` is left as a comment."
        interview.say(f"The stock detector fits for {plan.detecting} of {len(wanting)} camera(s).{rest}")
