"""Whether alerts reach a phone through Home Assistant's own code and the automation in the manual.

python3.14 -m venv home-assistant && home-assistant/bin/pip install homeassistant paho-mqtt aiohasupervisor
python -m benchmarks.home_assistant home-assistant/bin/python
"""

import hashlib
import json
import re
import sys
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from edgewatch.config import MqttSettings
from edgewatch.integrations.events import snapshot
from edgewatch.integrations.mqtt import Publisher
from edgewatch.integrations.report import CameraReport
from edgewatch.integrations.router import BrokerSink, Router
from edgewatch.integrations.topics import retained_state
from edgewatch.storage.database.cameras import CameraStatus
from edgewatch.storage.journal.journal import Journal
from tests.support import needs
from tests.support.broker import mosquitto
from tests.support.events import alert, raise_events
from tests.support.processes import free_port, running, wait_until

STATUS = CameraStatus(up=True, faults=[], counts={"": {"person": 2}}, rules={"Visitor": "clear"})
YARD = CameraReport("yard", STATUS, look_for=["person"], open_items=3)


@contextmanager
def publishing(journal, port):
    publisher = Publisher(MqttSettings(host="127.0.0.1", port=port, home_assistant=True), journal, "http://pages")
    publisher.discovery.describe({"yard": YARD})
    publisher.retain(retained_state(YARD))
    publisher.start()
    try:
        yield publisher
    finally:
        publisher.stop(30)


def main(python, folder):
    manual = (needs.ROOT / "docs/guides/home-assistant.md").read_text()
    (folder / "automation.yaml").write_text(re.search(r"```yaml\n(mode:.*?)```", manual, re.DOTALL)[1])
    (folder / "configuration.yaml").touch()
    port, printed, misses = free_port(), folder / "printed", []

    def lines():
        return [json.loads(line) for line in printed.read_text().splitlines() if line.startswith("{")]

    def raise_alerts(count, **fields):
        events = [alert(title=f"Thing {len(lines()) + number}", **fields) for number in range(count)]
        raise_events(journal, Router([BrokerSink()]), *events)
        return len(lines()), events

    def judge(case, before, events, prefix=""):
        with suppress(AssertionError):
            wait_until(lambda: len(lines()) >= before + len(events), case, 60)
        frame = events[0].frame
        picture = frame and hashlib.sha256(snapshot(frame.sample.picture, [frame.regions[0].xyxy])).hexdigest()
        got = [(one["title"], one["picture"], one["data"]["url"]) for one in lines()[before:]]
        is_right = got == [(prefix + event.title, picture, "http://pages/#/items/item-1") for event in events]
        misses.extend([] if is_right else [case])
        print(f"{'ok  ' if is_right else 'FAIL'} {case}: {len(got)} of {len(events)}", "" if is_right else got)

    command = [python, "-P", Path(__file__).with_name("home_assistant_process.py"), folder, str(port)]
    with closing(Journal(folder / "data")) as journal, ExitStack() as broker, printed.open("w") as out:
        broker.enter_context(mosquitto(folder, port=port))
        with running(command, stdout=out) as process:
            with publishing(journal, port):
                with suppress(AssertionError):
                    wait_until(lambda: lines() or process.poll() or "Error" in printed.read_text(), timeout=90)
                print(lines()[0] if lines() else sys.exit(printed.read_text()))
                time.sleep(2)  # It subscribes a moment after it has made the entities.
                judge("one alert", *raise_alerts(1))
                judge("an alert with no picture", *raise_alerts(1, kind="fault", frame=None))
                judge("a burst", *raise_alerts(20))
            waiting = raise_alerts(5)
            with publishing(journal, port) as publisher:
                judge("alerts that waited for edgewatch to start", *waiting, "Late: ")
                broker.close()
                wait_until(lambda: not publisher.connected)
                waiting = raise_alerts(5)
                broker.enter_context(mosquitto(folder, port=port))
                judge("alerts that waited for the broker", *waiting, "Late: ")
    if misses:
        sys.exit(printed.read_text()[-3000:])


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
