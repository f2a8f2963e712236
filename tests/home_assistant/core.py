"""Runs Home Assistant's core with only its MQTT integration, in its own environment.

Usage: core.py FOLDER BROKER_PORT HTTP_PORT. It keeps each entity's state in FOLDER/states.json.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.core_config import async_process_ha_core_config
from homeassistant.setup import async_setup_component


async def main(folder, broker_port, http_port):
    (folder / "configuration.yaml").touch()
    hass = core.HomeAssistant(str(folder))
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    await async_process_ha_core_config(hass, {})
    assert await async_setup_component(hass, "http", {"http": {"server_host": "127.0.0.1", "server_port": http_port}})
    await hass.async_start()
    flow = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    other_settings = {"set_client_cert": False, "set_ca_cert": "off", "transport": "tcp"}
    answers = {"broker": "127.0.0.1", "port": broker_port, "other_settings": other_settings}
    done = await hass.config_entries.flow.async_configure(flow["flow_id"], answers)
    assert done["type"] == "create_entry", done
    while True:
        (folder / "new").write_text(json.dumps({state.entity_id: state.state for state in hass.states.async_all()}))
        (folder / "new").replace(folder / "states.json")
        await asyncio.sleep(0.2)


logging.basicConfig(level=logging.WARNING)
asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])))
