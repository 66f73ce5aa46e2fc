"""cuwhy export, held to what viewers of the trace-event format require."""

import collections
import contextlib
import json
import sqlite3

import harness
from html_support import AWKWARD_NAME, ViewerTest, events_of, fixture


def slices(events, *categories):
    return [e for e in events if e["ph"] == "X" and (not categories or e["cat"] in categories)]


def operations(events):
    return [e for e in slices(events) if "released_by" in e["args"]]


class Export(ViewerTest):
    def export(self, *arguments):
        events = events_of(self.cuwhy("export", *arguments).stdout)
        self.tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
        open_until = collections.defaultdict(list)
        for event in sorted(slices(events), key=lambda e: (e["ts"], -e["dur"])):
            self.assertIn(event["tid"], self.tracks)
            self.assertGreaterEqual(event["ts"], 0)
            ends = open_until[event["tid"]]
            while ends and ends[-1] <= event["ts"]:
                ends.pop()
            if ends:
                self.assertIn(event["cat"], ["nvtx", "finding-call"], "only these may nest")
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

    def test_times_survive_floating_point(self):
        text = self.cuwhy("export", fixture("queue-full-broken")).stdout
        for read, meant in zip(slices(json.loads(text)["traceEvents"]), slices(events_of(text))):
            for key in "ts", "dur":
                self.assertEqual({int(read[key] * 1000), round(read[key] * 1000)},
                                 {meant[key] * 1000})

    def test_findings_have_tracks(self):
        trace = fixture("default-stream-broken")
        top = self.findings(trace)[0]
        events = self.export(trace)
        [whole] = [e for e in slices(events, "finding") if e["args"]["id"] == top["id"]]
        self.assertEqual(whole["name"], "warning[default-stream]: 48 ms to gain")
        self.assertEqual(whole["args"]["fix"], top["fix"])
        self.assertIn("default-stream at default-stream.cu:24", self.tracks[whole["tid"]])
        marks = [e for e in slices(events, "finding-call") if e["tid"] == whole["tid"]]
        self.assertEqual(len(marks), top["count"])
        self.assertEqual(sum(e["name"].endswith("(worst)") for e in marks), 1)
        last = [e for e in operations(events) if e["name"] == "clear()"][-1]
        self.assertEqual((whole["ts"], whole["ts"] + whole["dur"]),
                         (marks[0]["ts"], last["ts"] + last["dur"]))

    def test_ids_give_the_order_of_tracks(self):
        for trace, expected in [
            (self.pytorch_trace(),
             ["host-bound at ", "pageable-copy at ", "thread 843 NVTX ·", "thread 843 ·",
              "thread 907 ·", "GPU 0, the default stream ·", "GPU 0, the default stream, lane 2"]),
            (fixture("graph-branches-fixed"),
             ["thread ", "GPU 0, the default stream ·", "GPU 0, stream 1 ·",
              "GPU 0, stream 1, lane 2 ·"]),
        ]:
            self.assertEqual(len({e["pid"] for e in self.export(trace)}), 1)
            self.assertRegex("\n".join(label for _, label in sorted(self.tracks.items())),
                             r"\A" + ".*\n".join(expected) + r".*\Z")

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

    def test_a_rank_is_named(self):
        with self.editing("host-wait-broken") as database:
            database.execute("INSERT OR REPLACE INTO meta VALUES ('rank', 3)")
        [name] = [e["args"]["name"] for e in self.export(self.copy) if e["name"] == "process_name"]
        self.assertRegex(name, r"^host-wait \(rank 3, pid \d+\)")


if __name__ == "__main__":
    harness.main()
