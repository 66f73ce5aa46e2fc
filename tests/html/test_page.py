"""The HTML report's verdict, findings and code, as a user meets them in a browser."""

import json
import os
import re
import shutil
import subprocess

import harness
from browser import WIDTHS
from browsers import in_each_browser
from html_support import AWKWARD_NAME, fixture
from page_support import VIEW, PageTest

RANKS = harness.FIXTURES / "ranks"
BLAMED = """[...page.scene.recorded.places.values()].filter(place =>
    page.timeline.marking.blamed[place.bar] === BLAMED &&
    overlaps(place, page.timeline.recorded.sight)).map(place => page.scene.bars[place.bar].name)"""


def add_frames(database, line, outside, frames):
    """Puts Python frames, innermost first, around or under the calls of a line."""
    def add_frame(function, file):
        return database.execute(
            "INSERT INTO frames (language, function, file, line) VALUES ('python', ?, ?, 1)",
            [function, file]).lastrowid

    def chain(caller):
        for frame in reversed(frames):
            caller = database.execute("INSERT INTO stacks (caller, frame) VALUES (?, ?)",
                                      [caller, add_frame(*frame)]).lastrowid
        return caller

    # A node's caller must come before it, so each call gets a new stack.
    for stack, frame in database.execute(
            "SELECT DISTINCT stack, (SELECT id FROM frames WHERE line = ?1 AND file LIKE '%.cu') "
            "FROM stack_frames WHERE line = ?1 AND file LIKE '%.cu'", [line]).fetchall():
        own = database.execute("INSERT INTO stacks (caller, frame) VALUES (?, ?)",
                               [chain(None) if outside else None, frame]).lastrowid
        database.execute("UPDATE call_log SET stack = ? WHERE stack = ?",
                         [own if outside else chain(own), stack])


@in_each_browser
class Verdict(PageTest):
    def test_it_is_that_of_the_report(self):
        for name, sentence, color in [
                ("ordering-races-two-copies-broken", "^1 race found$", "error"),
                ("ordering-trouble-stuck-free", "^Hung in cudaFree, unless", "error"),
                ("ordering-puzzle-fixed", "^1 possible race found$", "warning"),
                ("host-bound-fixed", "^Nothing to gain", "gain"),
                ("thrust-device-broken", "21 ms", ""),
                ("host-bound-broken", "^6.0 ms a step; 3.5 ms with the fix below$", "")]:
            with self.subTest(name):
                said = self.open(fixture(name)).text("verdict")
                self.assertRegex(said.split("\n")[0], sentence)
                self.assertEqual(self.browser.value("document.querySelector('h1').className"),
                                 color)
                self.assertNotRegex(said, "With the fixes|at most 1 of|would gain 2%")

    def test_a_step_s_parts_come_next_and_then_the_caveats(self):
        with self.editing("host-bound-broken") as database:
            database.execute("UPDATE meta SET value = 'running' WHERE key = 'state'")
        page = self.open(self.copy)
        self.assertRegex(page.text("verdict"),
                         r"(?s)^6.0 ms a step.*2.5 ms \(42%\) host work, before host-bound.cu.*"
                         r"11 steps of the main loop took 6.0 ms each.*was not closed")
        self.assertAlmostEqual(self.box(".shares i:last-child")["width"] /
                               self.box(".shares")["width"], 0.42, delta=0.01)
        self.assertIn("Gains come from a replay", page.text("footing"))

    def test_a_race_in_a_loop_has_the_parts_of_a_step_as_in_the_text(self):
        trace = fixture("ordering-pipelines-decoder-broken")
        text = self.cuwhy("report", trace).stdout
        time, share = re.search(r"(\S+ ms) +(\d+%)  GPU", text).groups()
        self.assertIn(f"{time} ({share}) GPU work", self.open(trace).text("verdict"))

    def test_a_correct_program_has_no_cause_and_nothing_red(self):
        page = self.open(fixture("host-bound-fixed"), "--all")
        self.assertEqual((page.text("detail"), page.value(BLAMED)), ("", []))
        self.assertRegex(page.text("footing"), r"12 × advance\(\) at host-bound.cu")
        page.press("j")
        self.assertTrue(page.text("detail"))
        self.assertNotIn("Cause", page.text("chain"))
        self.assertEqual(page.value("page.timeline.marking.color"), "noted")

    def test_a_poor_fit_withdraws_the_verdict(self):
        with self.editing("host-bound-fixed") as database:
            database.execute("UPDATE operation_log SET start_ns = start_ns + duration_ns / 2, "
                             "duration_ns = duration_ns / 2")
        verdict = self.open(self.copy).text("verdict")
        self.assertIn("The model does not fit this run", verdict)
        self.assertNotIn("Nothing to gain", verdict)

    def test_an_unreadable_file_is_named_and_the_rest_is_drawn(self):
        (self.scratch / "<b>.db").touch()
        self.path = self.scratch / "report.html"
        subprocess.run([harness.CUWHY, "report", "-o", self.path, self.scratch / "<b>.db",
                        fixture("blocking-copy-broken")], check=True, capture_output=True)
        self.browser.open(self.path)
        self.assertIn("<b>.db: the file is empty", self.browser.text("verdict"))
        self.assertIn("Cause: cudaMemcpy", self.browser.text("chain"))
        self.assertIn("blocking-copy.cu", self.texts(".stack .blamed")[0])

    def test_a_summary_has_findings_and_no_timeline(self):
        self.cuwhy("summarize", fixture("blocking-copy-broken"), "-o", self.scratch / "a.summary")
        page = self.open(self.scratch / "a.summary")
        self.assertIn("a summary, which has no timeline", page.text("verdict"))
        self.assertRegex(page.text("detail"), "(?s)cudaMemcpy.*not in a summary")
        self.assertTrue(page.value("document.getElementById('timeline').hidden"))
        page.press(*"jkwsad0ptofc")

    def test_traces_without_gpu_times_or_calls(self):
        page = self.open(fixture("capture-shim-only"))
        self.assertRegex(page.text("verdict"), "(?i)no GPU times")
        page.press(*"jkwsad0ptofc")
        with self.editing("host-wait-fixed") as database:
            database.executescript("DELETE FROM call_log; DELETE FROM operation_log")
        self.assertRegex(self.open(self.copy).text("verdict"), "^No GPU")

    def test_names_stay_text(self):
        page = self.open(self.awkward_trace())
        self.assertIn(AWKWARD_NAME, page.value("page.scene.bars.map(bar => bar.name)"))
        self.assertIn("<img src=x>", page.text("subject"))
        self.assertEqual(page.value("document.images.length"), 0)


@in_each_browser
class Findings(PageTest):
    def test_cards_are_sorted_by_the_number_that_they_show(self):
        self.open(*map(fixture, ["hidden-pair-broken", "launch-bound-broken", "lazy-load-broken",
                                 "thrust-device-broken", "tiny-uploads-broken"]))
        times = [float(number) * {"µs": 1e3, "ms": 1e6, "s": 1e9}[unit]
                 for number, unit in map(str.split, self.texts(".finding .gain"))]
        self.assertGreater(len(set(times)), 3)
        self.assertEqual(times, sorted(times, reverse=True))

    def test_a_card_names_the_library_and_the_stream(self):
        self.assertIn("via miniarray::refine()",
                      self.open(fixture("array-library-broken")).text("findings"))
        trace = fixture("launch-bound-broken")
        stream = re.search(r"in (stream \d+)", self.findings(trace)[0]["message"])[1]
        self.assertIn(f"(), {stream}", self.open(trace).text("findings"))
        self.assertNotIn("(), ", self.open(fixture("pageable-copy-broken")).text("findings"))

    def test_j_and_k_keep_the_chosen_card_in_sight(self):
        page = self.open(RANKS / "fsdp-2-skip", "--all", height=500)
        first = page.text("detail")
        self.tab_to("canvas")
        page.press(*"j" * 7)
        self.assertEqual(page.value("page.chosen"), 7)
        card, cards = self.box("[aria-current=true]"), self.box("#findings")
        self.assertGreaterEqual(card["top"] + 1, max(0, cards["top"]))
        self.assertLessEqual(card["bottom"] - 1, min(500, cards["bottom"]))
        page.press(*"k" * 7)
        self.assertEqual(page.text("detail"), first)

    def test_processes_are_told_apart_and_keep_their_own_findings(self):
        for folder, name in ("a", "host-bound-fixed"), ("b", "default-stream-broken"):
            (self.scratch / folder).mkdir()
            shutil.copyfile(fixture(name), self.scratch / folder / "trace.db")
        page = self.open(self.scratch / "a", self.scratch / "b")
        self.assertEqual(page.value("[...page.picker.options].map(option => option.text)"),
                         ["a/trace.db", "b/trace.db"])
        self.assertEqual(self.texts(".finding .where"), ["in b/trace.db"])
        self.assertIn("b/trace.db", page.text("subject"))
        self.tab_to("process")
        page.press("ArrowUp")
        self.assertIn("a/trace.db", page.text("subject"))
        self.assertEqual((page.text("detail"), self.texts("[aria-current=true]")), ("", []))
        page.press("j")
        self.assertIn("legacy default stream", page.text("detail"))

    def test_each_process_marks_only_its_own_line_when_two_share_an_id(self):
        with self.editing("blocking-copy-broken") as database:
            database.execute("UPDATE frames SET line = line + 100")
        page = self.open(fixture("blocking-copy-broken"), self.copy)
        line = self.findings(self.copy)[0]["sites"][0]["line"]
        page.value(f"page.choose(page.report.findings.findIndex(f => f.sites[0].line === {line}))")
        self.assertIn(f"Cause: cudaMemcpy at blocking-copy.cu:{line}", page.text("chain"))
        page.value("page.showProcess(0)")
        self.assertIn(f"Cause: cudaMemcpy at blocking-copy.cu:{line - 100}", page.text("chain"))

    def test_findings_about_a_job_name_their_ranks_and_are_marked(self):
        page = self.open(RANKS / "ddp-2-sleep", "--all")
        self.assertRegex(self.texts(".finding")[0], r"(?s)straggler.*batches.py:24.*in rank 1$")
        self.assertIn("rank-1.db", page.text("subject"))
        self.assertIn("sleeping", page.value(BLAMED))
        for index, card in enumerate(self.texts(".finding")):
            self.assertRegex(card, r"in ranks? \d")
            page.value(f"page.choose({index})")
            self.assertNotIn("does not mark", page.text("showing"), card)
        self.assertRegex(self.open(RANKS / "fsdp-2-skip").text("findings"),
                         r"(?s)^error · stuck.*?never entered.*?in rank \d")

    def test_the_address_keeps_the_finding_the_view_and_the_theme(self):
        state = f"""[{VIEW}, page.chosen, page.process, page.after.checked,
            document.documentElement.className, document.getElementById('chain').innerText,
            document.getElementById('canvas').toDataURL()]"""
        page = self.open(fixture("good-pipeline-fixed"), fixture("hidden-pair-broken"))
        at_first = page.value(state)
        self.assertNotIn("#", self.address())
        self.tab_to("theme")
        page.press("Enter", *"jwdp")
        changed, link = page.value(state), self.address()
        self.assertEqual([a == b for a, b in zip(at_first[:5], changed)],
                         [False, False, True, False, False])
        page.open(link)
        self.assertEqual(page.value(state), changed)
        page.open(self.path.as_uri() + "#finding=%3Cb%3E&process=7&from=9&to=x")
        self.assertEqual(page.value(state), at_first)
        page.value(f"void (location.hash = {json.dumps(link.partition('#')[2])})")
        self.address()
        self.assertEqual(page.value(state), changed)


@in_each_browser
class Code(PageTest):
    def with_source(self, name, text):
        """A copy of the recording whose first finding's line is that text."""
        cause = self.findings(fixture(name))[0]["sites"][0]
        source = self.scratch / "app.cu"
        source.write_text("\n" * (cause["line"] - 1) + text + "\n")
        with self.editing(name) as database:
            database.execute("UPDATE frames SET file = ? WHERE file = ?",
                             [str(source), cause["file"]])
        return cause

    def test_the_line_and_the_stack_are_whole_at_each_width(self):
        line = "cudaMemcpy(a, b, n < m" + ", a_long_argument" * 9 + ");"
        cause = self.with_source("blocking-copy-broken", line)
        for width in *WIDTHS, 901:
            page = self.open(self.copy, width=width)
            page.value("document.querySelectorAll('details').forEach(fold => fold.open = true)")
            self.assertIn(line, self.texts(".source .blamed")[0])
            self.assertEqual(self.texts(".stack .blamed"), [f"app.cu:{cause['line']} in main"])
            self.assertEqual(page.value("""[document.documentElement, ...document.querySelectorAll(
                '.card, .finding, .listing, .listing div')].filter(
                each => each.scrollWidth > each.clientWidth).length"""), 0)
            self.assertGreater(self.box(".stack")["width"], 300)

    def test_source_that_is_missing_or_in_doubt_says_why(self):
        source = self.scratch / "app.cu"
        for change, quoted, reason in [
                (lambda: os.utime(source, (0, 0)), 1, ""),
                (lambda: os.utime(source, (2 ** 32, 2 ** 32)), 1, "newer than the run"),
                (lambda: source.write_text("\n"), 0, "no longer has this line"),
                (source.unlink, 0, "could not be read")]:
            self.with_source("blocking-copy-broken", "loss.item()")
            change()
            self.open(self.copy)
            self.assertEqual(len(self.texts(".source .blamed")), quoted, reason)
            self.assertRegex("".join(self.texts(".uneven p")), reason or "^$")

    def test_a_deep_stack_opens_at_the_user_s_frame(self):
        line = self.findings(fixture("blocking-copy-broken"))[0]["sites"][0]["line"]
        with self.editing("blocking-copy-broken") as database:
            add_frames(database, line, False,
                       [(f"f{i}", "/lib/site-packages/torch/nn.py") for i in range(70)])
        page = self.open(self.copy)
        self.assertEqual(self.texts(".stack")[0].split("\n"),
                         ["70 library frames: f69", f"blocking-copy.cu:{line} in main"])
        page.value("document.querySelector('.stack summary').focus()")
        page.press("Enter")
        self.assertRegex(self.texts(".stack")[0],
                         r"(?s)in f0\n.*in f15\n… 38 frames left out\nnn.py:1 in f54\n")

    def test_each_of_the_user_s_frames_is_shown_or_counted(self):
        line = self.findings(fixture("blocking-copy-broken"))[0]["sites"][0]["line"]
        layer = [("call", "/lib/site-packages/torch/nn.py")] * 2 + [("forward", "/app/model.py")]
        for layers, ending in (20, "model.py:1 in forward"), (80, r"… \d+ frames left out"):
            with self.editing("blocking-copy-broken") as database:
                add_frames(database, line, True, layer * layers)
            self.open(self.copy)
            shown = self.texts(".stack")[0].split("\n")
            self.assertRegex(shown[-1], ending)
            counts = [re.match(r"(?:… )?(\d+) (?:library )?frame", each) for each in shown]
            self.assertEqual(sum(int(n[1]) if n else 1 for n in counts), 1 + 3 * layers)

    def test_a_race_shows_both_sides(self):
        trace = fixture("ordering-races-two-copies-broken")
        cause, other = (site["line"] for site in self.findings(trace)[0]["sites"][:2])
        page = self.open(trace)
        self.assertRegex(page.text("detail"), r"(?si)one side.*download of 1.0 MiB in stream 2.*"
                                              r"the other side.*upload of 1.0 MiB in stream 1")
        self.assertEqual(self.texts(".stack .blamed"),
                         [f"races.cu:{line} in two_copies" for line in (cause, other)])
        self.assertRegex(page.text("chain"),
                         "(?s)One side.*download in stream 2.*The other side.*upload in stream 1")

    def test_a_race_with_the_host_shows_where_the_host_was(self):
        trace = fixture("ordering-host-early-read-broken")
        sites = {site["role"]: site for site in self.findings(trace)[0]["sites"]}
        self.open(trace)
        self.assertEqual([text.split()[0].split(":")[1] for text in self.texts(".stack .blamed")],
                         [str(sites[role]["line"]) for role in ("cause", "host-access")])


if __name__ == "__main__":
    harness.main()
