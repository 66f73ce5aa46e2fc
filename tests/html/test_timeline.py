"""The HTML report's timeline, as a user meets it in a browser."""

import json
import re

import harness
from browsers import in_each_browser
from html_support import fixture
from page_support import VIEW, PageTest, repeat_the_loop, repeat_the_run

PICTURE = "document.getElementById('canvas').toDataURL()"
LENGTHS = "(s => [s.before, s.after].map(span => span && lengthOf(span)))(page.timeline.stretch)"
CHAIN = "page.timeline.marking.links.map(bar => page.scene.recorded.places.get(bar))"
IN_SIGHT = """(lane => lane.tracks.flatMap(track => track.places).filter(
    place => overlaps(place, lane.sight)))(page.timeline.recorded)"""


def pause_before_launch(database, share, pause_ns):
    """Delays all that follows the launch at that share of the run."""
    launches = database.execute("SELECT call FROM operation_log ORDER BY call").fetchall()
    first, = launches[int(len(launches) * share)]
    database.execute("UPDATE call_log SET start_ns = start_ns + ? WHERE id >= ?", [pause_ns, first])
    database.execute("UPDATE operation_log SET start_ns = start_ns + ? WHERE call >= ?",
                     [pause_ns, first])


class TimelineTest(PageTest):
    def middle_of(self, place):
        return self.browser.value(f"""((lane, place) => {{
            lane.canvas.scrollIntoView({{block: 'nearest'}});
            const box = lane.canvas.getBoundingClientRect();
            return [box.left + lane.x((place.start + place.end) / 2),
                    box.top + lane.y(place.track) + 8];
        }})(page.timeline.recorded, {json.dumps(place)})""")

    def assert_in_view(self, places):
        start, end = self.browser.value(VIEW)
        for place in places:
            self.assertTrue(start <= place["start"] <= place["end"] <= end, (place, start, end))


@in_each_browser
class Steps(TimelineTest):
    def test_it_opens_on_a_typical_step_and_an_outlier_is_one_click_away(self):
        with self.editing("host-bound-broken") as database:
            repeat_the_loop(database, 3)
            pause_before_launch(database, 0.45, 30_000_000)
        page = self.open(self.copy)
        self.assertAlmostEqual(page.value(LENGTHS)[0], 6e6, delta=1e5)
        self.assertEqual(len(self.texts("#spread .outlier")), 1)
        bar = self.box("#spread .outlier")
        page.click(bar["x"] + bar["width"] / 2, bar["y"] + bar["height"] / 2)
        self.assertAlmostEqual(page.value(LENGTHS)[0], 36e6, delta=1e5)
        outlier = page.value(VIEW)
        page.press("ArrowLeft")
        self.assertAlmostEqual(page.value(LENGTHS)[0], 6e6, delta=1e5)
        page.press("o")
        self.assertEqual(page.value(VIEW), outlier)

    def test_a_finding_about_a_pause_shows_the_pause(self):
        page = self.open(fixture("host-bound-broken"))
        for key in "tf":
            page.press(key)
            before, after = page.value(CHAIN)[:2]
            self.assert_in_view([before, after])
            page.hover(*self.middle_of({**before, "start": before["end"], "end": after["start"]}))
            self.assertRegex(page.text("tip"), r"(?s)^Host work.*2.5 ms.*was not sampled")

    def test_a_nested_model_shows_the_figures_of_its_text(self):
        text = self.cuwhy("report", fixture("nested-model")).stdout
        page = self.open(fixture("nested-model"))
        self.assertEqual(self.texts("h1")[0] + ".", text.splitlines()[0])
        self.assertEqual(self.texts("#verdict .legend span"), [
            f"{time} ({share}) {name}"
            for time, share, name in re.findall(r"(?m)^  . +(\S+ .?s) +(\d+%)  (.*)", text)])
        self.assertIn(self.texts(".finding b")[0][1:], text)
        promised = re.match(r"(\S+) ms a step; (\S+) ms with", text).groups()
        for drawn, said in zip(page.value(LENGTHS), map(float, promised)):
            self.assertAlmostEqual(drawn / 1e6, said, delta=0.05 * said)
        self.assertRegex(page.text("spread-label"), r"^Steps 1 to \d+")
        self.assertRegex(self.texts(".stack")[0],
                         r"^\d+ library frames: .*\ntimm_infer.py:32 in <module>$")

    def test_samples_fill_the_pauses(self):
        page = self.open(harness.FIXTURES / "ranks" / "ddp-2-sleep" / "rank-1.db")
        asleep, = page.value(f"""{IN_SIGHT}.filter(place =>
            page.scene.bars[place.bar].name === 'sleeping' && lengthOf(place) > 2e7 &&
            contains(page.timeline.recorded.sight, place))""")
        self.assertAlmostEqual(asleep["end"] - asleep["start"], 40e6, delta=3e6)
        page.hover(*self.middle_of(asleep))
        self.assertRegex(page.text("tip"), r"(?s)^Sleeping.*batches.py:24.*\d+ samples.*asleep")

    def test_all_work_leaves_out_the_start_up(self):
        page = self.open(fixture("host-bound-broken"))
        page.press("0")
        report = self.cuwhy("report", "--format", "json", fixture("host-bound-broken")).stdout
        span = json.loads(report)["traces"][0]["span_ns"]
        start, end = page.value(VIEW)
        self.assertTrue(span < end - start < 1.1 * span)
        self.assertGreater(start - page.value("page.scene.recorded.start"), span)

    def test_a_long_run_stays_small_and_accounts_for_everything(self):
        with self.editing("launch-bound-broken") as database:
            repeat_the_run(database, 16)
        report = json.loads(self.cuwhy("report", "--format", "json", self.copy).stdout)
        recorded = sum(report["traces"][0][key] for key in ("calls", "kernels", "copies"))
        page = self.open(self.copy)
        self.assertLess(self.path.stat().st_size, 10_000_000)
        self.assertRegex(page.text("showing"), "shown one by one.* cuwhy export keeps")
        self.assertIn("Cause: ", page.text("chain"))
        self.assertEqual(page.value("""page.timeline.recorded.tracks.flatMap(track => track.places)
            .reduce((sum, place) => sum + place.count, 0)"""), recorded)

    def test_an_outlier_among_thousands_of_steps_has_its_detail(self):
        with self.editing("host-bound-broken") as database:
            repeat_the_loop(database, 1500)
            pause_before_launch(database, 0.9, 30_000_000)
        for options in [], ["--max-rows", "20000"]:
            with self.subTest(options):
                page = self.open(self.copy, *options)
                self.assertLess(self.path.stat().st_size, 10_000_000)
                self.assertEqual("not loaded" in page.text("showing"), bool(options))
                self.assertLess(page.value("page.spread.steps.length"), 1000)
                for key, length in ("t", 6e6), ("o", 36e6):
                    page.press(key)
                    self.assertAlmostEqual(page.value(LENGTHS)[0], length, delta=1.5e6)
                    self.assertTrue(all(place["bar"] for place in page.value(IN_SIGHT)))


@in_each_browser
class Prediction(TimelineTest):
    def test_both_lanes_have_one_scale_and_show_the_reported_gain(self):
        """In the last three no single step shows it: they overtake each other, or do not change."""
        for name in ("default-stream-broken", "host-bound-broken", "queue-aliasing-broken",
                     "array-library-broken", "progress-log-broken", "queue-full-broken"):
            with self.subTest(name):
                page = self.open(fixture(name))
                report = json.loads(self.cuwhy("report", "--format", "json", fixture(name)).stdout)
                share = report["findings"][0]["gain_ns"] / report["traces"][0]["span_ns"]
                before, after = page.value(LENGTHS)
                self.assertAlmostEqual(1 - after / before, share, delta=0.03)
                upper, lower = self.box("#canvas"), self.box("#predicted")
                self.assertEqual((upper["x"], upper["width"]), (lower["x"], lower["width"]))
                self.assertGreaterEqual(lower["top"], upper["bottom"])
                start, new_end, old_end, lanes = page.value("""(t => (ends => [
                    ends.start, ends.after, ends.before,
                    [t.recorded.x(t.stretch.before.start), t.predicted.x(t.stretch.after.start),
                     t.predicted.x(t.stretch.after.end), t.recorded.x(t.stretch.before.end)]
                    ])(t.predicted.painter.ends()))(page.timeline)""")
                self.assertTrue(0 < start < new_end < old_end < lower["width"])
                for drawn, mark in zip(lanes, [start, start, new_end, old_end]):
                    self.assertAlmostEqual(drawn, mark, delta=1)

    def test_a_step_that_others_overtake_has_no_predicted_time(self):
        for name, label in [("progress-log-broken", "mixed with other steps"),
                            ("host-bound-broken", "about 3.5 ms")]:
            page = self.open(fixture(name))
            page.press("o")
            self.assertIn(label, page.value("stretchLabel(page.timeline.stretch, true)"))

    def test_the_tracer_s_share_of_the_green_is_named_if_it_matters(self):
        self.assertIn("18% of the recording",
                      self.open(fixture("graph-rebuild-broken")).text("showing"))
        self.assertNotIn("%", self.open(fixture("host-bound-broken")).text("showing"))

    def test_switching_never_loses_the_place(self):
        page = self.open(fixture("host-bound-broken"))
        for keys in "t", "fwww", "0", "wwwd":
            page.press(*keys)
            view, picture = page.value(VIEW), page.value(PICTURE)
            page.press("p")
            self.assertEqual((page.value(VIEW), self.box("#predicted")["height"]), (view, 0))
            page.press("p")
            self.assertEqual((page.value(VIEW), page.value(PICTURE)), (view, picture))

    def test_no_call_is_drawn_after_its_work(self):
        for name in "host-bound-broken", "launch-bound-broken", "hidden-pair-broken":
            page = self.open(fixture(name))
            leads = page.value("""(({places}) => [...places.values()].flatMap(place => {
                const call = places.get(page.scene.bars[place.bar].call);
                return call ? [place.start - call.start] : [];
            }))(page.timeline.prediction)""")
            self.assertGreaterEqual(min(leads), 0, name)


@in_each_browser
class Handling(TimelineTest):
    def test_the_worst_call_is_shown_with_its_chain(self):
        page = self.open(fixture("blocking-copy-broken"))
        page.press("f")
        self.assertRegex(page.text("chain"), r"(?s)Cause: cudaMemcpy at .*Held up: .* in stream")
        self.assert_in_view(page.value(CHAIN))

    def test_the_chain_is_in_the_visible_rows_and_its_badges_cover_no_name(self):
        page = self.open(fixture("queue-aliasing-broken"))
        page.press("f")
        rows, height, bottoms, badges, names = page.value(f"""(lane => [
            lane.y(lane.tracks.length), lane.height, {CHAIN}.map(place => lane.y(place.track + 1)),
            lane.painter.badges, lane.painter.names])(page.timeline.recorded)""")
        self.assertTrue(max(bottoms) <= height < rows)
        pairs = [(badge["x"], name) for badge in badges for name in names
                 if badge["place"]["track"] == name["track"]]
        self.assertTrue(pairs)
        for x, name in pairs:
            self.assertTrue(x + 7 <= name["left"] or name["right"] <= x - 7, (x, name))

    def test_a_tip_tells_why_an_operation_started_and_does_not_stay_behind(self):
        page = self.open(fixture("default-stream-broken"), height=600)
        for move in "page.timeline.pan(40)", "page.timeline.zoom(1.1)", "scrollBy(0, 400)":
            x, y = self.middle_of(page.value(CHAIN)[-1])
            page.value("0")
            page.hover(x + 1, y)
            page.hover(x, y)
            self.assertRegex(page.text("tip"), "It started .* the default stream’s fence")
            page.value(f"void {move}")
            page.value("0")
            self.assertEqual(page.text("tip"), "", move)

    def test_a_double_click_zooms_anywhere_and_a_drag_pans(self):
        page = self.open(fixture("default-stream-broken"))
        kernel = page.value(CHAIN)[-1]
        x, y = self.middle_of({**kernel, "start": kernel["end"], "end": kernel["end"] + 4e6})
        start, end = page.value(VIEW)
        page.hover(x, y)
        self.assertEqual(page.text("tip"), "")
        page.mouse(("down", x, y), ("move", x + 1, y), ("up", x + 1, y))
        self.assertEqual(page.value(VIEW), [start, end])
        page.click(x - 20, y, times=2)
        closer = page.value(VIEW)
        self.assertTrue(start < closer[0] < closer[1] < end)
        page.drag((x, y), (x + 100, y))
        self.assertLess(page.value(VIEW)[0], closer[0])

    def test_keyboard(self):
        page = self.open(fixture("blocking-copy-broken"))
        page.press("f", "c")
        self.assertRegex(page.text("tip"), "^cudaMemcpy")
        page.press("Escape")
        self.assertEqual(page.text("tip"), "")
        for key, inspected in [("ArrowRight", r"advance\(\)\s+stream 4"),
                               ("c", r"upload\s+default stream"),
                               ("ArrowUp", r"advance\(\)\s+stream 4"),
                               ("ArrowUp", r"advance\(\)\s+stream 3")]:
            page.press(key)
            self.assertRegex(page.text("tip"), f"^{inspected}")
        before = page.value("page.timeline.inspected.place.start")
        page.press("ArrowRight")
        self.assertGreater(page.value("page.timeline.inspected.place.start"), before)
        self.tab_to("predicted")
        page.press("ArrowRight")
        self.assertIn("These times are predicted", page.text("tip"))
        page.press("Escape")
        start, end = page.value(VIEW)
        page.press("w")
        closer = page.value(VIEW)
        self.assertTrue(start < closer[0] < closer[1] < end)
        page.press("d")
        self.assertGreater(page.value(VIEW)[0], closer[0])

    def test_themes(self):
        corner = """(pen => (pen.drawImage(page.timeline.recorded.canvas, 0, 0),
            pen.getImageData(1, 1, 1, 1).data[0]))(new OffscreenCanvas(2, 2).getContext('2d'))"""
        self.assertGreater(self.open(fixture("host-wait-broken")).value(corner), 200)
        page = self.open(fixture("host-wait-broken"), theme="dark")
        self.assertLess(page.value(corner), 50)
        self.tab_to("theme")
        page.press("Enter")
        self.assertGreater(page.value(corner), 200)


if __name__ == "__main__":
    harness.main()
