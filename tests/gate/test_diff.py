"""`cuwhy diff` on programs recorded before and after their fix."""

import json

import harness
from gate_support import GateTest, Program, alter, fixture


class Diff(GateTest):
    def as_json(self, *arguments):
        result = self.cuwhy(*arguments, "--format", "json")
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def test_real_and_predicted_gains_agree(self):
        for name, rules in [("blocking-copy", {"blocking-copy"}), ("alloc-churn", {"alloc-churn"}),
                            ("hidden-pair", {"pageable-copy", "implicit-sync"})]:
            pair = fixture(f"{name}-broken"), fixture(f"{name}-fixed")
            diff = self.as_json("diff", *pair)
            was, now = (self.as_json("report", path)["traces"][0]["untraced_span_ns"]
                        for path in pair)
            self.assertEqual({each["rule"] for each in diff["fixed"]}, rules)
            self.assertEqual(diff["real_gain_ns"], was - now)
            self.assertEqual(diff["before"]["untraced_span_ns"], was)
            self.assertGreater(diff["before"]["span_ns"], was)
            self.assertAlmostEqual(diff["predicted_gain_ns"] / (was - now), 1, delta=0.1)

    def test_a_regression(self):
        said = self.cuwhy("diff", fixture("host-wait-fixed"), fixture("host-wait-broken")).stdout
        self.assertRegex(said, r"real: .* slower.*\npredicted: nothing")
        self.assertRegex(said, r"new:\n  host-wait at host-wait\.cu:\d+")

    def test_a_finding_that_became_harmless_has_changed(self):
        diff = self.as_json("diff", fixture("pool-trim-broken"), fixture("pool-trim-fixed"))
        self.assertIn(("host-wait", "warning", "note"),
                      [(each["after"]["rule"], each["before"]["severity"],
                        each["after"]["severity"]) for each in diff["changed"]])

    def test_shifted_lines_in_a_folder_change_nothing(self):
        shifted = self.edited("round-trip-broken", "UPDATE frames SET line = line + 2", to="a/t.db")
        diff = self.as_json("diff", fixture("round-trip-broken"), shifted.parent)
        self.assertEqual([len(diff[group]) for group in ("fixed", "new", "changed", "unchanged")],
                         [0, 0, 0, 2])
        self.assertEqual((diff["real_gain_ns"], diff["predicted_gain_ns"]), (0, None))

    def test_removing_the_first_of_two_like_calls(self):
        before = fixture("round-trip-broken")
        first, second = sorted(each["sites"][0]["line"]
                               for each in self.as_json("report", before)["findings"])
        after = self.edited("round-trip-broken",
                            f"UPDATE frames SET line = {second} WHERE line = {first}")
        self.assertEqual([each["sites"][0]["line"]
                          for each in self.as_json("diff", before, after)["fixed"]], [first])

    def test_a_run_without_gpu_times(self):
        said = self.cuwhy("diff", fixture("capture-shared"), fixture("capture-shim-only")).stdout
        self.assertRegex(said, r"(?s)real: +unknown.*after: without GPU times")

    def test_mistakes(self):
        trace = fixture("host-wait-fixed")
        self.assert_refused(self.cuwhy("diff", trace), "needs two")
        self.assert_refused(self.cuwhy("diff", trace, "absent.db"), "absent.db")
        self.assert_refused(self.cuwhy("diff", trace, trace, "--format", "pdf"), "unknown format")


class Steps(GateTest):
    def trace(self, steps, pause, state="closed"):
        """A step has a pause and then 10 ms of kernels."""
        p = Program()
        stream, data, source = p.stream(), p.buffer(size=1000), p.buffer("pinned", 1000)
        for _ in range(steps):
            p.work(pause)
            p.copy(data, source, stream)
            p.launch(stream, 4, data, name="forward")
            p.launch(stream, 6, data, name="backward")
            p.sync(stream)
        return alter(p.save(self.scratch / f"{steps}-{pause}-{state}.db"),
                     f"UPDATE meta SET value = '{state}' WHERE key = 'state'")

    def diff(self, before, after):
        said = self.cuwhy("diff", before, after).stdout
        return " ".join(said.split()), json.loads(
            self.cuwhy("diff", before, after, "--format", "json").stdout)

    def test_runs_of_different_lengths_are_compared_per_step(self):
        said, diff = self.diff(self.trace(20, pause=5), self.trace(60, pause=0))
        self.assertRegex(said, r"per step: 5.0 ms \(33%\) faster, from 15 ms to 10 ms; predicted")
        for name in "real_gain_per_step_ns", "predicted_gain_per_step_ns":
            self.assertAlmostEqual(diff[name], 5e6, delta=0.3e6)
        self.assertNotIn("slower", said)

    def test_a_finding_that_shrinks_was_predicted_in_part(self):
        said, diff = self.diff(self.trace(21, pause=8), self.trace(21, pause=3))
        self.assertIn(("host-bound", "warning"), [(each["after"]["rule"], each["after"]["severity"])
                                                  for each in diff["changed"]])
        self.assertAlmostEqual(diff["predicted_gain_ns"], 100e6, delta=5e6)
        self.assertNotIn("predicted: nothing", said)

    def test_one_that_stays_as_it_was_is_not(self):
        said, diff = self.diff(self.trace(21, pause=8), self.trace(21, pause=8.1))
        self.assertIsNone(diff["predicted_gain_ns"])
        self.assertIn("predicted: nothing", said)

    def test_a_run_that_broke_off_is_not_faster(self):
        whole = self.trace(105, pause=5)
        for steps, state in (5, "died"), (5, "closed"), (1, "closed"), (100, "died"):
            with self.subTest(steps=steps, state=state):
                said, diff = self.diff(whole, self.trace(steps, pause=5, state=state))
                self.assertIn("the runs did different amounts of work: 104 steps in 1.6 s", said)
                self.assertNotRegex(said, r"\([1-9]\d*%\) faster")
                self.assertEqual((diff["same_work"], diff["real_gain_ns"],
                                  diff["predicted_gain_ns"]), (False, None, None))


if __name__ == "__main__":
    harness.main()
