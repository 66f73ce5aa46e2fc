"""Stream-ordered memory, the less common copies, stream values, dependent launches and resets."""

import harness
from tracing import TracerTest

PROGRAMMATIC, ANY_SOURCE_ORDER, COVERING_RANGES = 1 << 5, 1 << 6, 1 << 7


class ShimAlone(TracerTest):
    program = "application"
    settings = {"CUWHY_CUPTI": "off"}
    sees_gpu = False

    def play(self, scenario):
        run = self.start(scenario).finish()
        if run.status == 2:
            self.skipTest("this toolkit is too old")
        self.assertEqual((run.status, run.stderr), (0, ""))
        self.assertEqual({call.result for call in run.calls}, {0})
        self.assert_holds_calls(run.trace, run.calls)
        return run

    def ranges(self, run, call):
        """Each as mode, buffer, offset, bytes, rows and pitch."""
        names = {run.facts.get(name): name for name in ("device", "pinned", "remote")}
        return [(mode, names[start], *rest) for mode, start, *rest in run.trace.tuples(
            "SELECT mode, a.address AS start, m.address - a.address, m.bytes, rows, pitch "
            "FROM call_memory m JOIN allocations a ON a.id = m.allocation "
            "WHERE call = ? ORDER BY position", call.id)]

    def assert_operations(self, run, call, *expected):
        self.assertEqual(
            run.trace.tuples("SELECT kind, bytes, stream FROM operations WHERE call = ?", call.id),
            [(*operation, call.stream) for operation in expected if self.sees_gpu])
        self.assertEqual(call.stream_kind, "blocking")

    def flags(self, run, call):
        return run.trace.value("SELECT flags FROM call_log WHERE id = ?", call.id)

    def test_a_freed_allocation_is_named_until_its_address_is_reused(self):
        run = self.play("pool")
        lifetime = ("SELECT created_by, freed_by, m.memory FROM call_memory m JOIN allocations a "
                    "ON a.id = m.allocation WHERE call = ? AND position = 0")
        for late in run.labelled("late"):
            self.assertEqual(run.trace.tuples(lifetime, late.id),
                             [(run.call("allocation").id, run.call("free").id, "device")])
        self.assertTrue(run.facts["reused"])
        self.assertEqual(run.trace.tuples(lifetime, run.call("fresh").id),
                         [(run.call("reuse").id, None, "device")])
        self.assertEqual({run.call(label).stream_kind for label in ("allocation", "free", "reuse")},
                         {"blocking"})

    def test_3d_copies(self):
        run = self.play("boxes")
        self.assertEqual(self.ranges(run, run.call("whole slices")),
                         [("read", "pinned", 0, 16, 8, 32), ("write", "device", 0, 16, 8, 64)])
        self.assertEqual(self.ranges(run, run.call("slices with gaps")), [
            ("read", "pinned", 0, 16, 4, 32), ("write", "device", 11 * 64 + 8, 16, 4, 64),
            ("read", "pinned", 4 * 32, 16, 4, 32), ("write", "device", 21 * 64 + 8, 16, 4, 64)])
        self.assert_operations(run, run.call("whole slices"), ("upload", 128))

    def test_peer_copies(self):
        run = self.play("peers")
        self.assertEqual(self.ranges(run, run.call("peer")), [
            ("read", "device", 0, 128, None, None), ("write", "remote", 0, 128, None, None)])
        self.assert_operations(run, run.call("peer"), ("peer-copy", 128))

    def test_batches(self):
        run = self.play("batches")
        batch, boxes = run.call("batch"), run.call("3D batch")
        self.assertEqual([row[:4] for row in self.ranges(run, batch)],
                         [("read", "pinned", 0, 10), ("write", "device", 0, 10),
                          ("read", "device", 200, 20), ("write", "pinned", 100, 20)])
        self.assert_operations(run, batch, ("upload", 10), ("download", 20))
        self.assertEqual(self.ranges(run, boxes),
                         [("read", "pinned", 0, 16, 4, 16), ("write", "device", 0, 16, 4, 64)])
        self.assertEqual((self.flags(run, batch), self.flags(run, boxes)), (ANY_SOURCE_ORDER, 0))

    def test_too_many_slices_are_covered(self):
        run = self.play("deep-box")
        self.assertEqual(self.ranges(run, run.call("box")),
                         [("read", "pinned", 0, 1, 16000, 2), ("write", "device", 0, 1, 31999, 2)])
        self.assertEqual(self.flags(run, run.call("box")), COVERING_RANGES)

    def test_too_many_copies_are_covered(self):
        run = self.play("huge-batch")
        ranges = self.ranges(run, run.call("batch"))
        for side, (*place, step) in enumerate([("read", "pinned", 2), ("write", "device", 4)]):
            self.assertEqual({row[:2] for row in ranges[side::2]}, {tuple(place)})
            covered = {byte for _, _, start, length, *_ in ranges[side::2]
                       for byte in range(start, start + length)}
            copied = {step * copy + byte for copy in range(1 << 14) for byte in (0, 1)}
            self.assertEqual((copied - covered, max(covered)), (set(), max(copied)))
        self.assertEqual(self.flags(run, run.call("batch")), COVERING_RANGES)

    def test_a_pooled_free_and_an_empty_copy_are_no_hazards(self):
        run = self.play("harmless")
        self.assertEqual([call.hazard for call in run.labelled("harmless")], [None, None])
        self.assertEqual(run.call("draining").hazard, "implicit-sync")

    def test_a_new_priority_and_a_graph_upload(self):
        self.assertEqual([(call.stream_kind, call.stream_priority)
                          for call in self.play("stream-extras").labelled("extra")],
                         [("blocking", -2)] * 2)

    def test_elapsed_time_queries_the_end_event(self):
        run = self.play("elapsed-time")
        self.assertEqual((run.call("elapsed").kind, run.call("elapsed").event),
                         ("event-query", run.call("end").event))

    def test_programmatic_dependent_launch(self):
        run = self.play("programmatic")
        launches = run.labelled("launch")
        self.assertEqual([self.flags(run, call) for call in launches], [0, PROGRAMMATIC])
        self.assert_operations(run, launches[1], ("kernel", None))

    def test_a_reset_ends_everything_and_loses_nothing(self):
        run = self.play("reset")
        first, second = (call.id for call in run.labelled("reset"))
        for query in "SELECT freed_by FROM allocations", "SELECT destroyed_by FROM streams":
            self.assertEqual(run.trace.tuples(query), [(first,), (first,), (second,), (second,)])
        self.assertEqual(run.trace.tuples("SELECT device FROM contexts"), [(0,), (0,)])
        self.assertEqual(run.trace.value("SELECT count(DISTINCT stream) FROM kernels"),
                         4 * self.sees_gpu)


class WithCupti(ShimAlone):
    settings = {}
    sees_gpu = True

    def test_only_the_last_release_ends_the_primary_context(self):
        run = self.play("release")
        self.assertEqual(run.trace.tuples("SELECT freed_by FROM allocations"),
                         [(run.call("last").id,)] * 2)

    def test_stream_memory_operations(self):
        run = self.play("values")
        calls = run.labelled("value")
        self.assertEqual([[row[:4] for row in self.ranges(run, call)] for call in calls], [
            [("write", "device", 0, 8)], [("read", "device", 4, 4)], [("write", "device", 0, 4)],
            [("write", "device", 0, 4), ("read", "device", 8, 8)]])
        self.assertEqual(
            run.trace.tuples("SELECT value FROM call_log WHERE id >= ?", calls[0].id),
            [(1 << 40,), (0,), (5,), (None,)])


class Static(WithCupti):
    program = "static_application"


if __name__ == "__main__":
    harness.main()
