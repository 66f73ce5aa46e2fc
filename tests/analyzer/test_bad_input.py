"""Files that are no trace, traces that are damaged, and text that could steer a terminal."""

import contextlib
import os
import random
import shutil
import sqlite3

import harness
from reporting import ReportCase, alter, run_report, warnings


class TraceCase(ReportCase):
    def trace(self, script="", name="pageable-copy"):
        path = self.scratch / "trace.db"
        shutil.copyfile(harness.FIXTURES / f"{name}-broken.db", path)
        return alter(path, script)


class BadFiles(TraceCase):
    def snapshot(self):
        return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns)
                for path in self.scratch.rglob("*")}

    def assert_refused(self, path, reason):
        before = self.snapshot()
        for form in "text", "json":
            result = run_report("--format", form, path)
            self.assertEqual((result.returncode, result.stdout), (2, b""))
            self.assertRegex(result.stderr.decode(), rf"\Acuwhy: .*{path.name}.*{reason}.*\n\Z")
        self.assertEqual(self.snapshot(), before)

    def file(self, content, name="bad.db"):
        (self.scratch / name).write_bytes(content)
        return self.scratch / name

    def test_missing(self):
        self.assert_refused(self.scratch / "missing.db", "No such file")

    def test_empty(self):
        self.assert_refused(self.file(b""), "empty")

    def test_foreign(self):
        self.assert_refused(self.file(b"hello\n" * 100), "not a cuwhy trace")
        other = alter(self.scratch / "other.db", "PRAGMA journal_mode = WAL; CREATE TABLE t (x)")
        self.assert_refused(other, "another program")

    def test_foreign_with_a_log_beside_it(self):
        other = alter(self.scratch / "other.db", "PRAGMA journal_mode = WAL; CREATE TABLE t (x)")
        self.file(b"", "other.db-wal")
        self.assert_refused(other, "another program")

    def test_pipe(self):
        os.mkfifo(self.scratch / "pipe")
        self.assert_refused(self.scratch / "pipe", "not a regular file")

    def test_folder_without_traces(self):
        self.file(b"hello", "notes.txt")
        self.assert_refused(self.scratch, "no cuwhy trace")

    def test_truncated(self):
        whole = self.trace().read_bytes()
        for length in 50, 100, 5000, len(whole) // 2, len(whole) - 4096:
            with self.subTest(length):
                self.assert_refused(self.file(whole[:length]), "corrupt")

    def test_corrupt_pages(self):
        path = self.trace()
        with contextlib.closing(sqlite3.connect(path)) as database:
            (size,), = database.execute("PRAGMA page_size")
            pages = database.execute("SELECT rootpage FROM sqlite_master WHERE name IN "
                                     "('meta', 'call_log', 'operation_log', 'frames')").fetchall()
        self.assertEqual(len(pages), 4)
        for page, in pages:
            content = bytearray(path.read_bytes())
            content[(page - 1) * size:page * size] = b"\xa5" * size
            self.assert_refused(self.file(content), "corrupt")

    def test_newer_format(self):
        self.assert_refused(self.trace("PRAGMA user_version = 999"), "format 999.*newer cuwhy")

    def test_missing_table(self):
        self.assert_refused(self.trace("DROP TABLE shapes"), "corrupt.*shapes")

    def test_impossible_values(self):
        for table, change in (("call_log", "duration_ns = -1"), ("call_log", "api = 9999"),
                              ("call_log", "start_ns = 9223372036854775807"),
                              ("operation_log", "duration_ns = -1"),
                              ("operation_log", "start_ns = -9e18")):
            with self.subTest(change):
                self.assert_refused(self.trace(f"UPDATE {table} SET {change} WHERE id = 3"),
                                    f"row 3 of {table} has an impossible value")

    def test_a_time_past_the_limit(self):
        self.assert_refused(self.trace("UPDATE call_log SET start_ns = 1 << 56 WHERE id = 3"),
                            "past the 14 months")

    def test_a_good_trace_is_left_as_it_was(self):
        path = self.trace()
        before = self.snapshot()
        self.report(path)
        self.assertEqual(self.snapshot(), before)


def numbers(count):
    """Gives the statement that follows a table n, with i from 1 to count."""
    return f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) "


class Limits(TraceCase):
    def assert_refused(self, script, reason):
        result = run_report(self.trace(script))
        self.assertEqual((result.returncode, result.stdout), (2, b""))
        self.assertRegex(result.stderr.decode(), rf"\Acuwhy: .*{reason}.*\n\Z")

    def assert_usual(self, script):
        found = warnings(self.report(self.trace(script)))[0]
        self.assertEqual(found["rule"], "pageable-copy")
        return found

    def assert_limit(self, limit, things, script):
        self.assert_usual(script(limit))
        self.assert_refused(script(limit + 1), f"more than the {limit} {things}")

    def test_rows(self):
        for table in "call_log", "operation_log":
            self.assert_limit(2_000_000_000, "rows", lambda last: f"""
                UPDATE {table} SET id = {last} WHERE id = (SELECT max(id) FROM {table})""")

    def test_sizes_are_checked_before_any_row_is_read(self):
        self.assert_refused("UPDATE call_log SET duration_ns = -1;"
                            "UPDATE operation_log SET id = 1e10 WHERE id = 1",
                            "operation_log has more")

    def test_devices(self):
        self.assert_limit(256, "rows", lambda count: numbers(count - 1) + """
            INSERT INTO devices (id) SELECT i FROM n""")

    def test_stack_depth(self):
        self.assert_limit(10000, "frames", lambda depth: numbers(depth) + """
            INSERT INTO stacks SELECT 1000 + i, 999 + i, 1 FROM n;
            UPDATE call_log SET stack = (SELECT max(id) FROM stacks) WHERE id = 1""")

    def test_a_calls_ranges_of_memory(self):
        self.assert_limit(32768, "ranges of memory", lambda count: numbers(count) + """
            INSERT INTO accesses (access_set, position, mode, memory) SELECT 1000, i, 'read', 0
            FROM n""")

    def test_texts(self):
        found = self.assert_usual(f"UPDATE frames SET file = 'x{'é' * 50000}' "
                                  "WHERE file LIKE '%-copy.cu'")
        self.assertEqual(found["sites"][0]["file"], "x" + "é" * 32767)
        self.assert_refused("UPDATE functions SET name = hex(zeroblob(9 << 20))", "16 MiB")

    def test_times_whose_sum_would_overflow(self):
        for script in ("UPDATE call_log SET duration_ns = 1 << 55",
                       "UPDATE call_log SET start_ns = (id % 2) << 55",
                       "UPDATE operation_log SET duration_ns = 1 << 55",
                       numbers(9) + "INSERT INTO overheads SELECT NULL, '', 1, 0, 1 << 55 FROM n"):
            with self.subTest(script):
                self.assert_refused(script, "nine years")

    def test_a_copy_too_long_to_count_gains_nothing_by_pinning(self):
        report = self.report(self.trace("UPDATE devices SET link_bytes_per_s = 1;"
                                        "UPDATE operation_log SET bytes = 1 << 54"))
        slow = self.report(self.trace("UPDATE devices SET link_bytes_per_s = 1"))
        self.assertEqual(report["total_gain_ns"], slow["total_gain_ns"])

    def test_ranges_nest_without_limit(self):
        found = self.assert_usual(numbers(100000) + """
            INSERT INTO ranges SELECT i, i, 1, i - 100000, NULL FROM n""")
        self.assertIn("99997 / 99998 / 99999 / 100000", str(found))


class ScrambledValues(TraceCase):
    """Whatever the cells hold, the answer is a report that keeps its contract, or a refusal."""

    VALUES = (None, 0, 1, 2, 3, 7, -1, 1000, 10**7, 10**9, 2**31, 2**55, -2**55, 2**63 - 1, "x")
    NAMES = ("hidden-pair", "event-pipeline", "graph-branches", "device-launch", "host-callback",
             "queue-aliasing", "lazy-load", "copy-engine", "device-full", "array-library")
    TABLES = ("call_log", "operation_log") * 3 + (
        "streams", "shapes", "devices", "accesses", "allocations", "stacks", "frames", "overheads",
        "graph_nodes", "contexts", "apis", "functions")

    def scramble(self, path, chance):
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            for table in chance.choices(self.TABLES, k=6):
                key, *columns = (row[1] for row in database.execute(f"PRAGMA table_info({table})"))
                step = chance.choice((1, 3, 20))
                with contextlib.suppress(sqlite3.IntegrityError):
                    database.execute(
                        f"UPDATE {table} SET {chance.choice(columns)} = ? WHERE {key} % ? = ?",
                        (chance.choice(self.VALUES), step, chance.randrange(step)))

    def test_seeded(self):
        reported = 0
        for seed in range(int(os.environ.get("CUWHY_TEST_SEEDS", 200))):
            with self.subTest(seed=seed):
                chance = random.Random(seed)
                path = self.trace(name=chance.choice(self.NAMES))
                self.scramble(path, chance)
                result = run_report("--all", "--streams", path)
                if result.returncode == 2:
                    self.assertRegex(result.stderr.decode(), r"\Acuwhy: .*corrupt.*\n\Z")
                    continue
                self.assertEqual((result.returncode, result.stderr.decode()), (0, ""))
                self.report(path)
                reported += 1
        self.assertGreater(reported, 100)


class HostileText(TraceCase):
    def named(self, text):
        literal = f"CAST(x'{text.hex()}' AS TEXT)"
        return self.trace(f"""
            UPDATE functions SET name = {literal}; UPDATE devices SET name = {literal};
            UPDATE frames SET file = {literal}, function = {literal} WHERE file LIKE '%-copy.cu';
            UPDATE apis SET name = {literal}; UPDATE meta SET value = {literal} WHERE key='program'
            """)

    def assert_harmless(self, *arguments):
        text = self.output("--all", "--streams", *arguments)
        self.assertNotRegex(text, "[\0-\x09\x0b-\x1f\x7f-\x9f\u202e]|\nFORGED")
        return text

    def test_quotes_escapes_and_newlines(self):
        text = "a\"b\\c'%s%n\x1b]0;x\x07\r\nFORGED\u009b\u202eé"
        path = self.named(text.encode())
        self.assertEqual(warnings(self.report(path))[0]["sites"][0]["file"], text)
        self.assertIn("a\"b\\c'%s%n\\x1b]0;x\\x07\\x0d\\x0aFORGED", self.assert_harmless(path))

    def test_invalid_utf8(self):
        path = self.named(b"caf\xe9\xff\xc0\x80\xed\xa0\x80")
        spelt = r"caf\xe9\xff\xc0\x80\xed\xa0\x80"
        self.assertEqual(warnings(self.report(path))[0]["sites"][0]["file"], spelt)
        self.assertIn(spelt, self.assert_harmless(path))

    def test_long_and_empty_names(self):
        for text in "", "x" + "é" * 5000, "<" * 5000, ")" * 300, "operator":
            path = self.named(text.encode())
            self.assertEqual(warnings(self.report(path))[0]["sites"][0]["file"], text)
            self.assertIn("[pageable-copy]", self.assert_harmless(path))

    def test_source_lines(self):
        source = self.scratch / "source.cu"
        source.write_bytes(b"cudaMemcpyAsync \x1b[2J\xff\n" * 100)
        path = self.trace(f"UPDATE frames SET file = '{source}' WHERE file LIKE '%-copy.cu'")
        self.assertIn(r"| cudaMemcpyAsync \x1b[2J\xff", self.assert_harmless(path))

    def test_the_traces_own_name(self):
        path = self.scratch / "file:a?mode=rw\x1b[2J\nFORGED.db"
        self.assertEqual(run_report(path).stderr.count(b"\n"), 1)
        self.trace().rename(path)
        self.assertEqual(self.report(path)["traces"][0]["path"], str(path))
        self.assertIn(r"\x1b[2J\x0aFORGED.db", self.assert_harmless(path))


if __name__ == "__main__":
    harness.main()
