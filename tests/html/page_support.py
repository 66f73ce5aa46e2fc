"""Opening the HTML report, and traces that are stretched for it."""

from browsers import BrowserTest

VIEW = "[page.timeline.from, page.timeline.to]"


def repeat_the_run(database, times, pause_ns=1_000_000):
    """Appends copies of all calls and operations, one run after the other."""
    calls, period = database.execute(
        "SELECT max(id), max(start_ns + duration_ns) - min(start_ns) + ? FROM call_log",
        [pause_ns]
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


def repeat_the_loop(database, times):
    """The same, with only the calls from the first that has work, as one long loop."""
    database.executescript("""
        DELETE FROM call_log WHERE id < (SELECT min(call) FROM operation_log)
            OR id > (SELECT max(call) + 1 FROM operation_log)""")
    repeat_the_run(database, times, 2_500_000)


class PageTest(BrowserTest):
    def open(self, *arguments, **options):
        self.path = self.scratch / "report.html"
        self.cuwhy("report", "--format", "html", "-o", self.path, *arguments)
        self.browser.open(self.path, **options)
        return self.browser

    def texts(self, selector):
        return self.browser.value(
            f"[...document.querySelectorAll('{selector}')].map(each => each.innerText)")

    def box(self, selector):
        return self.browser.value(
            f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")

    def address(self):
        self.browser.settle()
        return self.browser.value("location.href")
