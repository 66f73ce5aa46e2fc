"""Headless Chromium, driven over its DevTools pipe. It only ever opens local pages."""

import base64
import fcntl
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile

CHROMIUM = shutil.which("chromium")
FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe",
]
KEY_CODES = {"Tab": 9, "Enter": 13, " ": 32, "ArrowUp": 38}
PATIENCE_S = 120


class Browser:
    def __init__(self, *flags):
        self.profile = tempfile.mkdtemp(prefix="cuwhy-chromium-")
        its_input, self.commands = os.pipe()
        self.replies, its_output = os.pipe()

        def use_descriptors_3_and_4():
            copies = [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (its_input, its_output)]
            for target, copy in enumerate(copies, 3):
                os.dup2(copy, target)

        self.process = subprocess.Popen(
            [CHROMIUM, *FLAGS, *flags, f"--user-data-dir={self.profile}",
             *(["--no-sandbox"] if os.geteuid() == 0 else []), "about:blank"],
            preexec_fn=use_descriptors_3_and_4, close_fds=False, start_new_session=True,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(its_input)
        os.close(its_output)
        self.unread, self.last_id, self.session, self.events = b"", 0, {}, []
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.send(f"{domain}.enable")

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.commands)
        os.close(self.replies)
        shutil.rmtree(self.profile, ignore_errors=True)

    def receive(self):
        while b"\0" not in self.unread:
            ready = select.select([self.replies], [], [], PATIENCE_S)[0]
            more = os.read(self.replies, 1 << 20) if ready else b""
            if not more:
                raise RuntimeError("Chromium stopped answering")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def send(self, method, **params):
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": params, **self.session}
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.last_id:
            pass
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, page, theme="light", width=1280, height=860):
        """The page is a path, or a URL as a string."""
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.send("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": theme}])
        self.events = []
        self.send("Page.navigate", url=page if isinstance(page, str) else page.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def value(self, expression):
        """Its value once the page has drawn what is pending."""
        reply = self.send(
            "Runtime.evaluate", awaitPromise=True, returnByValue=True,
            expression=f"new Promise(requestAnimationFrame).then(() => ({expression}))")
        if "exceptionDetails" in reply:
            raise RuntimeError(reply["exceptionDetails"])
        return reply["result"].get("value")

    def text(self, element_id):
        return self.value(f"document.getElementById('{element_id}').innerText")

    def press(self, *keys):
        for key in keys:
            for phase in "keyDown", "keyUp":
                self.send("Input.dispatchKeyEvent", type=phase, key=key,
                          text={"Enter": "\r", " ": " "}.get(key, ""),
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def hover(self, x, y):
        self.send("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def screenshot(self):
        self.value("0")
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])
