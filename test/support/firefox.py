"""Drives a stock Firefox over WebDriver BiDi, since Playwright needs a build of its own."""

import asyncio
import base64
import json
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from support.graph import wait_until

# No name resolves, so Firefox cannot call home.
SETTINGS = {"network.dns.disabled": True, "network.proxy.type": 0, "fission.autostart": False}


class Firefox:
    def __init__(self, loop, socket):
        self._loop, self._socket = loop, socket
        self.errors = []
        self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._tab = self._call("browsingContext.getTree")["contexts"][0]["context"]

    def goto(self, url, width=1366, height=768):
        self._call("browsingContext.setViewport", context=self._tab, viewport={"width": width, "height": height})
        self._call("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def evaluate(self, expression):
        code = f"JSON.stringify(({expression}) ?? null)"
        answer = self._call("script.evaluate", expression=code, target={"context": self._tab}, awaitPromise=False)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def box(self, selector):
        return self.evaluate(f"document.querySelector({selector!r})?.getBoundingClientRect()")

    def expect(self, selector, words=""):
        texts = (
            f"[...document.querySelectorAll({selector!r})].filter((n) => n.checkVisibility()).map((n) => n.innerText)"
        )
        wait_until(lambda: any(words in text for text in self.evaluate(texts)), f"{words!r} in {selector}")

    def click(self, selector, across=0.5, down=0.5):
        self.expect(f"{selector}:not(:disabled)")
        self.evaluate(f"document.querySelector({selector!r}).scrollIntoView({{block: 'nearest'}})")
        box = self.box(selector)
        place = {"x": round(box["x"] + across * box["width"]), "y": round(box["y"] + down * box["height"])}
        steps = [
            {"type": "pointerMove", **place},
            *({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")),
        ]
        mouse = {"type": "pointer", "id": "mouse", "actions": steps}
        self._call("input.performActions", context=self._tab, actions=[mouse])

    def pdf(self):
        return base64.b64decode(self._call("browsingContext.print", context=self._tab)["data"])

    def _call(self, method, **parameters):
        async def call():
            await self._socket.send_json({"id": 1, "method": method, "params": parameters})
            while (message := await self._socket.receive_json(timeout=180))["type"] == "event":
                if message["params"]["level"] == "error":
                    self.errors.append(message["params"]["text"])
            assert message["type"] == "success", message
            return message["result"]

        return self._loop.run_until_complete(call())


@contextmanager
def firefox(profile):
    """It must end without a script error."""
    aiohttp = pytest.importorskip("aiohttp")
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs firefox on PATH")
    profile.mkdir()
    (profile / "user.js").write_text("".join(f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in SETTINGS.items()))
    command = [path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    address, loop = profile / "WebDriverBiDiServer.json", asyncio.new_event_loop()

    async def connect():
        session, port = aiohttp.ClientSession(), json.loads(address.read_text())["ws_port"]
        return session, await session.ws_connect(f"ws://127.0.0.1:{port}/session", max_msg_size=0)

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: address.exists() and address.read_text().endswith("}"), "Firefox")
            session, socket = loop.run_until_complete(connect())
            try:
                yield (browser := Firefox(loop, socket))
            finally:
                loop.run_until_complete(session.close())
        finally:
            process.terminate()
            loop.close()
    assert browser.errors == []
