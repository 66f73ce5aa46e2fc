"""Headless Firefox with a throw-away profile, driven by WebDriver BiDi on a loopback port."""

import base64
import contextlib
import json
import os
import pathlib
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import time

from browser import PATIENCE_S, Browser, end_with_the_test

PREFERENCES = {
    # No name resolves and no proxy is asked, so nothing leaves the machine.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    # Spare processes and smooth scrolling only cost time.
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
    "general.smoothScroll": False,
}
KEYS = {"Tab": "\ue004", "Enter": "\ue006", "Escape": "\ue00c", "End": "\ue010", "Home": "\ue011",
        "ArrowLeft": "\ue012", "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}


class WebSocket:
    """As much of RFC 6455 as Firefox uses: whole frames of text."""

    def __init__(self, host, port, path):
        self.socket = socket.create_connection((host, port), PATIENCE_S)
        self.input = self.socket.makefile("rb")
        key = base64.b64encode(os.urandom(16)).decode()
        self.socket.sendall(
            f"GET {path} HTTP/1.1\r\nHost: {host}:{port}\r\nConnection: Upgrade\r\n"
            f"Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {key}\r\n\r\n"
            .encode())
        if b" 101 " not in (status := self.input.readline()):
            raise RuntimeError(f"Firefox refused the connection: {status}")
        while self.input.readline().strip():
            pass

    def close(self):
        self.input.close()
        self.socket.close()

    def read(self, count):
        if len(data := self.input.read(count)) < count:
            raise RuntimeError("Firefox stopped answering")
        return data

    def receive(self):
        length = self.read(2)[1]
        if length >= 126:
            length = int.from_bytes(self.read(2 if length == 126 else 8), "big")
        return self.read(length)

    def send(self, text):
        size = len(text)
        length = (struct.pack("!B", 128 + size) if size < 126 else
                  struct.pack("!BH", 254, size) if size < 65536 else struct.pack("!BQ", 255, size))
        mask, masked = b"\xff" * 4, bytes(byte ^ 0xff for byte in text)
        self.socket.sendall(b"\x81" + length + mask + masked)


class Firefox(Browser):
    program = shutil.which("firefox-esr")

    def __init__(self):
        self.start("light")

    def start(self, theme):
        self.theme, self.last_id, self.events = theme, 0, []
        self.profile = pathlib.Path(tempfile.mkdtemp(prefix="cuwhy-firefox-"))
        chosen = {**PREFERENCES,
                  "layout.css.prefers-color-scheme.content-override": int(theme == "light")}
        (self.profile / "user.js").write_text(
            "".join(f'user_pref("{name}", {json.dumps(value)});\n'
                    for name, value in chosen.items()))
        self.process = subprocess.Popen(
            [self.program, "--headless", "--no-remote", "--profile", self.profile,
             "--remote-debugging-port=0", "about:blank"],
            env={"PATH": os.environ["PATH"], "HOME": str(self.profile),
                 "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1", "MOZ_CRASHREPORTER_DISABLE": "1"},
            preexec_fn=end_with_the_test, start_new_session=True,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            self.connect()
        except BaseException:
            self.stop()
            raise

    def connect(self):
        self.connection = WebSocket(*self.listening_address(), "/session")
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded", "network.beforeRequestSent"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def listening_address(self):
        deadline = time.monotonic() + PATIENCE_S
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                server = json.loads((self.profile / "WebDriverBiDiServer.json").read_text())
                return server["ws_host"], server["ws_port"]
            except (FileNotFoundError, ValueError):
                time.sleep(0.05)
        raise RuntimeError("Firefox did not start")

    def close(self):
        self.connection.close()
        self.stop()

    def stop(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        shutil.rmtree(self.profile, ignore_errors=True)

    def send(self, method, **params):
        self.last_id += 1
        self.connection.send(
            json.dumps({"id": self.last_id, "method": method, "params": params}).encode())
        while (reply := json.loads(self.connection.receive()))["type"] == "event":
            self.events.append(reply)
        if reply["type"] == "error":
            raise RuntimeError(f"{reply['error']}: {reply['message']}")
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def errors(self):
        return self.seen("log.entryAdded")

    def requested(self):
        """Firefox leaves out local files, and reports its built-in font for bullets."""
        addresses = {event["request"]["url"] for event in self.seen("network.beforeRequestSent")}
        return {address for address in addresses if not address.startswith("data:font/")}

    def visit(self, address, theme, width, height):
        if theme != self.theme:  # The protocol has no command for it.
            self.close()
            self.start(theme)
        self.send("browsingContext.setViewport", context=self.context,
                  viewport={"width": width, "height": height})
        self.events = []
        self.send("browsingContext.navigate", context=self.context, url=address, wait="complete")

    def evaluate(self, promise):
        reply = self.send("script.evaluate", target={"context": self.context}, awaitPromise=True,
                          expression=f"{promise}.then(value => JSON.stringify(value) ?? 'null')")
        if reply["type"] == "exception":
            raise RuntimeError(reply["exceptionDetails"])
        return json.loads(reply["result"]["value"])

    def act(self, device, actions):
        self.send("input.performActions", context=self.context,
                  actions=[{"type": device, "id": device, "actions": actions}])

    def press(self, *keys):
        self.act("key", [{"type": phase, "value": KEYS.get(key, key)}
                         for key in keys for phase in ("keyDown", "keyUp")])

    def mouse(self, *moves):
        self.act("pointer", [{"type": "pointerMove", "x": round(x), "y": round(y)} if what == "move"
                             else {"type": f"pointer{what.title()}", "button": 0}
                             for what, x, y in moves])

    def capture(self):
        reply = self.send("browsingContext.captureScreenshot", context=self.context)
        return base64.b64decode(reply["data"])
