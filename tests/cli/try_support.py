"""Shared by the tests of `cuwhy try`, in which try_actor.py plays the program."""

import contextlib
import json
import shutil
import sqlite3
import sys

import harness
from cli_support import CliTest

ACTOR = harness.SOURCE / "tests" / "cli" / "try_actor.py"
SCRIPTED_CLOCK = harness.BUILD / "tests" / "cli" / "scripted_clock.so"
MS = 1_000_000


class TryTest(CliTest):
    has_real_clock = False

    def setUp(self):
        super().setUp()
        tree = self.install()
        shutil.copy(tree / "lib" / "libcuwhy.so", tree / "lib" / "cuwhy" / "libcuwhy-apply.so")

    def cuwhy(self, *arguments, env=None, **settings):
        env = dict(env or {})
        if arguments[0] == "try" and not self.has_real_clock:
            env["LD_PRELOAD"] = ":".join(filter(None, [str(SCRIPTED_CLOCK), env.get("LD_PRELOAD")]))
        return super().cuwhy(*arguments, env=env, **settings)

    def fixture(self, name, *statements):
        """A copy of a recording, changed by the SQL statements."""
        path = shutil.copy(harness.FIXTURES / f"{name}.db", self.scratch)
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            for statement in statements:
                database.execute(statement)
        return path

    def command(self, script="", traces=("host-wait-broken",)):
        (self.scratch / "runs.jsonl").unlink(missing_ok=True)
        paths = [trace if "/" in str(trace) else harness.FIXTURES / f"{trace}.db"
                 for trace in traces]
        return [sys.executable, "-S", ACTOR, script, *paths]

    def tried(self, script="", traces=("host-wait-broken",), options=(), **settings):
        self.result = self.cuwhy("try", "--format", "json", "--budget", "0", *options,
                                 *self.command(script, traces), **settings)
        self.assertEqual(self.result.returncode, 0, self.result.stderr)
        self.assertEqual(list(self.temporary.iterdir()), [])
        return json.loads(self.result.stdout)

    def trial(self, *arguments, **settings):
        [only] = self.tried(*arguments, **settings)["trials"]
        return only

    def runs(self):
        return [json.loads(line) for line in (self.scratch / "runs.jsonl").read_text().splitlines()]
