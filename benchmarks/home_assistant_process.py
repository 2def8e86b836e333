"""Home Assistant's core with one automation, run by the Python that has it. Prints each notification as JSON."""

import asyncio
import hashlib
import json
import sys
from pathlib import Path
from unittest.mock import Mock

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.components.image import async_get_image
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import parse_yaml

PUSH_SECONDS = 0.3


async def main(folder, port):
    hass = core.HomeAssistant(folder)
    loader.async_setup(hass)
    hass.config.skip_pip = True
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    # The web server would listen on every interface and look for the machine's address.
    hass.http = Mock()
    for component in ("http", "file_upload", "websocket_api"):
        hass.config.components.add(component)

    async def notify(call):
        entity = call.data["data"]["image"].rpartition("/")[2]
        picture = hashlib.sha256((await async_get_image(hass, entity)).content).hexdigest() if entity else None
        await asyncio.sleep(PUSH_SECONDS)
        print(json.dumps(dict(call.data) | {"picture": picture}), flush=True)

    hass.services.async_register("notify", "mobile_app_my_phone", notify)
    automation = parse_yaml(await asyncio.to_thread(Path(folder, "automation.yaml").read_text))
    assert await async_setup_component(hass, "automation", {"automation": [automation]})
    await hass.config_entries.async_add(
        config_entries.ConfigEntry(
            domain="mqtt",
            data={"broker": "127.0.0.1", "port": port, "protocol": "5"},
            version=2,
            minor_version=1,
            title="Broker",
            source="user",
            options={},
            unique_id=None,
            discovery_keys={},
            subentries_data=(),
        )
    )
    await hass.async_start()
    while not hass.states.is_state("event.edgewatch_yard_alert", "unknown"):  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    print(json.dumps({state.entity_id: state.state for state in hass.states.async_all()}), flush=True)
    await asyncio.Event().wait()


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
