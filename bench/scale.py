#!/usr/bin/env python3
"""Measures how `cuwhy report` scales, on recordings whose main loops are repeated.

It needs no GPU, and 8 GB in the temporary folder for the training loop. CUWHY_BUILD names the build
tree if it is not ./build. The status is 1 if a target is missed or a report fails.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Callable, Dict, NamedTuple

from repetition import FIXTURES, ROOT, TRAINING_STEP_CALLS, copy_of, jitter, make_training_trace

SMALL_CALLS, LARGE_CALLS = 8_000_000, 100_000_000
MOST_SMALL_SECONDS = 25
MOST_GIB = 2
# Time counts as linear while a call of the large trace costs at most this many of the small one's.
MOST_COST_RATIO = 1.2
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
WHERE n < {streams} AND access_set = (SELECT access_set FROM lap) AND position = 0;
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


def make_storm(streams: int, sites: int, path: Path, launches: int) -> None:
    """Repeats a recorded loop of launches, dealt out over streams with a buffer each."""
    with copy_of(FIXTURES / "launch-bound-broken.db", path) as database:
        calls, first, last, stream, period = database.execute(
            "SELECT count(*), min(id), max(id), stream, max(start_ns + duration_ns) - "
            "min(start_ns) FROM call_log GROUP BY function ORDER BY 1 DESC").fetchone()
        laps = -(-launches // calls)
        database.executescript(REPEAT.format(
            calls=calls, first=first, last=last, stream=stream, period=period, laps=laps,
            added=laps - 1, streams=streams, sites=sites, new=FIRST_NEW_ID))


def make_training(path: Path, calls: int) -> None:
    make_training_trace(path, jitter(calls // TRAINING_STEP_CALLS))


SHAPES: Dict[str, Callable[[Path, int], None]] = {
    "training": make_training,
    "launches": partial(make_storm, 1, 1),
    "streams": partial(make_storm, 1000, 1),
    "sites": partial(make_storm, 1, 10000),
    "both": partial(make_storm, 1000, 10000)}


class Cost(NamedTuple):
    seconds: float  # of processor time
    gib: float


def report(cuwhy: Path, trace: Path, form: str) -> Cost:
    with subprocess.Popen([cuwhy, "report", "--format", form, trace],
                          stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"cuwhy report failed on {trace.name}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20)


def measure(cuwhy: Path, shape: str, form: str, with_large: bool) -> bool:
    """Prints a line for each size, and returns whether the targets are met."""
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / f"{shape}.db"
        SHAPES[shape](trace, SMALL_CALLS)
        least, small, most = sorted(report(cuwhy, trace, form) for _ in range(3))
        met = small.seconds <= MOST_SMALL_SECONDS
        print(f"{shape}: {SMALL_CALLS:,} calls in {small.seconds:.1f} s of CPU time "
              f"({least.seconds:.1f} to {most.seconds:.1f}; at most {MOST_SMALL_SECONDS}) and "
              f"{small.gib:.2f} GiB: {'met' if met else 'MISSED'}", flush=True)
        if not with_large:
            return met
        SHAPES[shape](trace, LARGE_CALLS)
        large = report(cuwhy, trace, form)
    ratio = large.seconds / LARGE_CALLS / (small.seconds / SMALL_CALLS)
    large_met = ratio <= MOST_COST_RATIO and large.gib < MOST_GIB
    print(f"{shape}: {LARGE_CALLS:,} calls in {large.seconds:.1f} s ({ratio:.2f} times as much for "
          f"each; at most {MOST_COST_RATIO}) and {large.gib:.2f} GiB (at most {MOST_GIB}): "
          f"{'met' if large_met else 'MISSED'}", flush=True)
    return met and large_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help=f"of {', '.join(SHAPES)}; all by default")
    parser.add_argument("--small", action="store_true", help="leave out the large training loop")
    parser.add_argument("--format", choices=("text", "json", "html"), default="text")
    arguments = parser.parse_args()
    if set(arguments.shapes) - set(SHAPES):
        parser.error("unknown shape")
    cuwhy = Path(os.environ.get("CUWHY_BUILD", ROOT / "build")) / "bin" / "cuwhy"
    if not cuwhy.exists():
        parser.error(f"{cuwhy} has not been built")
    met = [measure(cuwhy, shape, arguments.format, shape == "training" and not arguments.small)
           for shape in arguments.shapes or SHAPES]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
