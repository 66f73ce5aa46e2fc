"""The pages of `cuwhy diff` and `cuwhy try`."""

import json
import re
import shutil

import harness
import section_support
from browsers import in_each_browser
from html_support import AWKWARD_NAME, ViewerTest, fixture
from try_support import TryTest

ROWS = "#measured tbody tr"
RACE = "ordering-races-two-kernels-broken"


@in_each_browser
class Diff(section_support.SectionTest):
    def compare(self, before, after, *options):
        self.sides = [fixture(side) if isinstance(side, str) else side for side in (before, after)]
        self.path = self.scratch / "diff.html"
        self.cuwhy("diff", *self.sides, "-o", self.path, *options)
        self.browser.open(self.path)

    def test_it_agrees_with_the_text(self):
        self.compare("host-bound-broken", "host-bound-fixed")
        text = self.cuwhy("diff", *self.sides).stdout
        self.assertEqual(self.texts("h1")[0] + ".", text.splitlines()[0])
        real, before, after, predicted = re.search(
            r"per step: +(.*), from (.*) to (.*); predicted (.*)", text).groups()
        self.assertIn(f"A mean step {before} {after} {predicted} {real}", self.texts(ROWS))
        self.assertEqual(self.texts(".outcome"), [f"Fixed. Measured: a step is {real}"])
        self.assert_fits_both_widths("#measured")

    def test_both_runs_are_on_one_scale(self):
        self.compare("host-bound-broken", "host-bound-fixed")
        for selector in ".runs .bar.chosen", ".runs .shares":
            before, after = self.boxes(selector)
            self.assertAlmostEqual(before["left"], after["left"], delta=1)
            self.assertAlmostEqual(after["width"] / before["width"], 3.5 / 6.0, delta=0.02)
        second = self.boxes(".runs .bar.chosen")[1]["top"]
        self.assertEqual({box["top"] < second for box in self.boxes(".runs .blame")}, {True})
        self.focus(".runs .plot")
        self.browser.press("0", "w")
        sight = self.browser.value("page.sections.runs.chart.sight")
        self.reload_from_the_address()
        self.assertEqual(self.browser.value("page.sections.runs.chart.sight"), sight)
        self.assertRegex(self.texts(".runs .bar.chosen")[0], "^all work")

    def test_a_new_finding_leads_to_the_later_run(self):
        self.compare("blocking-copy-broken", "host-wait-broken")
        self.assertEqual([text.split(".")[0] for text in self.texts(".outcome")], ["New", "Fixed"])
        for row, name in (1, "blocking-copy-broken"), (0, "host-wait-broken"):
            self.browser.value(f"document.querySelectorAll('#measured button')[{row}].click()")
            self.assertIn(name, self.browser.text("subject"))
            self.assertTrue(self.browser.value("page.timeline.marking.blamed.some(Boolean)"))

    def test_a_finding_that_remains_has_one_card(self):
        self.compare("blocking-copy-broken", "blocking-copy-broken")
        self.assertEqual(self.texts(".outcome"), ["Remains"])
        self.assertRegex(self.texts("h1")[0], "^About as fast")

    def test_a_shared_gain_is_not_given_to_one_fix(self):
        self.compare("hidden-pair-broken", "hidden-pair-fixed")
        self.assertEqual({text.split(":")[0] for text in self.texts(".outcome")},
                         {"Fixed. Measured with 1 other change"})

    def test_a_run_that_broke_off_fixes_nothing(self):
        with self.editing("blocking-copy-fixed") as database:
            database.execute("UPDATE meta SET value = 'died' WHERE key = 'state'")
            database.execute("DELETE FROM operation_log WHERE id > 4")
        self.compare("blocking-copy-broken", self.copy)
        self.assertEqual(self.texts(".outcome"), ["Not seen again"])
        self.assertNotIn("faster", self.browser.text("measured"))

    def test_summaries_and_runs_without_gpu_times(self):
        self.cuwhy("summarize", fixture("host-bound-broken"), "-o", self.scratch / "a.summary")
        self.compare(self.scratch / "a.summary", "host-bound-fixed")
        self.assertEqual((len(self.boxes(".runs .shares")), self.boxes(".runs .plot")), (2, []))
        self.compare("capture-shim-only", "capture-shim-only")
        self.assertIn("no GPU times", self.browser.text("measured"))
        self.assertEqual(self.boxes(".runs"), [])

    def test_two_jobs(self):
        ranks = harness.FIXTURES / "ranks"
        self.compare(ranks / "ddp-2-sleep", ranks / "ddp-2-even")
        self.assertEqual(sorted(text.split(":")[0] for text in self.texts(".job .head b")),
                         ["After", "Before"])
        self.browser.value("page.sections.jobs[1].element.querySelector('.labels button').click()")
        self.assertIn("ddp-2-even/rank-0.db", self.browser.text("subject"))

    def test_names_stay_text(self):
        with self.editing("blocking-copy-broken") as database:
            database.execute("UPDATE frames SET function = ? WHERE line", [AWKWARD_NAME])
        self.compare(self.copy, "blocking-copy-fixed")
        self.assertIn("<img src=x>", self.browser.text("measured"))
        self.assertEqual(self.browser.value("document.images.length"), 0)


class DiffOutput(ViewerTest):
    def test_the_name_chooses_the_format(self):
        sides = fixture("host-wait-broken"), fixture("host-wait-fixed")
        self.cuwhy("diff", *sides, "-o", self.scratch / "a.json")
        self.assertGreater(json.loads((self.scratch / "a.json").read_text())["real_gain_ns"], 0)
        self.assertRegex(self.cuwhy("diff", *sides, "--format", "html").stdout, "^<!DOCTYPE html>")

    def test_an_input_is_never_overwritten(self):
        after = self.scratch / "after.db"
        shutil.copyfile(fixture("host-wait-fixed"), after)
        self.cuwhy("diff", fixture("host-wait-broken"), after, "-o", after, status=2)
        self.assertEqual(after.read_bytes(), fixture("host-wait-fixed").read_bytes())


@in_each_browser
class Try(TryTest, section_support.SectionTest):
    def page_of(self, script="", traces=("host-wait-broken",)):
        self.path = self.scratch / "trials.html"
        result = self.cuwhy("try", "--budget", "0", "-o", self.path, *self.command(script, traces))
        self.assertEqual(result.returncode, 0, result.stderr)
        self.browser.open(self.path)

    def test_measured_gains_stand_beside_predicted_ones(self):
        self.page_of(traces=["host-wait-broken", "launch-bound-broken", "default-stream-broken"])
        self.assertRegex(self.texts("h1")[0],
                         r"^Measured: 100 ms plain; 60 ms with .*, and the same results$")
        rows = "\n".join(self.texts(ROWS))
        predicted = re.search(r"host-wait at host-wait.cu:\d+ (\d+ ms) 40 ±\d ms same", rows)[1]
        self.assertRegex(rows, r"launch-bound at .* not tried needs a change of source")
        self.assertRegex(rows, r"both together \d+ ms 40 ±\d ms same")
        cards = "\n".join(self.texts(".finding"))
        self.assertRegex(cards, rf"host-wait.* 40 ±\d ms a run \(predicted {predicted}\)")
        self.assertRegex(cards, r"launch-bound.* Not tried: needs a change of source")
        self.assertTrue(self.browser.value("Boolean(page.timeline.prediction)"))
        self.assert_fits_both_widths("#measured")

    def test_a_fix_that_changes_the_results_has_no_gain(self):
        self.page_of(f"print('sum', {AWKWARD_NAME!r} if actions else 1)")
        self.assertEqual(self.texts("h1"), ["No gain was proven; 1 fix broke the program"])
        self.assertRegex(self.texts(".outcome.error")[0], "^Tried: it changed the results")
        self.assertEqual(self.boxes("#measured .gain, .outcome.gain, img"), [])

    def test_a_gain_within_the_noise_is_not_proven(self):
        self.page_of("span_ms = 100")
        self.assertEqual(self.texts("h1"), ["No gain was proven"])
        self.assertRegex(self.texts(".outcome")[0], "not proven$")

    def test_races(self):
        for script, headline, verdict in [("digest = swapped", "1 race confirmed", "Confirmed"),
                                          ("", "1 race not confirmed", "No difference")]:
            self.page_of(script, [RACE])
            self.assertRegex(self.texts("h1")[0], f"^{headline}")
            self.assertRegex(self.texts(ROWS)[0], f"^unordered-access at .* {verdict} ")
            self.assertRegex(self.texts(".outcome")[0], f"^{verdict}: ")


if __name__ == "__main__":
    harness.main()
