#!/usr/bin/env python3
"""Records the examples on this machine's GPU, as the traces that the analyzer is tested on.

Each pair that has a gain to predict is also timed untraced. The times go into times.json beside the
traces, where the entries of other pairs stay as they are.

Run `make gpu-programs` first. CUWHY_BUILD names the build tree if it is not ./build.
"""

import argparse
import fnmatch
import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Dict, List, Tuple

import example_runs as runs
import example_times
import ordering_runs
from example_checks import load_examples
from ordering_cases import load_cases

PROGRAMS = runs.BUILD / "tests" / "gpu"
# The programs that are no examples: command, exit status and settings.
CAPTURES: Dict[str, Tuple[List[Path], int, Dict[str, str]]] = {
    "capture-static": ([PROGRAMS / "capture-static"], 7, {}),
    "capture-shared": ([PROGRAMS / "capture-shared"], 7, {}),
    "capture-per-thread": ([PROGRAMS / "capture-per-thread"], 7, {}),
    "capture-shim-only": ([PROGRAMS / "capture-shared"], 7, {"CUWHY_CUPTI": "off"}),
    "capture-driver": ([PROGRAMS / "driver"], 3, {}),
    "capture-pytorch": ([Path(sys.executable), runs.SOURCE / "tests/gpu/training.py"], 5, {}),
    "nested-model": ([Path(sys.executable), runs.SOURCE / "bench/jobs/timm_infer.py"], 0, {}),
}
ORDERING = {case.name: case for case in load_cases()}
# Well past the time after which an open call counts as stuck.
HANG_S = 1.5
PATH_COLUMNS = [("modules", "path"), ("frames", "file"), ("meta", "value"),
                ("environment", "value")]


def anonymise(trace: Path, state: str) -> str:
    """Removes what identifies this machine, and returns a summary of the trace."""
    folders = sorted({f"{folder}/" for folder in (runs.BUILD, runs.PREFIX, runs.SOURCE)},
                     key=len, reverse=True)
    with closing(sqlite3.connect(trace, isolation_level=None)) as db:
        meta = dict(db.execute("SELECT key, value FROM meta"))
        if meta.get("state") != state:
            raise runs.Failure(f"the trace's state is {meta.get('state')}")
        db.execute("PRAGMA journal_mode = DELETE")
        db.execute("UPDATE meta SET value = 'example' WHERE key = 'host'")
        db.execute("UPDATE devices SET uuid = printf('GPU-00000000-0000-0000-0000-%012d', id)")
        db.execute("DELETE FROM environment WHERE name = 'CUDA_VISIBLE_DEVICES'")
        for table, column in PATH_COLUMNS:
            for folder in folders:
                db.execute(f"UPDATE {table} SET {column} = replace({column}, :folder, '') "
                           f"WHERE instr({column}, :folder)", {"folder": folder})
            if sys.prefix != sys.base_prefix:
                db.execute(f"UPDATE {table} SET {column} = replace({column}, :venv, '/venv') "
                           f"WHERE instr({column}, :venv)", {"venv": sys.prefix})
        db.execute("UPDATE frames SET file = substr(file, 3) WHERE file LIKE './%'")
        db.execute("PRAGMA page_size = 1024")
        db.execute("VACUUM")
        calls, operations = db.execute("SELECT (SELECT count(*) FROM call_log), "
                                       "(SELECT count(*) FROM operation_log)").fetchone()
    return f"{calls} calls, {operations} operations, CUPTI {meta.get('cupti')}"


def record(name: str, form: str, output: Path) -> bool:
    """Replaces a trace in the output folder only with a good one."""
    stem = f"{name}-{form}" if form else name
    try:
        with tempfile.TemporaryDirectory(prefix="cuwhy-record-") as scratch:
            trace = Path(scratch) / f"{stem}.db"
            state, timing = "closed", ""
            if name in CAPTURES:
                command, status, settings = CAPTURES[name]
                runs.succeeded(runs.run_traced(command, trace, settings), status)
            elif name in ORDERING and ORDERING[name].hangs:
                state = "died"
                with ordering_runs.hanging(ORDERING[name], trace):
                    time.sleep(ORDERING[name].kill_after_s or HANG_S)
            elif name in ORDERING:
                ordering_runs.run_to_end(ORDERING[name], trace)
            else:
                timing = f"time_ms: {runs.time_example(name, form, trace):7.3f}"
            print(f"{stem:38} {timing:18} {anonymise(trace, state)}", flush=True)
            shutil.copyfile(trace, output / trace.name)
    except (runs.Failure, sqlite3.Error, OSError) as error:
        print(f"{stem:38} FAILED: {error}", flush=True)
        return False
    return True


def measure(name: str, repeats: int, times: Dict[str, example_times.PairTimes],
            output: Path) -> bool:
    """Replaces the pair's entry only if all of its runs succeed, and saves the file at once."""
    try:
        by_form = runs.time_pair(name, repeats)
        pair = example_times.PairTimes(runs.gpu_name(), by_form["broken"], by_form["fixed"])
        times[name] = pair
        example_times.save(output, times)
    except (runs.Failure, OSError) as error:
        print(f"{name:38} FAILED untraced: {error}", flush=True)
        return False
    print(f"{name:38} gain_ms: {pair.gain_ms:7.3f}   {pair.broken_ms} to {pair.fixed_ms}",
          flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=runs.SOURCE / "tests" / "fixtures",
                        metavar="DIR", help="default: tests/fixtures")
    parser.add_argument("--runs", type=int, default=runs.DEFAULT_RUNS, metavar="N",
                        help="untraced runs of each form, interleaved; default: %(default)s")
    parser.add_argument("--times-only", action="store_true",
                        help="measure the untraced times, and record nothing")
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help="an example, or a pattern such as 'ordering-*'; default: all")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    pairs = {example.name: example for example in load_examples()}
    names: List[str] = []
    for pattern in options.names or ["*"]:
        matches = fnmatch.filter([*pairs, *CAPTURES, *ORDERING], pattern)
        if not matches:
            parser.error(f"no such example: {pattern}")
        names += [name for name in matches if name not in names]
    to_time = [name for name in names if name in pairs and pairs[name].has_gain]
    if options.times_only and not to_time:
        parser.error("none of these examples has a gain to predict, so there is nothing to time")
    if not runs.has_gpu():
        parser.error("recording needs a GPU, and CUDA finds none")
    try:
        options.output.mkdir(parents=True, exist_ok=True)
        times = example_times.load(options.output)
    except (OSError, ValueError) as error:
        parser.error(str(error))

    recorded = [record(name, form, options.output) for name in names if not options.times_only
                for form in (pairs[name].forms if name in pairs else [""])]
    timed = [measure(name, options.runs, times, options.output) for name in to_time]
    for results, what in (recorded, "traces recorded"), (timed, "pairs timed"):
        if results:
            print(f"{sum(results)} of {len(results)} {what} in {options.output}")
    return not all(recorded + timed)


if __name__ == "__main__":
    sys.exit(main())
