"""The page's section for a job of several ranks."""

import json
import re
import shutil

import harness
import section_support
from browsers import in_each_browser
from distributed import EPOCH, JobCase, length, simulate
from synthetic import ns

RANKS = harness.FIXTURES / "ranks"
STEPS = 12
STORY, LABELS = ".job .story", ".job .labels > div"
# Each row's bars that begin in the step, as [color, name, milliseconds].
BARS = """(chart => [...chart.labels.children].map((_, row) => chart.tracks
    .filter(track => track.row === row).flatMap(track => track.bars)
    .filter(bar => bar.end > 1e5 && bar.start < chart.marks[1].time - 1e5)
    .map(bar => [bar.color, bar.name, Math.round((bar.end - bar.start) / 1e6)])))(
        page.sections.jobs[0].chart)"""


def training(rank, late=lambda number, step: False, slow=(), mpi=False, stray=None, instead=False):
    for step in range(STEPS):
        if late(rank.number, step):
            rank.sleep(20)
        rank.launch(rank.compute, 14 if rank.number in slow else 4, name="forward")
        if (rank.number, step) == (stray, STEPS - 1):
            if instead:
                yield rank.all_reduce(rank.compute, 3, size=4)
            return
        if mpi:
            rank.sync(rank.compute)
            yield rank.mpi_all_reduce(0.2)
        else:
            yield rank.all_reduce(rank.compute, 3)
            rank.sync(rank.compute)


def always(*numbers):
    return lambda number, step: number in numbers


class Jobs(section_support.SectionTest):
    save_job = JobCase.save_job

    def write(self, *inputs):
        self.path = self.scratch / "job.html"
        self.cuwhy("report", "-o", self.path, *inputs)
        self.browser.open(self.path)

    def simulated(self, size, meta=lambda number: {}, script="", **options):
        self.write(folder := self.save_job(simulate(training, size, **options), meta, script))
        return folder

    def hung(self, size, **options):
        ranks = simulate(training, size, **options)
        self.write(self.save_job(
            ranks, lambda _: {"state": "died", "end_ns": ns(length(ranks) + 10_000)}))


@in_each_browser
class Timeline(Jobs):
    def test_a_collective_is_split_and_linked_to_the_late_rank(self):
        """The late rank's clock is 7 ms off, which must not show."""
        self.simulated(3, lambda number: {"origin_ns": EPOCH + ns(7) * (number == 1)},
                       late=always(1))
        early, late, _ = self.browser.value(BARS)
        self.assertIn(["callback", "waiting for rank 1", 20], early)
        for bars in early, late:
            self.assertIn(["copy", "AllReduce", 3], bars)
        self.assertEqual([(name.split()[0], ms) for color, name, ms in late if color == "blame"],
                         [("sleeping", 20)])
        self.assertEqual(self.texts(LABELS),
                         ["rank 0 waited 20 ms", "rank 1 late by 20 ms", "rank 2 waited 20 ms"])
        wait = max(self.boxes(".job .bar.callback"), key=lambda box: box["width"])
        arrows = [box for box in self.boxes(".job .arrow") if abs(box["left"] - wait["right"]) < 2]
        row = self.boxes(LABELS)[1]
        self.assertEqual([sum(row["top"] < box[end] < row["bottom"] for end in ("top", "bottom"))
                          for box in arrows], [1, 1])

    def test_an_even_job_has_no_late_rank_and_no_arrow(self):
        self.simulated(3)
        self.assertRegex(self.texts(STORY)[0], r"^Step \d+ took 7\.\d ms\.$")
        self.assertEqual(self.boxes(".job .arrow, .job .blame"), [])

    def test_slow_gpu_work_is_marked(self):
        self.simulated(3, slow=[2])
        self.assertRegex(self.texts(STORY)[0], r"Rank 2 lost 10 ms running GPU work at train.py")
        self.assertEqual([[time for color, _, time in bars if color == "blame"]
                          for bars in self.browser.value(BARS)], [[], [], [14]])

    def test_a_wait_in_mpi(self):
        self.simulated(3, late=always(1), mpi=True)
        self.focus(".job .plot")
        self.browser.press("ArrowRight")
        self.assertRegex(self.browser.text("tip"), r"(?s)MPI.*Meanwhile: Rank 1 lost 20 ms")

    def test_a_rare_straggler_opens_a_late_step_and_the_keys_lead_on(self):
        self.simulated(3, late=lambda number, step: number == 2 and step % 3 == 2)
        self.assertNotIn("lost", self.texts(STORY)[0])
        self.browser.press("j")
        self.assertRegex(self.texts(".finding[aria-current=true]")[0], "straggler")
        self.assertIn("Rank 2 lost 20 ms sleeping", self.texts(STORY)[0])
        self.browser.value("page.cards[page.cards.length - 1].focus()")
        for _ in range(12):
            if self.browser.value("document.activeElement.className") != "plot":
                self.browser.press("Tab")
        self.browser.press("ArrowRight")
        self.assertRegex(self.browser.text("tip"), r"(?s)^Waiting for rank 2.*20 ms of waiting")
        self.browser.press("c")
        self.assertRegex(self.browser.text("tip"), r"^AllReduce\s+rank 2 · 3.0 ms")
        self.browser.press("t")
        self.assertRegex(self.texts(STORY)[0], r"^Step \d+ took 7\.\d ms\.$")
        self.browser.press("o", "w", "d")
        state = "[page.sections.jobs[0].number, page.sections.jobs[0].chart.sight]"
        before = self.browser.value(state)
        self.assertLess(before[1]["end"] - before[1]["start"], ns(27))
        self.reload_from_the_address()
        self.assertEqual(self.browser.value(state), before)

    def test_keys_act_on_the_top_timeline_unless_another_has_the_focus(self):
        self.write(RANKS / "ddp-2-sleep")
        views = "[page.sections.jobs[0].chart.sight.end, page.timeline.to]"
        for focused, moved in (".finding", [True, False]), ("#canvas", [False, True]):
            self.focus(focused)
            before = self.browser.value(views)
            self.browser.press("w")
            self.assertEqual([a != b for a, b in zip(before, self.browser.value(views))], moved)

    def test_the_figures_are_the_job_s_as_in_the_text(self):
        self.write(RANKS / "pipeline-2-moving")
        text = self.cuwhy("report", RANKS / "pipeline-2-moving").stdout
        self.assertEqual(self.texts(".finding .split .quiet"),
                         re.findall(r"(?m)^  --> .*   (\d+ [a-z ]+)", text))
        self.assertIn("late steps", self.texts(".finding")[0])
        self.assertNotIn("steps of the main loop", self.browser.text("verdict"))

    def test_many_ranks_are_folded_and_the_late_ones_are_not(self):
        self.simulated(64, late=always(37, 50))
        self.assertEqual(self.texts(LABELS), ["62 ranks waited 20 ms rank 0 drawn",
                                              "rank 37 late by 20 ms", "rank 50 late by 20 ms"])
        self.assertEqual([row.split(" ms")[0] for row in self.texts(".job tbody tr")],
                         ["ranks 37, 50 24", "ranks 0-36, 38-49, 51-63 4.0"])
        self.assert_fits_both_widths(".job")

    def test_many_late_ranks_share_a_row_of_their_own(self):
        self.simulated(24, late=always(*range(8, 16)))
        labels = self.texts(LABELS)
        self.assertEqual(sum("late by 20 ms" in label for label in labels), 5)
        self.assertEqual(self.browser.value(
            "page.sections.jobs[0].view.rows.map(row => row.count).sort((a, b) => a - b)"),
            [1, 1, 1, 1, 4, 16])

    def test_a_hang(self):
        self.hung(12, stray=5)
        self.assertEqual(self.texts(LABELS), ["ranks 0-4, 6-11 inside rank 0 drawn",
                                              "rank 5 not inside"])
        self.assertRegex(self.texts(STORY)[0], r"^Ranks 0-4, 6-11 entered AllReduce of 4.0 KiB .*"
                                               r"stayed for 10 s\. Rank 5 never entered it")
        self.hung(3, stray=2, instead=True)
        self.assertEqual(self.texts(LABELS),
                         ["rank 0 inside", "rank 1 inside", "rank 2 in another"])

    def test_a_recording_and_its_summaries_show_the_same(self):
        self.write(RANKS / "ddp-2-sleep")
        shown = self.texts(".job")
        self.assertRegex(self.texts(STORY)[0], r"Rank 1 lost \d\d ms sleeping at batches.py:24")
        text = self.cuwhy("report", RANKS / "ddp-2-sleep").stdout
        rows = re.findall(r"(?m)^ +(\d.* \d+%) +(rank \d)$", text)
        self.assertEqual(self.texts(".job tbody tr"),
                         [" ".join(f"{ranks} {figures}".split()) for figures, ranks in rows])
        for rank in "0", "1":
            self.cuwhy("summarize", RANKS / "ddp-2-sleep" / f"rank-{rank}.db",
                       "-o", self.scratch / f"{rank}.summary")
        self.write(*sorted(self.scratch.glob("*.summary")))
        self.assertEqual(self.texts(".job"), shown)

    def test_a_rank_s_label_shows_its_own_timeline(self):
        self.write(RANKS / "pipeline-2-moving")
        for rank in 0, 1:
            self.browser.value(f"document.querySelectorAll('.labels button')[{rank}].click()")
            self.assertIn(f"rank-{rank}.db", self.browser.text("subject"))

    def test_names_stay_text_and_a_missing_rank_is_named(self):
        folder = self.simulated(4, lambda number: {"host": "<img src=host>"}, slow=[2],
                                script="UPDATE frames SET file = '/<img src=x>.py' WHERE line;")
        (folder / "0001.db").unlink()
        self.write(folder)
        self.assertIn("<img src=x>", self.texts(STORY)[0])
        self.browser.value("page.choose(page.report.findings.findIndex(f => f._of_job))")
        self.assertIn("<img src=host>", self.browser.text("detail"))
        self.assertIn("There is no trace of rank 1.", self.texts(".job .head")[0])
        self.assertEqual(self.browser.value("document.images.length"), 0)

    def test_one_process_has_no_such_section(self):
        self.write(shutil.copy(RANKS / "ddp-2-sleep" / "rank-0.db", self.scratch))
        self.assertEqual(self.boxes(".job"), [])


class Size(JobCase):
    def test_many_ranks_with_endless_names_fit(self):
        name = "<é" * 5000
        folder = self.save_job(simulate(training, 64, slow=[2]), lambda number: {"host": name},
                               f"UPDATE frames SET function = '{name}' WHERE line;"
                               f"UPDATE functions SET name = '{name}' WHERE name = 'forward';")
        page = self.output("--format", "html", folder)
        self.assertLess(len(page.encode()), 10_000_000)
        report = json.loads(re.search(r'id="report">(.*?)</script>', page)[1])
        self.assertEqual(len(report["traces"]), 64)
        self.assertRegex(report["traces"][0]["host"], "^(<é)+<?…$")
        self.assertEqual(len(self.found(report, "straggler")), 1)

    def test_a_long_job_keeps_its_typical_and_its_late_steps(self):
        def program(rank):
            for step in range(150):
                if rank.number == 1 and step % 30 == 7:
                    rank.sleep(200)
                for _ in range(25):
                    rank.launch(rank.compute, 0.4)
                    yield rank.all_reduce(rank.compute, 0.4)
                rank.sync(rank.compute)
        page = self.output("--format", "html", self.save_job(simulate(program, 4)))
        report = json.loads(re.search(r'id="report">(.*?)</script>', page)[1])
        [job], [straggler] = report["jobs"], self.found(report, "straggler")
        self.assertLess(len(json.dumps(job, separators=",:")), 900_000)
        self.assertLess(len(job["views"]), job["steps"])
        self.assertIn(job["typical"], [view["number"] for view in job["views"]])
        self.assertEqual(sum(view["rows"][1]["excess"] > 0 for view in job["views"]),
                         straggler["count"])


if __name__ == "__main__":
    harness.main()
