"""A copy of Perfetto's UI in headless Chromium, which can reach nothing but that copy."""

import functools
import http.server
import json
import threading
import time

from browser import PATIENCE_S
from chromium import Chromium

HOST = "perfetto.localhost"
QUERY = """(async () => {
  const result = await [...globals.engines.values()].at(-1).query(%s);
  const rows = [];
  for (const row = result.iter({}); row.valid(); row.next()) {
    rows.push(result.columns().map(column => row.get(column))
                    .map(value => typeof value === 'bigint' ? Number(value) : value));
  }
  return rows;
})()"""


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Perfetto(Chromium):
    def __init__(self, folder):
        self.server = http.server.ThreadingHTTPServer(
            ("127.0.0.1", 0), functools.partial(QuietFiles, directory=folder))
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        # The UI looks for outside hosts, and for a trace processor on a local port.
        address = f"127.0.0.1:{self.server.server_port}"
        super().__init__("--no-proxy-server",
                         f"--host-resolver-rules=MAP {HOST}:80 {address}, MAP * ~NOTFOUND")
        self.open(f"http://{address}/absent")
        if self.seen("Network.loadingFailed")[0]["errorText"] != "net::ERR_NAME_NOT_RESOLVED":
            self.close()
            raise RuntimeError("this Chromium does not block other addresses")
        self.open(f"http://{HOST}/#!/viewer", width=1500, height=950)
        self.wait_for("document.querySelector('input.trace_file') !== null")

    def close(self):
        super().close()
        self.server.shutdown()
        self.server.server_close()

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not self.value(condition):
            if time.monotonic() > deadline:
                raise RuntimeError(f"never true: {condition}")
            time.sleep(0.05)

    def load(self, path):
        """As "Open trace file" does. Successive files need different names."""
        chooser = self.send("Runtime.evaluate",
                            expression="document.querySelector('input.trace_file')")
        self.send("DOM.setFileInputFiles", files=[str(path)],
                  objectId=chooser["result"]["objectId"])
        self.wait_for("globals.state.engine?.ready && "
                      f"globals.state.engine.source.file.name === {json.dumps(path.name)}")

    def query(self, sql):
        return [tuple(row) for row in self.value(QUERY % json.dumps(sql))]

    def outline(self):
        """The labels of each group's tracks, in the order in which the UI draws them."""
        return dict(self.value(
            "Object.values(globals.state.trackGroups).map(group => [group.name, "
            "group.tracks.filter(key => key !== group.summaryTrack)"
            ".map(key => globals.state.tracks[key].name)])"))
