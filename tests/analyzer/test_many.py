"""Programs with more lines, streams or failures than a report can take one by one."""

import harness
from reporting import ProgramCase, warnings
from synthetic import Program


def on_line(line, statement, **names):
    """Runs the statement as if it stood on that line of the program."""
    exec(compile("\n" * line + statement, "app", "exec"), names)


def waiting_on(lines, shared=False, frees=False):
    """Kernels of 1 ms in four streams, each waited for on a line of its own."""
    p = Program()
    streams, buffers = [p.stream() for _ in range(4)], [p.buffer() for _ in range(4)]
    for line in range(lines):
        data = p.buffer() if frees else buffers[0 if shared else line % 4]
        p.launch(streams[line % 4], 1, data)
        on_line(1000 + line, "p.sync(stream)", p=p, stream=streams[line % 4])
        if frees:
            on_line(5000 + line, "p.free(data)", p=p, data=data)
    p.sync()
    return p


def launching_in(streams, kernel_ms):
    p = Program()
    lanes = [(p.stream(), p.buffer()) for _ in range(streams)]
    for _ in range(70):
        for stream, data in lanes:
            p.launch(stream, kernel_ms, data)
    p.sync()
    return p


class SmallFixes(ProgramCase):
    def test_waits_on_many_lines_are_one_warning(self):
        p = waiting_on(200)
        report = self.analyse(p)
        (found,) = warnings(report)
        self.assertEqual(found["rule"], "host-wait")
        self.assertAlmostEqual(found["joint_gain_ns"] / 1e6, 150, delta=4)
        self.assertEqual(found["joint_gain_ns"], report["total_gain_ns"])
        self.assertEqual(len(found["needs"]), len(report["findings"]) - 1)
        text = self.output(self.save(p))
        self.assertIn(f"with {len(found['needs'])} other fixes", text)
        self.assertEqual(text.count("  with: "), 6)
        self.assertIn(f"with: {len(found['needs']) - 5} more", text)

    def test_they_are_none_if_the_kernels_share_a_buffer(self):
        self.assert_quiet(waiting_on(200, shared=True))

    def test_two_rules_that_pay_only_together(self):
        found = warnings(self.analyse(waiting_on(200, frees=True)))
        self.assertCountEqual([each["rule"] for each in found], ["host-wait", "implicit-sync"])
        for one, other in found, reversed(found):
            self.assertIn(other["id"], one["needs"])
            self.assertAlmostEqual(one["joint_gain_ns"] / 1e6, 150, delta=4)

    def test_many_starved_streams_are_one_warning(self):
        found, = warnings(self.analyse(launching_in(70, 0.001)))
        self.assertEqual((found["rule"], len(found["needs"])), ("launch-bound", 69))
        self.assert_quiet(launching_in(70, 1))

    def test_graphs_in_many_streams_still_take_turns_to_start_kernels(self):
        report = self.analyse(launching_in(70, 0.001))
        left = report["traces"][0]["untraced_span_ns"] - report["total_gain_ns"]
        self.assertAlmostEqual(left / (70 * 70), 170, delta=10)


class Lists(ProgramCase):
    def test_streams_with_one_finding_on_one_line_are_shown_once(self):
        path = self.save(launching_in(8, 0.001))
        self.assertEqual(len(warnings(self.report(path))), 8)
        self.assertEqual(self.text(path).count("warning[launch-bound]"), 1)
        self.assertIn("also: on this line in 7 more streams", self.text(path))
        self.assertEqual(self.text("--all", path).count("warning[launch-bound]"), 8)

    def test_what_a_stream_does_not_list_is_counted(self):
        p = Program()
        streams = [p.stream() for _ in range(200)]
        for stream in streams:
            p.launch(stream, 0.01)
        for line in range(150):
            on_line(1000 + line, "p.launch(stream, 0.01)", p=p, stream=streams[0])
        path = self.save(p)
        first, *others = self.report(path)["traces"][0]["streams"]
        self.assertEqual((len(first["work"]), first["unlisted"]), (100, 51))
        self.assertEqual({stream["unlisted"] for stream in others}, {0})
        self.assertIn("51 × work and waits at further lines", self.text("--streams", path))

    def test_failed_calls_are_cut_short_unless_all_are_asked_for(self):
        p = Program()
        p.launch(p.stream(), 1)
        for line in range(15):
            on_line(1000 + line, "p.sync()", p=p)
        path = self.save(p, "UPDATE call_log SET result = 719 WHERE id > 2")
        self.assertEqual(self.output(path).count("returned 719"), 10)
        self.assertEqual(self.output("--all", path).count("returned 719"), 15)


if __name__ == "__main__":
    harness.main()
