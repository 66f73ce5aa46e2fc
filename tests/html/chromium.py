"""Headless Chromium, driven over its DevTools pipe."""

import base64
import fcntl
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile

from browser import PATIENCE_S, Browser, end_with_the_test

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe",
]
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "End": 35, "Home": 36, "ArrowLeft": 37,
             "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Chromium(Browser):
    program = shutil.which("chromium")

    def __init__(self, *flags):
        self.profile = tempfile.mkdtemp(prefix="cuwhy-chromium-")
        its_input, self.commands = os.pipe()
        self.replies, its_output = os.pipe()

        def prepare():
            end_with_the_test()
            # It takes commands on descriptor 3, and replies on 4.
            copies = [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (its_input, its_output)]
            for target, copy in enumerate(copies, 3):
                os.dup2(copy, target)

        self.process = subprocess.Popen(
            [self.program, *FLAGS, *flags, f"--user-data-dir={self.profile}",
             *(["--no-sandbox"] if os.geteuid() == 0 else []), "about:blank"],
            preexec_fn=prepare, close_fds=False, start_new_session=True,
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

    def errors(self):
        return self.seen("Runtime.exceptionThrown", "Log.entryAdded")

    def requested(self):
        return {event["request"]["url"] for event in self.seen("Network.requestWillBeSent")}

    def visit(self, address, theme, width, height):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.send("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": theme}])
        self.events = []
        self.send("Page.navigate", url=address)
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, promise):
        reply = self.send("Runtime.evaluate", awaitPromise=True, returnByValue=True,
                          expression=promise)
        if "exceptionDetails" in reply:
            raise RuntimeError(reply["exceptionDetails"])
        return reply["result"].get("value")

    def press(self, *keys):
        for key in keys:
            for phase in "keyDown", "keyUp":
                self.send("Input.dispatchKeyEvent", type=phase, key=key,
                          text={"Enter": "\r", " ": " "}.get(key, ""),
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def mouse(self, *moves):
        held, clicks = False, 0
        for what, x, y in moves:
            held = {"down": True, "up": False}.get(what, held)
            clicks += what == "down"
            self.send("Input.dispatchMouseEvent", x=x, y=y, buttons=int(held), clickCount=clicks,
                      type={"down": "mousePressed", "up": "mouseReleased"}.get(what, "mouseMoved"),
                      button="left" if held or what == "up" else "none")

    def capture(self):
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])
