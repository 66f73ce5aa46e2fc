"""Programs with more lines, streams, failures or processes than a report can take one by one."""

import json
import re
import subprocess

import harness
from reporting import ProgramCase, warnings
from synthetic import Program, on_line


def waiting_on(lines, shared=False, frees=False, waits=None, longest=None, ms=1):
    """Kernels in four streams. All, or the first `waits`, are waited for on a line each."""
    p = Program()
    streams, buffers = [p.stream() for _ in range(4)], [p.buffer() for _ in range(4)]
    for line in range(lines):
        data = p.buffer() if frees else buffers[0 if shared else line % 4]
        p.launch(streams[line % 4], ms * (1.05 if line == longest else 1), data)
        if waits is None or line < waits:
            on_line(1000 + line, "p.sync(stream)", p=p, stream=streams[line % 4])
        if frees:
            on_line(5000 + line, "p.free(data)", p=p, data=data)
    p.sync()
    return p


def launching_in(streams, kernel_ms, laps=70):
    p = Program()
    pairs = [(p.stream(), p.buffer()) for _ in range(streams)]
    for _ in range(laps):
        for stream, data in pairs:
            p.launch(stream, kernel_ms, data)
    p.sync()
    return p


def taking_turns(kernel_ms, line=1000):
    """Two kernels that a wait on this line keeps apart."""
    p = Program()
    first, second, buffers = p.stream(), p.stream(), [p.buffer(), p.buffer()]
    p.launch(first, kernel_ms, buffers[0])
    on_line(line - 1, "p.sync(stream)", p=p, stream=first)
    p.launch(second, kernel_ms, buffers[1])
    p.sync()
    return p


def shown(report):
    return [finding for finding in warnings(report) if finding["shown"]]


class SmallFixes(ProgramCase):
    def cuwhy(self, *arguments):
        return subprocess.run([harness.CUWHY, *arguments], capture_output=True, text=True,
                              cwd=self.scratch)

    def test_the_first_of_many_waits_stands_for_all(self):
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
        self.assertIn(f"with {len(first['needs'])} other fixes", " ".join(text.split()))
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

    def test_they_take_no_credit_for_a_warning_that_they_need(self):
        p = Program()
        streams, buffers = [p.stream() for _ in range(4)], [p.buffer() for _ in range(4)]
        for line in range(204):
            stream = streams[line % 4]
            p.launch(stream, 100 if line < 4 else 1, buffers[line % 4])
            if line >= 4:
                on_line(1000 + line, "p.sync(stream)", p=p, stream=stream)
            on_line(8999, "p.sync(stream)", p=p, stream=stream)
        p.sync()
        needed, first = shown(self.analyse(p))
        self.assertIn(needed["id"], first["needs"])
        self.assertAlmostEqual(first["joint_gain_ns"] / 1e6, 450, delta=6)
        alone, added = re.findall(r"warning\[host-wait\]: [a-z ]+ save about (\d+) ms",
                                  self.text(self.save(p)))
        self.assertAlmostEqual(int(alone), 300, delta=4)
        self.assertAlmostEqual(int(added), 150, delta=4)

    def test_another_longest_wait_changes_nothing(self):
        runs = [self.save(waiting_on(200, longest=line)) for line in (10, 150)]
        self.assertEqual(len(shown(self.report(*runs))), 1)
        diff = json.loads(self.cuwhy("diff", "--format", "json", *runs).stdout)
        self.assertEqual([diff[key] for key in ("fixed", "new", "changed")], [[], [], []])

    def test_a_process_in_which_they_are_harmless_does_not_hide_them(self):
        runs = [self.save(waiting_on(200, shared=shared)) for shared in (True, False)]
        for order in runs, reversed(runs):
            first, = shown(self.report(*order))
            self.assertAlmostEqual(first["joint_gain_ns"] / 1e6, 150, delta=4)

    def test_diff_predicts_their_joint_gain(self):
        for frees, left, expected in (True, 0, 150), (False, 0, 150), (False, 100, 75):
            runs = [self.save(waiting_on(200, frees=frees)), self.save(waiting_on(200, waits=left))]
            diff = json.loads(self.cuwhy("diff", "--format", "json", *runs).stdout)
            self.assertAlmostEqual(diff["predicted_gain_ns"] / 1e6, expected, delta=expected / 6)

    def test_accepting_the_one_shown_accepts_no_other(self):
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
        path = self.save(launching_in(8, 0.001, laps=700))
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


class Shortlist(ProgramCase):
    def runs(self, *times):
        return [self.save(taking_turns(time, line=1000 + time)) for time in times]

    def test_the_five_best_are_shown_and_the_rest_counted(self):
        paths = self.runs(10, 16, 11, 15, 12, 14, 13)
        self.assertEqual([each["shown"] for each in warnings(self.report(*paths))],
                         [True] * 5 + [False] * 2)
        text = self.text(*paths)
        self.assertEqual(re.findall(r"--> app.cu:10(\d+)", text), ["16", "15", "14", "13", "12"])
        self.assertIn("2 more findings are worth less", text)
        self.assertEqual(self.text("--all", *paths).count("warning["), 7)
        verdict = subprocess.run([harness.CUWHY, "check", *paths], capture_output=True, text=True)
        self.assertIn("7 failing", verdict.stdout)
        page = self.output("--format", "html", *paths)
        listed = json.loads(re.search('id="report">(.*?)</script>', page)[1])
        self.assertEqual((len(listed["findings"]), listed["crowded_out"]), (5, 2))

    def test_five_are_all_shown_and_an_error_takes_no_place(self):
        race = harness.FIXTURES / "ordering-races-two-copies-broken.db"
        text = self.text(*self.runs(10, 11, 12, 13, 14), race)
        self.assertEqual((text.count("error["), text.count("warning[")), (1, 5))
        self.assertNotIn("worth less", text)


class Processes(ProgramCase):
    def test_a_gain_is_a_share_of_its_own_process(self):
        def in_turns(kernel_ms, then_ms):
            p = Program()
            for stream, data in [(p.stream(), p.buffer()) for _ in range(5)]:
                p.launch(stream, kernel_ms, data)
                p.sync(stream)
            p.launch(stream, then_ms, data)
            p.sync()
            return p
        # The long process gains more, but too little of its span for a warning.
        runs = [self.save(in_turns(0.5, 1.5)), self.save(in_turns(10, 3000))]
        for order in runs, runs[::-1]:
            found, = warnings(self.report(*order))
            self.assert_time(found["least_gain_ns"], 2)
            self.assert_time(found["gain_ns"], 40)
            text = self.text(*order)
            self.assertRegex(text, r"warning\[host-wait\]: [a-z ]+ save about 2.0 ms \((49|50)%")
            self.assertIn("in: 2 of 2 processes, gaining from 2.0 ms to 40 ms", text)
            page = self.output("--format", "html", *order)
            listed, = json.loads(re.search('id="report">(.*?)</script>', page)[1])["findings"]
            self.assertRegex(listed["_headline"], r"save about 2.0 ms \((49|50)%")

    def test_each_process_is_promised_only_its_own_fixes(self):
        programs = taking_turns(2), waiting_on(4, ms=2), waiting_on(4, shared=True)
        one, several, none = self.text(*map(self.save, programs)).split("== /")[1:]
        self.assertIn("2.0 ms with one of the fixes below", one)
        # Its first wait ends the warm-up, and its last one the program.
        self.assertIn("8.0 ms in all; 4.0 ms with two of the fixes below", several)
        self.assertNotIn("fixes below", none)

    def test_two_lines_with_one_id_stay_apart(self):
        runs = [self.save(taking_turns(2, line)) for line in (1000, 2000, 2000)]
        self.assertEqual(len({shown(self.report(run))[0]["id"] for run in runs}), 1)
        self.assertCountEqual([(each["sites"][0]["line"], each["processes"])
                               for each in warnings(self.report(*runs))], [(1000, 1), (2000, 2)])

    def test_one_line_with_two_ids_is_one_finding(self):
        runs = [self.save(taking_turns(2, 1002)), self.save(waiting_on(4, ms=2))]
        first, second = ([each for each in warnings(self.report(run))
                          if each["sites"][0]["line"] == 1002][0] for run in runs)
        self.assertNotEqual(first["id"], second["id"])
        both, = (each for each in self.report(*runs)["findings"]
                 if each["sites"][0]["line"] == 1002)
        self.assertEqual((both["id"], both["processes"], both["count"]), (first["id"], 2, 2))

    def test_files_are_told_apart_by_their_normal_paths(self):
        runs = [self.save(taking_turns(2), f"UPDATE frames SET file = '{path}'")
                for path in ("/a/app.cu", "/a/build/../app.cu", "/b/app.cu", "/c/app.cu")]
        self.assertEqual([(each["sites"][0]["file"], each["processes"])
                          for each in warnings(self.report(*runs))],
                         [("/a/app.cu", 2), ("/b/app.cu", 1), ("/c/app.cu", 1)])

    def test_needs_name_the_right_lines_when_ids_are_taken(self):
        runs = [self.save(waiting_on(200), f"UPDATE frames SET line = line + {shift}")
                for shift in (0, 5000)]
        findings = {each["id"]: each for each in self.report(*runs)["findings"]}
        halves = {(each["sites"][0]["line"] > 5000, findings[other]["sites"][0]["line"] > 5000)
                  for each in findings.values() for other in each["needs"]}
        self.assertEqual(halves, {(False, False), (True, True)})

    def test_churn_is_one_finding_whichever_half_costs_more(self):
        def churning(allocation_ms):
            p = Program()
            stream = p.stream()
            for _ in range(20):
                data = p.buffer(cost=allocation_ms)
                p.launch(stream, 1, data)
                p.sync(stream)
                p.free(data)
            return p
        runs = [self.save(churning(cost)) for cost in (0, 5)]
        alone = [[each["sites"][0]["api"] for each in self.report(run)["findings"]
                  if each["rule"] == "alloc-churn"] for run in runs]
        self.assertEqual(alone, [["cudaFree"], ["cudaMalloc"]])
        self.assertEqual([each["processes"] for each in self.report(*runs)["findings"]
                          if each["rule"] == "alloc-churn"], [2])


if __name__ == "__main__":
    harness.main()
