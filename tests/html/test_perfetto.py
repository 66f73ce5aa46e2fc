"""cuwhy export, opened in the Perfetto UI whose folder CUWHY_PERFETTO_UI names."""

import collections
import contextlib
import gzip
import itertools
import os
import sqlite3
import unittest

import harness
from chromium import Chromium
from html_support import AWKWARD_NAME, ViewerTest, events_of, fixture
from perfetto import Perfetto

FOLDER = os.environ.get("CUWHY_PERFETTO_UI")


def select(trace, query):
    with contextlib.closing(sqlite3.connect(f"{trace.as_uri()}?immutable=1", uri=True)) as database:
        return database.execute(query).fetchall()


def recorded_links(traces):
    """The analyzer ignores host functions in a trace that has no GPU times."""
    origins = [int(select(trace, "SELECT value FROM meta WHERE key = 'origin_ns'")[0][0])
               for trace in traces]
    return [link for trace, origin in zip(traces, origins) for link in select(
        trace, f"SELECT c.api, c.start_ns + {origin - min(origins)}, o.kind, "
               f"o.start_ns + {origin - min(origins)} "
               "FROM operations o JOIN calls c ON c.id = o.call WHERE o.start_ns IS NOT NULL "
               "AND EXISTS (SELECT 1 FROM operations WHERE kind != 'host-function')")]


@unittest.skipUnless(FOLDER and Chromium.program, "needs chromium and CUWHY_PERFETTO_UI")
class InPerfetto(ViewerTest):
    @classmethod
    def setUpClass(cls):
        cls.ui = Perfetto(FOLDER)
        cls.addClassCleanup(cls.ui.close)
        cls.numbers = itertools.count()

    def assert_same(self, found, expected):
        found, expected = collections.Counter(found), collections.Counter(expected)
        self.assertEqual((sorted(found - expected)[:5], sorted(expected - found)[:5]), ([], []))

    def check(self, *traces, packed=False):
        text = self.cuwhy("export", *traces).stdout
        events = events_of(text)
        path = self.scratch / f"{next(self.numbers)}.json{'.gz' * packed}"
        path.write_bytes(gzip.compress(text.encode()) if packed else text.encode())
        self.ui.load(path)
        self.assertEqual(self.ui.query(
            "SELECT name, value FROM stats WHERE value > 0 AND "
            "(severity != 'info' OR name GLOB 'flow*')"), [])
        self.assert_same(
            self.ui.query("SELECT tid, s.name, ts, dur FROM slice s JOIN thread_track t "
                          "ON t.id = track_id JOIN thread USING (utid)"),
            [(e["tid"], e["name"], int(e["ts"] * 1000), int(e["dur"] * 1000))
             for e in events if e["ph"] == "X"])
        links = self.ui.query("SELECT a.name, a.ts, b.category, b.ts FROM flow "
                              "JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in")
        self.assertEqual(len(links), sum(e["ph"] == "s" for e in events))
        self.assert_same(links, recorded_links(traces))

    def test_all_recordings_in_one_gzipped_export(self):
        traces = sorted(harness.FIXTURES.glob("*.db"))
        self.check(*traces, packed=True)
        self.assertEqual(len(self.ui.outline()), len(traces))

    def test_an_imported_profile(self):
        self.check(self.pytorch_trace())

    def test_awkward_names_and_ranges(self):
        self.check(self.awkward_trace())
        self.assertEqual(self.ui.query("SELECT p.name FROM slice s JOIN slice p "
                                       "ON p.id = s.parent_id WHERE s.name = 'inner'"),
                         [(AWKWARD_NAME,)])

    def test_the_order_and_labels_of_tracks(self):
        self.check(fixture("default-stream-broken"))
        self.assertEqual(self.ui.outline(), {"default-stream (pid 4575) · group 1": [
            "default-stream at default-stream.cu:24 · track 2", "thread 4575 · track 3",
            "GPU 0, the default stream · track 4",
            *(f"GPU 0, stream {n} · track {n + 4}" for n in range(1, 5))]})


if __name__ == "__main__":
    harness.main()
