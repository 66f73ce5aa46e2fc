"""The tables of NCCL's communicators and collectives, on the stand-in for NCCL."""

import harness
from tracing import TracerTest

WORLD, PAIR = 0xf000000000000001 - 2**64, 7
COMMUNICATORS = "SELECT hash, size, rank FROM communicators ORDER BY id"
ROWS = "FROM collectives c JOIN communicators m ON m.id = c.communicator ORDER BY c.id"
LINES = ("SELECT f.line FROM collectives c JOIN stack_frames f ON f.stack = c.stack "
         "WHERE c.id = 1 AND f.file LIKE '%/collectives.c' ORDER BY depth LIMIT 1")


def column(trace, name):
    return [value for value, in trace.tuples(f"SELECT {name} {ROWS}")]


class Collectives(TracerTest):
    program = "collectives"

    def setUp(self):
        super().setUp()
        if self.start("split", LD_PRELOAD=None).finish().status == 2:
            self.skipTest("this toolkit lacks NVTX's payload extension")

    def launches(self, trace):
        """Of each row, as a place among NCCL's launches. Each must be in its row's stream."""
        calls = trace.rows("SELECT * FROM calls WHERE kernel LIKE '%ncclDevKernel%' ORDER BY id")
        places = {call.id: place for place, call in enumerate(calls)}
        found = []
        for communicator, call in trace.tuples(f"SELECT hash, call {ROWS}"):
            found.append(call and places[call])
            if call:
                self.assertEqual(calls[places[call]].stream_priority, -(communicator == PAIR))
        return found

    def test_each_series_is_counted_apart(self):
        for settings in {}, {"CUWHY_CUPTI": "off"}:
            run = self.record("series", **settings)
            self.assertEqual(run.trace.tuples(COMMUNICATORS), [(WORLD, 4, 2), (PAIR, 2, 1)])
            self.assertEqual(
                run.trace.tuples(f"SELECT hash, function, sequence, peer, bytes {ROWS}"),
                [(WORLD, "AllReduce", 0, None, 64), (WORLD, "Send", 0, 3, 1),
                 (PAIR, "AllReduce", 0, None, 32), (WORLD, "Recv", 0, 3, 2),
                 (WORLD, "Send", 0, 0, 3), (WORLD, "Send", 1, 3, 0),
                 (WORLD, "AllReduce", 1, None, 0), (WORLD, "AllGather", 2, None, 128)])
            self.assertEqual(run.trace.meta("collectives"), "on")
            self.assertEqual(run.trace.value(LINES), run.facts["line"])

    def test_a_row_has_the_launch_that_follows_it(self):
        trace = self.record("series").trace
        self.assertEqual(self.launches(trace), [0, 1, 2, 3, 4, 5, None, 6])
        times = [time for row in trace.tuples(
            "SELECT time_ns, start_ns FROM collectives c JOIN calls k ON k.id = c.call "
            "ORDER BY c.id") for time in row]
        self.assertEqual(times, sorted(times))
        self.assertTrue(trace.summary()["complete"])

    def test_groups_launch_by_hash_and_spare_kernels_leave_a_doubt(self):
        self.assertEqual(self.launches(self.record("groups").trace), [1, 0, 1, 2, None, None])

    def test_a_lone_rank_has_no_launch(self):
        self.assertEqual(self.launches(self.record("lone-rank").trace), [None, 0, None, 1])
        self.assertEqual(self.launches(self.record("lone-rank", "of unknown size").trace),
                         [None, 0, None, None])

    def test_launches_from_nccls_threads(self):
        trace = self.record("non-blocking").trace
        self.assertEqual(trace.tuples(COMMUNICATORS), [(WORLD, 4, 2), (PAIR, 2, 1)])
        self.assertEqual(self.launches(trace), [0, 1, 2, 3, None, None, 6])

    def test_of_several_without_a_hash_only_what_they_share_is_known(self):
        self.assertEqual(self.record("joined-in-a-group").trace.tuples(COMMUNICATORS),
                         [(PAIR, None, 1), (WORLD, None, 1)])

    def test_a_splits_size_and_rank_come_with_its_end(self):
        for ending, known in ("", (None, None)), ("destroy", (2, 1)), ("abort", (2, 1)):
            trace = self.record("split", ending).trace
            self.assertEqual(trace.tuples(COMMUNICATORS), [(WORLD, 4, 2), (PAIR, *known)])
            self.assertEqual((column(trace, "sequence"), self.launches(trace)), ([0, 1], [0, 1]))

    def test_ranks_in_one_process_are_not_numbered(self):
        for way in "all", "group", "each":
            trace = self.record("two-ranks-here", way).trace
            self.assertEqual(trace.tuples(COMMUNICATORS), [(PAIR, 2, None)])
            self.assertEqual(trace.tuples(f"SELECT sequence, call {ROWS}"), [(None, None)] * 2)

    def test_counts_go_on_outside_windows_and_captures_are_kept(self):
        trace = self.record("windows", CUWHY_PROFILER_API="on").trace
        self.assertEqual(trace.tuples(f"SELECT hash, sequence {ROWS}"),
                         [(WORLD, 1), (WORLD, 2), (PAIR, 1), (WORLD, 4)])
        self.assertEqual(self.launches(trace), [0, None, 3, 4])
        self.assertEqual(column(trace, "(SELECT captured FROM calls WHERE id = call)"),
                         [1, None, 0, 0])

    def test_a_simulated_group_ends_the_numbering(self):
        trace = self.record("simulation").trace
        self.assertEqual((column(trace, "sequence"), self.launches(trace)), ([0, None], [None, 0]))

    def test_a_call_that_hangs_before_its_launch_survives_a_kill(self):
        run = self.start("hang").wait_for_pause()
        run.trace.wait_for("SELECT * FROM collectives")
        run.process.kill()
        run.process.wait()
        trace = run.finish().trace
        self.assertEqual(trace.tuples(f"SELECT sequence, call {ROWS}"), [(0, None)])
        self.assertEqual(trace.value(LINES), run.facts["line"])

    def test_an_old_nccl_is_named(self):
        trace = self.record("series", STANDIN_NCCL="2.24").trace
        self.assertEqual(column(trace, "c.id"), [])
        self.assertRegex(trace.meta("collectives"), r"^off: NCCL before 2\.25")


if __name__ == "__main__":
    harness.main()
