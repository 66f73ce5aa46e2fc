"""Programs with more lines, streams or failures than a report can take one by one."""

import json
import subprocess

import harness
from reporting import ProgramCase, warnings
from synthetic import Program


def on_line(line, statement, **names):
    """Runs the statement as if it stood on that line of the program."""
    exec(compile("\n" * line + statement, "app", "exec"), names)


def waiting_on(lines, shared=False, frees=False, waits=None, longest=None):
    """Kernels of 1 ms in four streams. All, or the first `waits`, are waited for on a line each."""
    p = Program()
    streams, buffers = [p.stream() for _ in range(4)], [p.buffer() for _ in range(4)]
    for line in range(lines):
        data = p.buffer() if frees else buffers[0 if shared else line % 4]
        p.launch(streams[line % 4], 1.05 if line == longest else 1, data)
        if waits is None or line < waits:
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


def shown(report):
    return [finding for finding in warnings(report) if finding["shown"]]


class SmallFixes(ProgramCase):
    def cuwhy(self, *arguments):
        return subprocess.run([harness.CUWHY, *arguments], capture_output=True, text=True,
                              cwd=self.scratch)

    def test_the_first_of_many_waits_speaks_for_all(self):
        p = waiting_on(200)
        report = self.analyse(p)
        first, = shown(report)
        self.assertEqual((first["rule"], first["sites"][0]["line"]), ("host-wait", 1002))
        self.assertAlmostEqual(first["joint_gain_ns"] / 1e6, 150, delta=4)
        self.assertEqual(len(first["needs"]), len(report["findings"]) - 1)
        others = [each for each in warnings(report) if each is not first]
        self.assertGreater(len(others), 190)
        for other in others:
            self.assertEqual((other["needs"], other["joint_gain_ns"]),
                             ([first["id"]], report["total_gain_ns"]))
        text = self.output(self.save(p))
        self.assertIn(f"with {len(first['needs'])} other fixes", text)
        self.assertEqual((text.count("warning["), text.count("  with: ")), (1, 6))
        self.assertIn(f"{len(others)} more warnings share", text)

    def test_they_are_no_warning_if_the_kernels_share_a_buffer(self):
        self.assert_quiet(waiting_on(200, shared=True))

    def test_a_necessary_wait_among_them_stays_a_note(self):
        p = waiting_on(200)
        stream, data, result = p.stream(), p.buffer(size=4096), p.buffer("pinned", 4096)
        for _ in range(10):
            p.launch(stream, 3, data, name="loss")
            p.copy(result, data, stream)
            on_line(8999, "p.sync(stream)", p=p, stream=stream)
        report = self.analyse(p)
        longest = max(report["findings"], key=lambda finding: finding["held_ns"])
        self.assertEqual((longest["sites"][0]["line"], longest["severity"]), (9000, "note"))
        self.assertEqual([each["sites"][0]["line"] for each in shown(report)], [1002])

    def test_two_rules_that_pay_only_together(self):
        found = shown(self.analyse(waiting_on(200, frees=True)))
        self.assertCountEqual([each["rule"] for each in found], ["host-wait", "implicit-sync"])
        for one, other in found, reversed(found):
            self.assertIn(other["id"], one["needs"])
            self.assertAlmostEqual(one["joint_gain_ns"] / 1e6, 150, delta=4)

    def test_another_longest_wait_changes_nothing(self):
        runs = [self.save(waiting_on(200, longest=line)) for line in (10, 150)]
        self.assertEqual(len(shown(self.report(*runs))), 1)
        diff = json.loads(self.cuwhy("diff", "--format", "json", *runs).stdout)
        self.assertEqual([diff[key] for key in ("fixed", "new", "changed")], [[], [], []])

    def test_a_process_in_which_they_are_harmless_does_not_speak_for_them(self):
        runs = [self.save(waiting_on(200, shared=shared)) for shared in (True, False)]
        for order in runs, reversed(runs):
            first, = shown(self.report(*order))
            self.assertAlmostEqual(first["joint_gain_ns"] / 1e6, 150, delta=4)

    def test_diff_predicts_their_joint_gain(self):
        for frees, left, expected in (True, 0, 150), (False, 0, 150), (False, 100, 75):
            runs = [self.save(waiting_on(200, frees=frees)), self.save(waiting_on(200, waits=left))]
            diff = json.loads(self.cuwhy("diff", "--format", "json", *runs).stdout)
            self.assertAlmostEqual(diff["predicted_gain_ns"] / 1e6, expected, delta=expected / 6)

    def test_accepting_the_speaker_accepts_no_other(self):
        path = self.save(waiting_on(200), "UPDATE frames SET function = 'first' WHERE line = 1002")
        (self.scratch / "accepted").write_text("cuwhy-baseline 1\nhost-wait function=first\n")
        result = self.cuwhy("check", "--max-gain", "5%", "--suppress", "accepted", path)
        self.assertEqual((result.returncode, result.stdout.count("warning[")), (1, 2))
        self.assertIn(" 1 accepted", result.stdout)
        self.assertIn("more findings fail", result.stdout)

    def test_many_starved_streams_are_shown_as_one(self):
        found, = shown(self.analyse(launching_in(70, 0.001)))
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
