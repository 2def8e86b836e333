"""The MQTT topics below the prefix, and what is retained on them."""

import json
import re
from urllib.parse import quote

from edgewatch.analysis.rules.counts import WHOLE_VIEW
from edgewatch.config import Settings
from edgewatch.integrations.report import CameraReport

STATUS = "status"
ONLINE, OFFLINE, UNAVAILABLE = "online", "offline", "unavailable"
HEALTHY = "ok"


def topic(*levels: str) -> str:
    """Each name stays one level, whatever it holds."""
    return "/".join(re.sub(r"[/+#%$]", lambda match: quote(match[0], safe=""), level) for level in levels)


def status_topic(settings: Settings, runner_id: str) -> str:
    """A runner that is one of several has its own."""
    return topic(STATUS, settings.name_of(runner_id)) if settings.runner_name or settings.database_url else STATUS


def count_topic(camera: str, zone: str, label: str) -> str:
    return topic(camera, *(("zone", zone) if zone else ()), "count", label)


def retained_state(camera: CameraReport) -> dict[str, str]:
    """Payloads by topic."""
    name, status, rate = camera.name, camera.status, camera.rate
    state = {
        "novelty": None if camera.novelty is None else round(camera.novelty, 2),
        "learning": status.learning,
        "health": None if status.faults is None else next(iter(status.faults), HEALTHY),
        "problem": status.problem or status.detector_problem,
        "open_items": camera.open_items,
        "model": status.model,
        "version": camera.version,
        "correction_rate": round(rate.overall.value, 3) if rate and rate.overall else None,
        "audit_correction_rate": round(rate.audits.value, 3) if rate and rate.audits else None,
        "drifting": rate.drifting if rate and rate.overall else None,
    }
    payloads = {topic(name, "availability"): ONLINE if status.up else OFFLINE, topic(name, "state"): json.dumps(state)}
    for zone in (WHOLE_VIEW, *camera.zones):
        counts = (status.counts or {}).get(zone, {})
        payloads |= {count_topic(name, zone, label): str(counts.get(label, UNAVAILABLE)) for label in camera.look_for}
    return payloads | {topic(name, "rule", rule): value for rule, value in status.rules.items()}
