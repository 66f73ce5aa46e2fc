"""The HTML report, as a user meets it in a browser."""

import json
import re
import subprocess

import harness
from browsers import BrowserTest, in_each_browser
from html_support import AWKWARD_NAME, fixture

PICTURE = "document.getElementById('canvas').toDataURL()"
VIEW = "[page.timeline.from, page.timeline.to]"
GPU_SPAN = """(all => Math.max(...all.map(p => p.end)) - Math.min(...all.map(p => p.start)))(
    page.timeline.view.tracks.filter(track => track.kind === ROW_STREAM).flatMap(l => l.places))"""


def repeat_the_run(database, times):
    """Appends copies of all calls and operations, one run after the other."""
    calls, period = database.execute(
        "SELECT max(id), max(start_ns + duration_ns) - min(start_ns) + 1000000 FROM call_log"
    ).fetchone()
    changed = {"start_ns": f"start_ns + n * {period}", "call": f"call + n * {calls}"}
    for table in "call_log", "operation_log":
        last, = database.execute(f"SELECT max(id) FROM {table}").fetchone()
        changed["id"] = f"id + n * {last}"
        columns = [changed.get(row[1], row[1])
                   for row in database.execute(f"PRAGMA table_info({table})")]
        database.execute(
            f"INSERT INTO {table} WITH RECURSIVE laps(n) AS "
            f"(SELECT 1 UNION ALL SELECT n + 1 FROM laps WHERE n < {times - 1}) "
            f"SELECT {', '.join(columns)} FROM laps CROSS JOIN {table}")


@in_each_browser
class Page(BrowserTest):
    def open(self, *arguments, theme="light"):
        self.path = self.scratch / "report.html"
        self.cuwhy("report", "--format", "html", "-o", self.path, *arguments)
        self.browser.open(self.path, theme)
        return self.browser

    def test_an_unreadable_file_is_named_and_the_rest_is_drawn(self):
        (self.scratch / "<b>.db").touch()
        self.path = self.scratch / "report.html"
        subprocess.run([harness.CUWHY, "report", "-o", self.path, self.scratch / "<b>.db",
                        fixture("blocking-copy-broken")], check=True, capture_output=True)
        self.browser.open(self.path)
        self.assertIn("<b>.db: the file is empty", self.browser.text("verdict"))
        self.assertTrue(self.browser.value("Boolean(page.marks && page.report.findings[0]._stack)"))

    def test_a_summary_has_findings_and_no_timeline(self):
        self.cuwhy("summarize", fixture("blocking-copy-broken"), "-o", self.scratch / "a.summary")
        page = self.open(self.scratch / "a.summary")
        self.assertIn("a summary, which has no timeline", page.text("verdict"))
        self.assertIn("cudaMemcpy", page.text("detail"))
        self.assertTrue(page.value("document.getElementById('timeline').hidden"))
        for key in "jkwsad0p":
            page.press(key)

    def test_verdict_finding_source_and_stack(self):
        source = self.scratch / "app.cu"
        top = self.findings(fixture("blocking-copy-broken"))[0]
        cause = top["sites"][0]
        source.write_text("\n" * (cause["line"] - 1) + "cudaMemcpy(a, b, n < m);\n")
        with self.editing("blocking-copy-broken") as database:
            database.execute("UPDATE frames SET file = ? WHERE file = ?",
                             [str(source), cause["file"]])
        page = self.open(self.copy)
        self.assertIn("With the fixes: about", page.text("verdict"))
        self.assertTrue(page.text("findings").startswith("warning · blocking-copy"))
        self.assertIn(top["fix"], page.text("detail"))
        self.assertIn("cudaMemcpy(a, b, n < m);", page.text("detail"))
        self.assertIn(f"app.cu:{cause['line']}  {cause['function']}", page.text("detail"))

        source.write_text("unrelated\n" * 1000)
        self.assertNotIn("unrelated", self.open(self.copy).text("detail"))

    def test_the_verdict_takes_its_threshold_from_the_data(self):
        page = self.open(fixture("blocking-copy-fixed"))
        self.assertIn("No change to the streams would gain 2%.", page.text("verdict"))
        self.open(fixture("blocking-copy-broken"))
        self.path.write_text(self.path.read_text().replace('"significant_percent":2,',
                                                           '"significant_percent":99,'))
        page.open(self.path)
        self.assertIn("No change to the streams would gain 99%.", page.text("verdict"))

    def test_the_verdict_has_a_step_s_parts_or_the_top_kernels(self):
        page = self.open(fixture("host-bound-broken"))
        self.assertRegex(page.text("verdict"), r"(?s)11 steps of the main loop took 6.0 ms each.*"
                                               r"2.5 ms\s+42%\s+host work, before host-bound.cu")
        self.assertRegex(page.text("findings"), r"2.\d+ ms a step")
        self.assertNotIn("is the limit", page.text("verdict"))
        with self.editing("host-bound-fixed") as database:
            database.execute("UPDATE functions SET name = ?", [AWKWARD_NAME])
        self.assertRegex(self.open(self.copy).text("verdict"),
                         r"(?s)The GPU itself is the limit.*12 × .* at host-bound.cu")
        self.assertEqual(page.value("document.images.length"), 0)

    def test_a_poor_fit_withdraws_the_verdict(self):
        with self.editing("host-bound-fixed") as database:
            database.execute("UPDATE operation_log SET start_ns = start_ns + duration_ns / 2, "
                             "duration_ns = duration_ns / 2")
        verdict = self.open(self.copy).text("verdict")
        self.assertIn("The model does not fit this run", verdict)
        self.assertNotIn("No change", verdict)

    def test_a_finding_names_the_library_s_frames(self):
        self.assertIn("via miniarray::refine()",
                      self.open(fixture("array-library-broken")).text("findings"))

    def test_a_finding_is_zoomed_to_with_its_chain(self):
        page = self.open(fixture("blocking-copy-broken"))
        self.assertRegex(page.text("detail"), r"(?s)Cause: cudaMemcpy at .*Held up: .* in stream")
        start, end = page.value(VIEW)
        for place in page.value("page.timeline.steps.map(b => page.timeline.view.places.get(b))"):
            self.assertTrue(start <= place["start"] <= place["end"] <= end)
        page.press("0")
        whole = page.value(VIEW)
        self.assertGreater(whole[1] - whole[0], 2 * (end - start))

    def test_each_process_marks_only_its_own_line_when_two_share_an_id(self):
        with self.editing("blocking-copy-broken") as database:
            database.execute("UPDATE frames SET line = line + 100")
        page = self.open(fixture("blocking-copy-broken"), self.copy)
        line = self.findings(self.copy)[0]["sites"][0]["line"]
        page.value(f"page.choose(page.report.findings.findIndex(f => f.sites[0].line === {line}))")
        self.assertIn(f"Cause: cudaMemcpy at blocking-copy.cu:{line}", page.text("detail"))
        page.value("page.showProcess(0)")
        self.assertIn("does not mark the chosen finding", page.text("showing"))

    def test_the_cause_is_in_sight_when_its_chain_does_not_fit(self):
        page = self.open(fixture("default-stream-broken"))
        page.open(self.path, height=150)
        tops = page.value("""(t => Object.fromEntries(t.chain.map(
            ([role, bar]) => [role, t.y(t.view.places.get(bar).track) - AXIS])))(page.timeline)""")
        room = page.value("page.timeline.height - AXIS - TRACK")
        self.assertGreater(max(tops.values()) - min(tops.values()), room)
        self.assertTrue(0 <= tops["cause"] <= room, tops)

    def test_the_prediction_shows_the_reported_gain(self):
        trace = fixture("default-stream-broken")
        page = self.open(trace)
        before, picture = page.value(GPU_SPAN), page.value(PICTURE)
        self.tab_to("after")
        page.press(" ")
        self.assertIn("Predicted", page.text("showing"))
        self.assertAlmostEqual(before - page.value(GPU_SPAN), self.findings(trace)[0]["gain_ns"],
                               delta=before / 10)
        self.assertNotEqual(page.value(PICTURE), picture)
        page.press("p")
        self.assertEqual(page.value(PICTURE), picture)

    def test_hovering_tells_why_an_operation_started(self):
        page = self.open(fixture("default-stream-broken"))
        page.hover(*page.value("""(t => {
            const place = t.view.places.get(t.steps[t.steps.length - 1]);
            const box = t.canvas.getBoundingClientRect();
            return [box.left + t.x((place.start + place.end) / 2), box.top + t.y(place.track) + 12];
        })(page.timeline)"""))
        self.assertRegex(page.text("tip"), "It started .* the default stream’s fence")

    def test_keyboard(self):
        page = self.open(fixture("blocking-copy-broken"))
        self.tab_to("canvas")
        for key, inspected in [("ArrowRight", r"advance\(\)\s+stream 4"),
                               ("c", r"upload\s+default stream"),
                               ("ArrowUp", r"advance\(\)\s+stream 4"),
                               ("ArrowUp", r"advance\(\)\s+stream 3")]:
            page.press(key)
            self.assertRegex(page.text("tip"), f"^{inspected}")
        before = page.value("page.timeline.inspected.start")
        page.press("ArrowRight")
        self.assertGreater(page.value("page.timeline.inspected.start"), before)
        page.press("Escape")
        self.assertEqual(page.text("tip"), "")
        start, end = page.value(VIEW)
        page.press("w")
        closer = page.value(VIEW)
        self.assertTrue(start < closer[0] < closer[1] < end)
        page.press("d")
        self.assertGreater(page.value(VIEW)[0], closer[0])

    def test_findings_are_chosen_by_keyboard(self):
        page = self.open(fixture("hidden-pair-broken"), "--all")
        first = page.text("detail")
        page.press("j")
        self.assertNotEqual(page.text("detail"), first)
        page.press("k")
        self.assertEqual(page.text("detail"), first)

    def test_only_a_finding_about_a_stream_is_listed_with_it(self):
        trace = fixture("launch-bound-broken")
        stream = re.search(r"in (stream \d+)", self.findings(trace)[0]["message"])[1]
        self.assertIn(f"(), {stream}", self.open(trace).text("findings"))
        self.assertNotIn("(), ", self.open(fixture("pageable-copy-broken")).text("findings"))

    def test_themes(self):
        corner = """(pen => (pen.drawImage(page.timeline.canvas, 0, 0),
            pen.getImageData(1, 1, 1, 1).data[0]))(new OffscreenCanvas(2, 2).getContext('2d'))"""
        self.assertGreater(self.open(fixture("host-wait-broken")).value(corner), 200)
        page = self.open(fixture("host-wait-broken"), theme="dark")
        self.assertLess(page.value(corner), 50)
        self.tab_to("theme")
        page.press("Enter")
        self.assertGreater(page.value(corner), 200)

    def test_names_stay_text(self):
        page = self.open(self.awkward_trace())
        self.assertIn(AWKWARD_NAME, page.value("page.scene.bars.map(bar => bar.name)"))
        self.assertIn("<img src=x>", page.text("subject"))
        self.assertEqual(page.value("document.images.length"), 0)

    def test_several_traces_are_shown_one_at_a_time(self):
        page = self.open(fixture("good-pipeline-fixed"), fixture("default-stream-broken"))
        self.assertIn("default-stream-broken.db", page.text("subject"))
        self.tab_to("process")
        page.press("ArrowUp")
        self.assertIn("good-pipeline-fixed.db", page.text("subject"))
        self.assertIn("does not mark", page.text("showing"))

    def test_traces_without_gpu_times_or_calls(self):
        self.assertIn("no GPU times", self.open(fixture("capture-shim-only")).text("verdict"))
        with self.editing("host-wait-fixed") as database:
            database.executescript("DELETE FROM call_log; DELETE FROM operation_log")
        self.assertIn("0 CUDA calls", self.open(self.copy).text("verdict"))

    def test_a_long_run_stays_small_and_accounts_for_everything(self):
        with self.editing("launch-bound-broken") as database:
            repeat_the_run(database, 16)
        report = json.loads(self.cuwhy("report", "--format", "json", self.copy).stdout)
        recorded = sum(report["traces"][0][key] for key in ("calls", "kernels", "copies"))
        page = self.open(self.copy)
        self.assertLess(self.path.stat().st_size, 10_000_000)
        self.assertIn("shown one by one", page.text("coarse"))
        self.assertIn("Cause: ", page.text("detail"))
        self.assertEqual(page.value("page.timeline.view.tracks.flatMap(track => track.places)"
                                    ".reduce((sum, place) => sum + place.count, 0)"), recorded)


if __name__ == "__main__":
    harness.main()
