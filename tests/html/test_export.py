"""cuwhy export, held to what viewers of the trace-event format require."""

import collections
import contextlib
import decimal
import json
import sqlite3

import harness
from html_support import AWKWARD_NAME, ViewerTest, fixture


def slices(events, *categories):
    return [e for e in events if e["ph"] == "X" and (not categories or e["cat"] in categories)]


def operations(events):
    return [e for e in slices(events) if "released_by" in e["args"]]


class Export(ViewerTest):
    def export(self, *arguments):
        text = self.cuwhy("export", *arguments).stdout
        events = json.loads(text, parse_float=decimal.Decimal)["traceEvents"]
        self.tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
        open_until = collections.defaultdict(list)
        for event in sorted(slices(events), key=lambda e: (e["ts"], -e["dur"])):
            self.assertIn(event["tid"], self.tracks)
            self.assertGreaterEqual(event["ts"], 0)
            ends = open_until[event["tid"]]
            while ends and ends[-1] <= event["ts"]:
                ends.pop()
            if ends:
                self.assertEqual(event["cat"], "nvtx", "only ranges may nest")
                self.assertLessEqual(event["ts"] + event["dur"], ends[-1])
            ends.append(event["ts"] + event["dur"])
        return events

    def test_every_call_is_there_with_an_arrow_to_its_work(self):
        trace = fixture("blocking-copy-broken")
        events = self.export(trace)
        with contextlib.closing(sqlite3.connect(f"{trace.as_uri()}?immutable=1", uri=True)) as db:
            recorded = db.execute("SELECT api, start_ns FROM calls").fetchall()
        self.assertCountEqual([(e["name"], e["ts"] * 1000) for e in slices(events, "call")],
                              recorded)
        at = {(e["tid"], e["ts"]): e for e in slices(events)}
        sources, targets = ({e["id"]: at[e["tid"], e["ts"]] for e in events if e["ph"] == phase}
                            for phase in "sf")
        self.assertCountEqual(targets.values(), operations(events))
        self.assertEqual({target["cat"] for target in targets.values()},
                         {"kernel", "upload", "download"})
        for number, target in targets.items():
            self.assertIn("Launch" if target["cat"] == "kernel" else "Memcpy",
                          sources[number]["name"])

    def test_findings_have_tracks(self):
        trace = fixture("default-stream-broken")
        top = self.findings(trace)[0]
        marks = [e for e in slices(self.export(trace), "finding") if e["args"]["id"] == top["id"]]
        self.assertEqual(len(marks), top["count"])
        self.assertEqual([e["args"]["fix"] for e in marks if "fix" in e["args"]], [top["fix"]])
        self.assertIn("warning: default-stream at", self.tracks[marks[0]["tid"]])

    def test_overlapping_work_of_one_stream_gets_lanes(self):
        events = self.export(fixture("graph-branches-fixed"))
        self.assertTrue(any("lane 2" in self.tracks[e["tid"]] for e in operations(events)))

    def test_ranges_nest_and_names_stay_text(self):
        ranges = {e["name"]: e["tid"] for e in slices(self.export(self.awkward_trace()), "nvtx")}
        self.assertEqual(ranges[AWKWARD_NAME], ranges["inner"])
        self.assertNotEqual(ranges[AWKWARD_NAME], ranges["astride"])

    def test_several_traces_share_a_clock_and_nothing_else(self):
        traces = [fixture("host-wait-broken"), fixture("alloc-churn-broken")]
        alone = [len(slices(self.export(trace))) for trace in traces]
        events = self.export(*traces)
        self.assertEqual(len(slices(events)), sum(alone))
        flows = [e["id"] for e in events if e["ph"] == "s"]
        self.assertEqual(len(flows), len(set(flows)))

    def test_no_trace_is_overwritten(self):
        trace = self.awkward_trace()
        before = trace.read_bytes()
        for source in trace, self.scratch, fixture("host-wait-broken"):
            result = self.cuwhy("export", source, "-o", trace, status=2)
            self.assertIn("will not overwrite", result.stderr)
        self.assertEqual(trace.read_bytes(), before)

    def test_bad_input_leaves_an_older_export_alone(self):
        older, junk = self.scratch / "older.json", self.scratch / "junk.db"
        self.cuwhy("export", fixture("host-wait-broken"), "-o", older)
        before = json.loads(older.read_text())
        junk.write_text("not a trace")
        result = self.cuwhy("export", fixture("alloc-churn-broken"), junk, "-o", older, status=2)
        self.assertIn("junk.db", result.stderr)
        self.assertEqual(json.loads(older.read_text()), before)

    def test_an_output_that_cannot_be_written_is_an_error(self):
        result = self.cuwhy("export", fixture("host-wait-broken"), "-o",
                            self.scratch / "absent" / "out.json", status=2)
        self.assertIn("cannot write", result.stderr)


if __name__ == "__main__":
    harness.main()
