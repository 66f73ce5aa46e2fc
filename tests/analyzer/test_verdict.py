"""The text report as its reader takes it: the verdict comes first, the figures agree with each
other, and the findings are in the order of the numbers that they show."""

import json
import re
import subprocess

import harness
from reporting import ProgramCase, ReportCase, run_report, warnings
from synthetic import Program, on_line

UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}
TIME = r"[\d.]+ (?:ns|µs|ms|s)\b"
OUTLOOK = re.compile(rf"^({TIME}) (a step|in all)(?: \(({TIME}) as traced\))?"
                     rf"(?:; (?:at best )?({TIME}) with (.*?) below(.*))?", re.M)
FIGURE = re.compile(rf"save (about|at most|up to the) ({TIME})( a step| in all)?(?: \((\d+)%\))?")
PART = re.compile(rf"^  (\S) +({TIME})? *(\d+)%  ")
COUNTS = {"five": 5, "four": 4, "three": 3, "two": 2, "one": 1, "the fix": 1}
PROFILES = harness.SOURCE / "tests" / "import" / "profiles"


def fixture(name):
    return harness.FIXTURES / f"{name}.db"


class Shown:
    """A time as it is printed, and how far rounding can have moved it."""

    def __init__(self, text):
        number, unit = text.split()
        self.time = float(number) * UNITS[unit]
        self.slack = (0.05 if "." in number else 0.5) * UNITS[unit]


class Card:
    def __init__(self, text):
        headline = " ".join(text.split("\n  --> ")[0].split())
        self.severity = headline.split("[")[0]
        self.stands_for_more = "\n  also: " in text or "\n  with: " in text
        found = FIGURE.search(headline)
        self.figure = found and Shown(found[2])
        self.per_step = bool(found) and found[3] == " a step"
        self.percent = found and found[4] and int(found[4])


def cards_of(text):
    return [Card(each) for each in re.split(r"\n(?=(?:error|warning|note)\[)", text)[1:]]


class EveryRecording(ReportCase):
    def test_the_figures_of_each_report_agree(self):
        jobs = [each for each in (harness.FIXTURES / "ranks").iterdir() if each.is_dir()]
        recordings = [*harness.FIXTURES.glob("*.db"), *jobs, *PROFILES.iterdir()]
        promises = bars = 0
        for path in sorted(recordings):
            with self.subTest(path.name):
                text = run_report(path).stdout.decode()
                self.check_first_line(text)
                self.check_order(cards_of(text))
                promises += self.check_outlook(text)
                bars += self.check_bars(text)
        self.assertGreater(promises, len(recordings) / 10)
        self.assertGreater(bars, len(recordings) / 2)

    def check_first_line(self, text):
        first = text.splitlines()[0]
        severities = {card.severity for card in cards_of(text)}
        self.assertEqual("error" in severities,
                         bool(re.match(r"Hung|\d+ (race|ordering error)", first)), first)
        if "warning" in severities:
            self.assertNotRegex(first, "Nothing to gain|No warnings")
        self.assertEqual(" below" in "".join(text.splitlines()[:2]),
                         "warning" in severities and not re.search(
                             "^Hung|does not fit|without GPU times|is too much", text), first)

    def check_order(self, cards):
        for severity in "warning", "note":
            shown = [(card.per_step, card.figure.time) for card in cards
                     if card.severity == severity and card.figure]
            self.assertEqual(shown, sorted(shown, reverse=True))

    def check_outlook(self, text):
        """Returns whether the verdict promises a gain."""
        found = OUTLOOK.search("\n".join(text.splitlines()[:2]))
        if not found:
            return False
        now, per_step = Shown(found[1]), found[2] == "a step"
        again = re.search(rf"(?:main loop|hosts?|ranks) took ({TIME})" if per_step
                          else rf"GPU work spanned ({TIME})", text)
        self.assertEqual(again[1], found[3] or found[1])
        if not found[4]:
            return False
        fixes = [card for card in cards_of(text) if card.severity == "warning" and card.percent]
        self.assertEqual(len(fixes), next(n for word, n in COUNTS.items() if word in found[5]))
        after = Shown(found[4])
        gain, slack = now.time - after.time, now.slack + after.slack
        for card in fixes:
            self.assertEqual(card.per_step, per_step)
            self.assertAlmostEqual(
                card.percent / 100 * now.time, card.figure.time,
                delta=card.figure.slack + now.slack + now.time * 0.005)
            self.assertLessEqual(card.figure.time - card.figure.slack, gain + slack)
        surplus = sum(card.figure.time for card in fixes) - gain
        slack += sum(card.figure.slack for card in fixes)
        if not any(card.stands_for_more for card in fixes):
            self.assertGreaterEqual(surplus, -slack)
        if "their gains do not add up" not in text:
            self.assertLessEqual(surplus, slack + now.time * 0.02)
        return True

    def check_bars(self, text):
        """Returns how many there are."""
        bars = re.findall(r"((?:.+\n)?.+:)\n  (\S{50})\n((?:  \S +\d.*\n)+)", text)
        for heading, bar, rows in bars:
            parts = [PART.match(row).groups() for row in rows.splitlines()]
            self.assertEqual(len({glyph for glyph, _, _ in parts}), len(parts))
            self.assertAlmostEqual(sum(int(each) for _, _, each in parts), 100, delta=3)
            self.assertEqual(sum(bar.count(glyph) for glyph, _, _ in parts), len(bar))
            whole = re.findall(rf"(?:took|spanned) ({TIME})", heading)
            for glyph, time, percent in parts:
                self.assertAlmostEqual(bar.count(glyph) * 2, int(percent), delta=4)
                if time:
                    total, part = Shown(whole[-1]), Shown(time)
                    self.assertAlmostEqual(int(percent) / 100 * total.time, part.time,
                                           delta=total.slack + part.slack + total.time * 0.005)
        return len(bars)


class Kinds(ReportCase):
    def assert_verdict(self, paths, kind, pattern):
        text = run_report(*paths).stdout.decode()
        self.assertRegex(text.splitlines()[0], f"^{pattern}\\.$")
        verdict = json.loads(run_report("--format", "json", *paths).stdout)["verdict"]
        self.assertEqual((verdict["kind"], verdict["sentence"] + "."), (kind, text.splitlines()[0]))

    def test_each_kind_of_run_gets_its_own_first_line(self):
        for name, kind, pattern in [
                ("ordering-trouble-stuck-free", "hung", "Hung in cudaFree, unless its work .*"),
                ("ordering-hangs-held-lock", "hung", r"Hung in \w+"),
                ("ordering-races-two-copies-broken", "errors", "1 race found"),
                ("ordering-races-never-recorded-broken", "errors", "1 ordering error found"),
                ("ordering-puzzle-stack", "possible-errors", "1 possible race found"),
                ("ordering-hangs-long-queue", "incomplete", "Too many records are missing .*"),
                ("capture-shim-only", "no-gpu-times", "No GPU times, .*"),
                ("ordering-innocent-elapsed-time", "poor-fit", ".* model does not fit this run"),
                ("hidden-pair-broken", "gain", f"{TIME} a step; {TIME} with the two fixes below"),
                ("lazy-load-broken", "gain", f"{TIME} in all; {TIME} with the fix below"),
                ("thrust-device-broken", "unknown-gain", rf".* is unknown \(up to {TIME}\)"),
                ("ordering-trouble-failed-calls", "failed-calls", "4 CUDA calls failed"),
                ("good-pipeline-fixed", "gpu-bound", r"Nothing to gain: .* \d+% of each step"),
                ("capture-pytorch", "clean", r"No warnings: .*; a note's fix could save \d+%"),
                ("lazy-load-fixed", "clean", f"No warnings: {TIME} in all")]:
            with self.subTest(name):
                self.assert_verdict([fixture(name)], kind, pattern)

    def test_a_job_has_one_verdict(self):
        ranks = harness.FIXTURES / "ranks"
        self.assert_verdict([ranks / "fsdp-2-skip"], "hung", "Hung: rank 1 never entered AllGather")
        self.assert_verdict([ranks / "ddp-2-sleep"], "gain", f"{TIME} a step; {TIME} with .*")
        self.assertRegex(self.text(ranks / "ddp-2-sleep"), r"\d+ late steps")

    def test_the_worst_of_several_processes_decides(self):
        good = fixture("good-pipeline-fixed")
        self.assert_verdict([good, fixture("ordering-races-two-copies-broken")], "errors",
                            "1 race found")
        self.assert_verdict([good, fixture("host-wait-broken")], "gain",
                            rf"Process \d+, one of 2: {TIME} a step; {TIME} with the fix below")

    def test_a_good_verdict_says_what_it_does_not_cover(self):
        good, broken = fixture("good-pipeline-fixed"), self.scratch / "broken.db"
        broken.write_bytes(good.read_bytes()[:5000])
        self.assert_verdict([good, broken], "gpu-bound", ".*, but 1 of 2 traces cannot be read")
        self.assert_verdict([good, fixture("capture-shim-only")], "gpu-bound",
                            ".*, but 1 of 2 processes cannot be judged")
        self.assert_verdict([fixture("ordering-hangs-long-steps")], "gpu-bound",
                            ".*, but the recording is incomplete")

    def test_a_race_says_which_side_reads_and_which_writes(self):
        self.assertRegex(self.text(fixture("ordering-races-two-copies-broken")),
                         r"the download in stream 2 reads bytes 0 to \d+ and the upload in "
                         "stream 1 writes bytes")

    def test_streams_that_hardly_overlap_are_not_said_never_to(self):
        self.assertRegex(self.text(fixture("spin-wait-broken")), f"took turns, except for {TIME}")
        self.assertIn("took turns.", self.text(fixture("host-wait-broken")))


class Promise(ProgramCase):
    def test_it_is_what_the_listed_fixes_gain_together(self):
        """Two fixes win back the same 20 ms, and the sixth warning is not listed."""
        p = Program()
        stream, data, source = p.stream(), p.buffer(size=1000), p.buffer("pinned", 1000)
        for line, ms in enumerate((8, 7, 6, 5)):
            for _ in range(10):
                p.launch(stream, 0.001, data)
                on_line(1000 + line, "p.slow('cudaDeviceGetAttribute', 'inquiry', time)",
                        p=p, time=ms / 10)
        for _ in range(6):
            p.copy(data, source, stream)
            p.launch(stream, 10, data)
            p.sync(stream)
            p.work(4)
        path = self.save(p)
        report = self.report(path)
        verdict = report["verdict"]
        gains = [each["gain_ns"] / 1e6 for each in warnings(report)]
        self.assertEqual([round(gain) for gain in gains[:2]], [20, 20])
        self.assert_time(report["total_gain_ns"], sum(gains[1:]))
        self.assert_time(verdict["time_ns"] - verdict["with_fixes_ns"], sum(gains[1:5]))
        self.assertIn("with the top five fixes below", verdict["sentence"])
        self.assertIn("their gains do not add up", self.text(path))


class OtherCommands(harness.TestCase):
    def first_line(self, command, *names):
        done = subprocess.run([harness.CUWHY, command, *map(fixture, names)], capture_output=True)
        return done.stdout.decode().splitlines()[0]

    def test_check_says_first_what_failed(self):
        self.assertEqual(
            self.first_line("check", "hidden-pair-broken", "ordering-races-two-copies-broken"),
            "failed: 1 error and 2 warnings")
        self.assertRegex(self.first_line("check", "hidden-pair-fixed"), "^check passed")

    def test_diff_says_first_what_changed(self):
        broken, fixed = "hidden-pair-broken", "hidden-pair-fixed"
        self.assertRegex(self.first_line("diff", broken, fixed), r"^\d+% faster; 2 warnings fixed")
        self.assertRegex(self.first_line("diff", fixed, broken), r"^\d+% slower; 2 warnings new")
        self.assertEqual(self.first_line("diff", broken, broken), "About as fast; 2 warnings left.")


if __name__ == "__main__":
    harness.main()
