#!/usr/bin/env python3
"""Whatever the input, the result is a trace that the analyzer reads, or one line and no change."""

import gzip
import json
import random
import resource
import signal
import subprocess
import time

import harness
from import_support import PROFILES, ImportCase, cuwhy, select, unpacked

ROUNDS = 40
ODD_NUMBERS = [0, -1, 1, 7, 2**32 - 1, 2**31, 2**61, 2**63 - 1, -2**63]
STREAMS = PROFILES / "streams.json.gz"


class Refusals(ImportCase):
    def test_bad_files(self):
        profile, export = unpacked("streams.json"), unpacked("lazy-load.sqlite")
        packed = gzip.compress(profile)
        for content, reason in [
                (b"", "empty"), (gzip.compress(b""), "empty"), (b"hello", "neither"),
                ("{}".encode("utf-16"), "UTF-16"), (b'{"a": [1]}', "without traceEvents"),
                (b'{"traceEvents": [{"cat": "cpu_op"}]}', "ProfilerActivity.CUDA"),
                (b'{"traceEvents": [{"cat": "kernel", "name": "k", "ts": 1e99}]}', "impossible"),
                (profile[:-100], "cut short"), (profile + b"}", "corrupt near byte"),
                (packed[:-100], "cut short"), (packed[:-8] + bytes(8), "gzip data is damaged"),
                (export[:len(export) // 2], "cut short"), (export[:20], "cut short"),
                (b"[" * 100000, "64 levels"), (b'{"a": "' + b"x" * (5 << 20), "4 MiB"),
                ((harness.FIXTURES / "host-wait-broken.db").read_bytes(), "trace already")]:
            with self.subTest(reason):
                self.assert_refused(self.file(content), reason)
        self.assert_refused(self.scratch / "absent", "No such file")
        self.assert_refused(self.scratch, "holds no profile")
        self.assert_refused(self.export("lazy-load", "DROP TABLE StringIds"), "another program")
        self.assert_refused(self.export("lazy-load", "DROP TABLE CUPTI_ACTIVITY_KIND_RUNTIME"),
                            "--trace=cuda")

    def test_only_an_imported_trace_is_replaced(self):
        export = self.export("lazy-load")
        self.file(b"notes", "notes")
        self.file((harness.FIXTURES / "host-wait-broken.db").read_bytes(), "recorded.db")
        for name in (export.name, "notes", "recorded.db"):
            self.assert_refused(export, "will not overwrite", name)
        self.assert_refused(export, "cannot write", "notes/trace.db")
        self.imported(export)
        self.assert_refused(self.file(unpacked("streams.json")[:-9]), "cut short")
        self.assertIn("PyTorch", self.limits(self.imported(STREAMS)))

    def test_a_failed_write_leaves_nothing(self):
        self.assert_refused(STREAMS, "cannot write", preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_FSIZE, (8192, 8192)))

    def test_an_interruption_leaves_nothing(self):
        with subprocess.Popen([harness.CUWHY, "import", "/dev/stdin", "-o", self.scratch],
                              stdin=subprocess.PIPE) as process:
            process.stdin.write(b'{"traceEvents": [' + b"{}," * 1000000)
            process.stdin.flush()
            while not any(self.scratch.iterdir()) and process.poll() is None:
                time.sleep(0.01)
            process.terminate()
            self.assertEqual(process.wait(), -signal.SIGTERM)
        self.assertEqual(self.contents(), {})

    def test_pipes_marks_and_default_names(self):
        cuwhy("import", STREAMS, cwd=self.scratch)
        cuwhy("import", self.file(b"\xef\xbb\xbf" + unpacked("streams.json")), "-o", self.scratch)
        cuwhy("import", "/dev/stdin", cwd=self.scratch, input=unpacked("lazy-load.sqlite"))
        self.assertEqual(sorted(self.contents()), ["input", "input.db", "stdin.db", "streams.db"])


class Limits(ImportCase):
    def profile(self, events):
        profile = json.loads(unpacked("streams.json"))
        start = min(each["ts"] for each in profile["traceEvents"] if each["ph"] == "X")
        profile["traceEvents"] += [{"name": "x", "ts": start, "dur": 1, **each} for each in events]
        return self.file(json.dumps(profile).encode())

    def test_gzip_bombs(self):
        for start, filling in (b"SQLite format 3\0", b"\0" * 64), (b"[", b" " * 62 + b"0,"):
            self.assert_refused(self.file(gzip.compress(start + filling * (600 << 10))),
                                "expands more than 300 times")

    def test_devices(self):
        kernels = [{"cat": "kernel", "args": {"device": device}} for device in range(257)]
        self.assert_refused(self.profile(kernels), "256 devices")
        self.assertTrue(self.findings(self.imported(self.profile(kernels[:-1]))))

    def test_times_whose_sum_would_overflow(self):
        self.assert_refused(self.profile([{"cat": "kernel", "dur": 3e13}] * 10), "add up")

    def test_long_texts(self):
        self.assert_refused(self.export("lazy-load", """
            UPDATE StringIds SET value = hex(zeroblob(3 << 20))
            WHERE id = (SELECT demangledName FROM CUPTI_ACTIVITY_KIND_KERNEL)"""), "4 MiB")
        trace = self.imported(self.profile([{"cat": "user_annotation", "name": "€" * 1000}]))
        self.assertIn(("€" * 341,), select(trace, "SELECT name FROM ranges"))

    def test_deep_scopes_are_cut(self):
        scopes = [{"cat": "python_function", "name": "a.py(1): f", "tid": 1, "dur": 10 + depth}
                  for depth in range(11000)]
        trace = self.imported(self.profile(
            scopes + [{"cat": "cuda_runtime", "name": "cudaDeviceSynchronize", "tid": 1}]))
        self.assertEqual(select(trace, "SELECT max(depth) FROM stack_frames"), [(1023,)])

    def test_deep_call_chains_are_cut(self):
        trace = self.imported(self.export("lazy-load", """
            CREATE TABLE CUDA_CALLCHAINS AS WITH RECURSIVE n(i) AS
                (SELECT -11000 UNION ALL SELECT i + 1 FROM n WHERE i < 11000)
                SELECT 1 AS id, 9000 AS module, i AS stackDepth FROM n;
            INSERT INTO StringIds VALUES (9000, 'app');
            UPDATE CUPTI_ACTIVITY_KIND_RUNTIME SET callchainId = 1"""))
        self.assertEqual(select(trace, "SELECT max(depth) FROM stack_frames"), [(1023,)])

    def test_processes(self):
        self.assert_refused(self.export("lazy-load", """
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1024)
            INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME (start, end, eventClass, nameId, returnValue,
                globalTid) SELECT 1, 2, 0, 1, 0, i << 24 FROM n"""), "1024 processes")


class Fuzz(ImportCase):
    def survives(self, path):
        result = cuwhy("import", path, "-o", self.scratch / "trace.db")
        if result.returncode == 0:
            for trace in list(self.scratch.glob("trace*.db")):
                self.findings(trace)
                trace.unlink()
        else:
            self.assertEqual((result.returncode, result.stderr.count(b"\n")), (2, 1), result.stderr)
        self.assertEqual(list(self.scratch.iterdir()), [path])

    def test_damaged_bytes(self):
        for name in ("streams.json", "event-pipeline.sqlite"):
            for seed in range(ROUNDS):
                with self.subTest(name=name, seed=seed):
                    dice, content = random.Random(seed), bytearray(unpacked(name))
                    for _ in range(dice.choice([1, 3, 20])):
                        content[dice.randrange(len(content))] = dice.randrange(256)
                    self.survives(self.file(content))

    def test_odd_json_values(self):
        for seed in range(ROUNDS):
            with self.subTest(seed=seed):
                dice, profile = random.Random(seed), json.loads(unpacked("streams.json"))
                events = [each for each in profile["traceEvents"] if "args" in each]
                for _ in range(30):
                    item = dice.choice(events)
                    item = dice.choice([item, item["args"], profile["deviceProperties"][0]])
                    key = dice.choice(sorted(set(item) - {"args", "ts", "dur"}))
                    item[key] = dice.choice([*ODD_NUMBERS, None, "", "(", [[1], 2], {"a": 1}, 0.5])
                    dice.choice(events)[dice.choice(["ts", "dur"])] = dice.randrange(-5, 10**7)
                self.survives(self.file(json.dumps(profile).encode()))

    def test_odd_export_values(self):
        columns = select(self.export("event-pipeline"),
                         "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
                         "WHERE t.type = 'table' AND NOT c.pk AND c.name != 'globalTid' "
                         "ORDER BY 1, 2")
        for seed in range(ROUNDS):
            with self.subTest(seed=seed):
                dice = random.Random(seed)
                script = "PRAGMA synchronous = OFF;" + "".join(
                    f"UPDATE OR IGNORE {table} SET [{column}] = "
                    f"{dice.choice([*ODD_NUMBERS, 'NULL', repr('text')])} "
                    f"WHERE rowid % 3 = {dice.randrange(3)};"
                    for table, column in dice.sample(columns, 8))
                self.survives(self.export("event-pipeline", script))


if __name__ == "__main__":
    harness.main()
