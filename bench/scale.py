#!/usr/bin/env python3
"""Measures how `cuwhy report` scales, on a real launch storm repeated to a million and ten million.

It needs no GPU. CUWHY_BUILD names the build tree if it is not ./build. The status is 1 if a target
is missed or a report fails.
"""

import argparse
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Tuple

ROOT = Path(__file__).resolve().parent.parent
RECORDING = ROOT / "tests" / "fixtures" / "launch-bound-broken.db"
# Streams, and call sites.
VARIANTS = {"plain": (1, 1), "streams": (1000, 1), "sites": (1, 10000), "both": (1000, 10000)}
MOST_TIMES_SLOWER = 12
MOST_GIB = 4
FIRST_NEW_ID = 1000

REPEAT = """
CREATE TEMP TABLE lap AS SELECT * FROM call_log WHERE id BETWEEN {first} AND {last};
CREATE TEMP TABLE lap_work AS SELECT * FROM operation_log WHERE call BETWEEN {first} AND {last};
CREATE TEMP TABLE ending AS SELECT * FROM call_log WHERE id > {last};
CREATE TEMP TABLE ending_work AS SELECT * FROM operation_log WHERE call > {last};
CREATE TEMP TABLE numbers AS WITH RECURSIVE counter(n) AS (
    SELECT 0 UNION ALL SELECT n + 1 FROM counter WHERE n + 1 < max({laps}, {streams}, {sites}))
SELECT n FROM counter;
DELETE FROM call_log WHERE id >= {first};
DELETE FROM operation_log WHERE call >= {first};
DELETE FROM overheads WHERE call > {last};

INSERT INTO streams (id, kind, priority, context, created_by)
SELECT {new} + n, kind, priority, context, created_by FROM numbers, streams
WHERE n < {streams} AND id = {stream};
INSERT INTO allocations (id, memory, address, bytes)
SELECT {new} + n, memory, (n + 1) << 20, 4 FROM numbers, accesses
WHERE n < {streams} AND access_set = (SELECT access_set FROM lap);
INSERT INTO accesses (access_set, position, mode, memory, allocation, address, parameter)
SELECT id, 0, 'argument', memory, id, address, 0 FROM allocations WHERE id >= {new};
INSERT INTO frames (id, language, module, offset, function, file, line)
SELECT {new} + n, 'native', 1, n, 'step', 'steps.cu', n + 1 FROM numbers WHERE n < {sites};
INSERT INTO stacks SELECT {new} + n, NULL, {new} + n FROM numbers WHERE n < {sites};

INSERT INTO call_log
SELECT id + n * {calls}, thread, api, start_ns + n * {period}, duration_ns, tracer_ns, result,
       flags, context, CASE {streams} WHEN 1 THEN stream ELSE {new} + id % {streams} END,
       CASE {sites} WHEN 1 THEN stack ELSE {new} + (id + n * {calls}) % {sites} END,
       function, CASE {streams} WHEN 1 THEN access_set ELSE {new} + id % {streams} END,
       event, value
FROM numbers CROSS JOIN lap WHERE n < {laps};
INSERT INTO operation_log (call, kind, stream, start_ns, duration_ns, channel, shape)
SELECT call + n * {calls}, kind,
       CASE {streams} WHEN 1 THEN stream ELSE {new} + call % {streams} END,
       start_ns + n * {period}, duration_ns, channel + call % {streams} % 8, shape
FROM numbers CROSS JOIN lap_work WHERE n < {laps};

UPDATE ending SET id = id + {added} * {calls}, start_ns = start_ns + {added} * {period};
UPDATE ending_work
SET id = NULL, call = call + {added} * {calls}, start_ns = start_ns + {added} * {period};
INSERT INTO call_log SELECT * FROM ending;
INSERT INTO operation_log SELECT * FROM ending_work;
UPDATE meta SET value = value + {added} * {period} WHERE key = 'end_ns';
"""


def make_trace(path: Path, launches: int, streams: int, sites: int) -> None:
    """Repeats the recording's loop of launches, dealt out over streams with a buffer each."""
    shutil.copyfile(RECORDING, path)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                               "PRAGMA page_size = 4096; VACUUM")
        calls, first, last, stream, period = database.execute(
            "SELECT count(*), min(id), max(id), stream, max(end_ns) - min(start_ns) FROM calls "
            "GROUP BY stack ORDER BY 1 DESC").fetchone()
        laps = -(-launches // calls)
        database.executescript(REPEAT.format(
            calls=calls, first=first, last=last, stream=stream, period=period, laps=laps,
            added=laps - 1, streams=streams, sites=sites, new=FIRST_NEW_ID))


def report(cuwhy: Path, trace: Path, form: str) -> Tuple[float, float]:
    """Returns the seconds and the peak GiB."""
    began = time.monotonic()
    with subprocess.Popen([cuwhy, "report", "--format", form, trace],
                          stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"cuwhy report failed on {trace.name}")
    return time.monotonic() - began, usage.ru_maxrss / 2**20


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variants", nargs="*", help=f"of {', '.join(VARIANTS)}; all by default")
    parser.add_argument("--launches", type=int, default=1_000_000, help="in the smaller trace")
    parser.add_argument("--format", choices=("text", "json", "html"), default="text")
    arguments = parser.parse_args()
    if set(arguments.variants) - set(VARIANTS) or arguments.launches < 1:
        parser.error("unknown variant, or no launches")
    cuwhy = Path(os.environ.get("CUWHY_BUILD", ROOT / "build")) / "bin" / "cuwhy"
    if not cuwhy.exists():
        parser.error(f"{cuwhy} has not been built")
    missed = False
    for name in arguments.variants or VARIANTS:
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(folder) / f"{name}.db"
            make_trace(trace, arguments.launches, *VARIANTS[name])
            small, small_gib = sorted(report(cuwhy, trace, arguments.format) for _ in range(3))[1]
            make_trace(trace, arguments.launches * 10, *VARIANTS[name])
            large, large_gib = report(cuwhy, trace, arguments.format)
        met = large <= small * MOST_TIMES_SLOWER and large_gib < MOST_GIB
        missed |= not met
        print(f"{name}: {arguments.launches:,} launches in {small:.2f} s and {small_gib:.2f} GiB; "
              f"ten times as many in {large:.2f} s ({large / small:.1f} x, at most "
              f"{MOST_TIMES_SLOWER}) and {large_gib:.2f} GiB ({large_gib / MOST_GIB:.2f} of "
              f"{MOST_GIB}): {'met' if met else 'MISSED'}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
