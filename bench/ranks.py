#!/usr/bin/env python3
"""Runs the distributed jobs in bench/ranks under torchrun, and checks what cuwhy says of them.

An item is JOB-RANKS-FORM, such as fsdp-2-sleep. `run` needs a GPU, which all ranks share. For each
item that it finishes, it leaves the ranks' traces in FOLDER/ITEM, and FOLDER/ITEM.json. For each
job it also leaves FOLDER/JOB-RANKS-times.json, with the untraced steps of the chosen forms.
`keep`, on the same machine, copies items to tests/fixtures/ranks without the machine's paths.
`report` reads such a folder, and needs no GPU.
CUWHY_BUILD names the build tree if it is not ./build.

All processes import side by side. Then, wave after wave, jobs set up side by side and train one at
a time. Those that hang are a wave of their own, and hang side by side.
"""

import argparse
import contextlib
import fcntl
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Dict, List, Optional, Sequence, Tuple

SCRIPTS = Path(__file__).resolve().with_suffix("")
sys.path[1:1] = [str(SCRIPTS.parents[1] / "examples"), str(SCRIPTS)]

import example_runs as runs  # noqa: E402
from batches import FORMS, LATE_RANK  # noqa: E402
from example_checks import Json  # noqa: E402
from record import anonymise  # noqa: E402

TOLERANCE = 0.2
KEPT = runs.SOURCE / "tests" / "fixtures" / "ranks"
JOBS = {"ddp": ["ddp.py"], "fsdp": ["fsdp.py"], "pipeline": ["pipeline.py"],
        "gloo": ["ddp.py", "--backend", "gloo"]}
# Four ranks take far longer on one GPU, so by default they run only these forms.
DEFAULT_PATTERNS = ["-2-", "-4-even", "-4-sleep", "-4-skip"]
MARKS = {"sleep": "sleep", "moving": "sleep", "work": "work"}
TIMES = "times"
STEPS, TIMED_STEPS, STEPS_BEFORE_HANG = 40, 19, 12
GATES = ("set-up", "train", "end")
SET_UP_LIMIT_S, TURN_LIMIT_S, END_LIMIT_S, POLL_S = 60, 25, 10, 0.02
# Until then, `stuck` allows that a kernel is only long.
HANG_S = 6


@dataclass(frozen=True)
class Item:
    job: str
    ranks: int
    form: str

    @property
    def name(self) -> str:
        return f"{self.job}-{self.ranks}-{self.form}"

    @property
    def times(self) -> "Item":
        return Item(self.job, self.ranks, TIMES)


def all_items() -> List[Item]:
    items = [Item(job, ranks, form) for ranks in (2, 4) for job in JOBS if job != "gloo"
             for form in FORMS]
    return items + [Item("gloo", 2, form) for form in ("even", "sleep")]


class Launch:
    """One torchrun, whose ranks stop at each gate as ranks/rank.py does."""

    def __init__(self, item: Item, arguments: runs.Command, folder: Path, scratch: Path) -> None:
        self.item, self.error, self.began = item, "", time.monotonic()
        self.folder, self.kept = folder / item.name, folder / f"{item.name}.json"
        self.kept.unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)
        self.log, self.gates = self.folder / "output", scratch / item.name
        self.folder.mkdir(parents=True)
        self.gates.mkdir()
        self.locks = {gate: (self.gates / gate).open("w") for gate in GATES}
        for lock in self.locks.values():
            fcntl.flock(lock, fcntl.LOCK_EX)
        settings = {"OMP_NUM_THREADS": "1"}
        if item.form != TIMES:
            settings.update(runs.tracer_settings(self.folder))
            settings["CUWHY_OUTPUT"] += "/rank-%q{RANK}.db"
        script, *options = JOBS[item.job]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr",
                 "127.0.0.1", "--nproc-per-node", str(item.ranks), SCRIPTS / script, *options,
                 "--gates", self.gates, *arguments],
                env={**os.environ, **settings}, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def open(self, gate: str) -> None:
        if not self.error:
            self.began = time.monotonic()
            self.locks[gate].close()

    def await_ranks(self, gate: str, deadline: float) -> None:
        """Of a job that hangs, only the rank that skips reaches the end."""
        ranks = [LATE_RANK] if (gate, self.item.form) == ("end", "skip") else range(self.item.ranks)
        while not self.error and not all((self.gates / f"{gate}.{n}").exists() for n in ranks):
            if self.process.poll() is not None:
                self.fail(f"ended with status {self.process.returncode} before its {gate}")
            elif time.monotonic() > deadline:
                self.fail(f"did not reach its {gate} in time")
            time.sleep(POLL_S)

    def fail(self, why: str) -> None:
        """torchrun passes the signal on to its ranks."""
        self.process.terminate()
        self.error = why
        print(f"{self.item.name} FAILED: {why}; see {self.log}", flush=True)

    def save(self) -> None:
        steps: Dict[str, List[float]] = {}
        for form, ms in re.findall(r"step_ms: (\w+) ([0-9.]+)$",
                                   self.log.read_text(errors="replace"), re.M):
            steps.setdefault(form, []).append(float(ms))
        self.kept.write_text(json.dumps({"step_ms": steps}) + "\n")
        print(f"{self.item.name:20} {steps or ''}  [{time.monotonic() - self.began:.1f} s]",
              flush=True)

    def reap(self, deadline: float) -> None:
        """A trace's writer outlives a rank that was killed, and removes its log when it is done."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(max(deadline - time.monotonic(), 0))
        if self.process.poll() is None:
            self.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(1)
            self.process.kill()
            self.process.wait()
        while any(self.folder.glob("*.db-*")) and time.monotonic() < deadline:
            time.sleep(POLL_S)


def run_wave(wave: Sequence[Launch], deadline: float) -> None:
    def limit(seconds: float) -> float:
        return min(time.monotonic() + seconds, deadline)

    began, set_up_by = time.monotonic(), limit(SET_UP_LIMIT_S)
    for launch in wave:
        launch.open("set-up")
    for launch in wave:
        launch.await_ranks("train", set_up_by)
    print(f"{len(wave)} jobs have set up  [{time.monotonic() - began:.1f} s]", flush=True)
    hangs = wave[0].item.form == "skip"
    for turn in [wave] if hangs else [[launch] for launch in wave]:
        trained_by = limit(TURN_LIMIT_S)
        for launch in turn:
            launch.open("train")
        for launch in turn:
            launch.await_ranks("end", trained_by)
        working = [launch for launch in turn if not launch.error]
        if hangs and working:
            time.sleep(HANG_S)
        for launch in working:
            launch.save()
    # Only now, since a job's end would disturb another's steps.
    for launch in wave:
        if hangs:
            launch.process.terminate()
        else:
            launch.open("end")
    ended_by = time.monotonic() + END_LIMIT_S
    for launch in wave:
        launch.reap(ended_by)


def plan(items: Sequence[Item], folder: Path,
         options: argparse.Namespace) -> Dict[Item, runs.Command]:
    """What to launch, with its arguments. The even form is timed first and last, against drift."""
    launches: Dict[Item, runs.Command] = {}
    for item in items:
        late = [other.form for other in items if other.times == item.times and other.form in MARKS]
        if late:
            profiles = folder / f"{item.job}-{item.ranks}-profiles"
            launches[item.times] = ["--steps", str(TIMED_STEPS), "even", *late, "even",
                                    *(["--profiles", str(profiles)] if options.profiles else [])]
        launches[item] = ["--steps", str(STEPS_BEFORE_HANG if item.form == "skip" else STEPS),
                          item.form]
    return {item: ["--limit", str(int(options.seconds) + HANG_S + 2 * END_LIMIT_S), *arguments]
            for item, arguments in launches.items()
            if not (options.resume and (folder / f"{item.name}.json").exists())}


def wave_of(launch: Launch) -> Tuple[int, bool]:
    """The slow jobs come last, so that a lack of time costs the fewest items."""
    hangs = launch.item.form == "skip"
    return 2 if hangs else launch.item.ranks, hangs


def run_all(items: Sequence[Item], folder: Path, options: argparse.Namespace) -> int:
    began = time.monotonic()
    deadline = began + options.seconds
    launches: List[Launch] = []
    with tempfile.TemporaryDirectory(prefix="cuwhy-ranks-") as scratch:
        try:
            for item, arguments in plan(items, folder, options).items():
                launches.append(Launch(item, arguments, folder, Path(scratch)))
            for launch in launches:
                launch.await_ranks("set-up", deadline)
            print(f"{len(launches)} jobs have imported  [{time.monotonic() - began:.1f} s]",
                  flush=True)
            for wave in sorted(set(map(wave_of, launches))):
                if time.monotonic() < deadline:
                    run_wave([launch for launch in launches if wave_of(launch) == wave], deadline)
        finally:
            for launch in launches:
                launch.process.terminate()
            ended_by = time.monotonic() + END_LIMIT_S
            for launch in launches:
                launch.reap(ended_by)
    done = sum(launch.kept.exists() for launch in launches)
    print(f"{done} of {len(launches)} jobs are in {folder}  [{time.monotonic() - began:.1f} s]")
    return int(done < len(launches))


def is_marked(site: Json, mark: str) -> bool:
    lines = (SCRIPTS / "batches.py").read_text().splitlines()
    line, = [number for number, text in enumerate(lines, 1) if text.endswith(f"# mark: {mark}")]
    return Path(site["file"] or "").name == "batches.py" and site["line"] == line


def real_gain_ms(item: Item, folder: Path) -> Optional[float]:
    path = folder / f"{item.times.name}.json"
    steps = json.loads(path.read_text())["step_ms"] if path.exists() else {}
    if item.form not in steps:
        return None
    return float(statistics.mean(steps[item.form]) - statistics.mean(steps["even"]))


def judge_late(item: Item, findings: List[Json], truth: Optional[float]) -> Tuple[str, List[str]]:
    first = findings[0] if findings else {"rule": "nothing"}
    if first["rule"] != "straggler":
        return f"{first['rule']} comes first", ["no straggler first"]
    named, gain = first.get("ranks") or [], (first["gain_per_step_ns"] or 0) / 1e6
    checks = {
        "wrong ranks": len(named) != 1 if item.form == "moving" else named == [LATE_RANK],
        "wrong line": any(is_marked(site, MARKS[item.form]) for site in first["sites"]),
        "wrong gain": truth is not None and abs(gain - truth) <= TOLERANCE * truth}
    real = "not timed" if truth is None else f"really {truth:.1f}"
    return (f"ranks {named}, {gain:.1f} ms a step, {real}",
            [fault for fault, holds in checks.items() if not holds])


def judge(item: Item, folder: Path) -> Tuple[str, List[str]]:
    """Returns what cuwhy said, and what is wrong with that."""
    if not (folder / f"{item.name}.json").exists():
        return "", ["not run"]
    try:
        report = runs.report(folder / item.name)
    except runs.Failure as error:
        return str(error), ["no report"]
    if len(report["traces"]) != item.ranks:
        return f"{len(report['traces'])} traces", ["not one trace for each rank"]
    shown = [finding for finding in report["findings"] if finding["shown"]]
    if item.form in MARKS:
        return judge_late(item, shown, real_gain_ms(item, folder))
    if item.form == "even":
        rules = [finding["rule"] for finding in shown]
        return ", ".join(rules) or "no finding", ["a straggler"] * ("straggler" in rules)
    named = [finding.get("ranks") or [] for finding in shown
             if (finding["rule"], finding["severity"]) == ("stuck", "error")]
    return (f"stuck errors name ranks {named}",
            [] if any(LATE_RANK in ranks for ranks in named) else ["the rank is not named"])


def report_all(items: Sequence[Item], folder: Path) -> int:
    met = 0
    for item in items:
        said, faults = judge(item, folder)
        met += not faults
        print(f"{item.name:20} {said}{'  OFF TARGET: ' if faults else ''}{', '.join(faults)}")
    print(f"\n{met} of {len(items)} items are on target")
    return int(met < len(items))


def keep_all(items: Sequence[Item], folder: Path) -> int:
    for item in items:
        (KEPT / item.name).mkdir(parents=True, exist_ok=True)
        for trace in (folder / item.name).glob("*.db"):
            anonymise(Path(shutil.copy(trace, KEPT / item.name)),
                      "died" if item.form == "skip" else "closed")
        for each in [item, item.times] if item.form in MARKS else [item]:
            shutil.copy(folder / f"{each.name}.json", KEPT)
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=["run", "report", "keep"])
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("patterns", nargs="*", metavar="PATTERN",
                        help="part of an item's name, or '*' for all; default: every form with 2 "
                        "ranks, and even, sleep and skip with 4")
    parser.add_argument("--seconds", type=float, default=150, metavar="S",
                        help="end the run after this long; default: %(default)s")
    parser.add_argument("--resume", action="store_true",
                        help="leave out the items that FOLDER already has")
    parser.add_argument("--profiles", action="store_true",
                        help="also save torch.profiler's profiles of each job's even form and "
                        "first late form, untraced, in FOLDER/JOB-RANKS-profiles")
    options = parser.parse_intermixed_args()
    known = {item.name: item for item in all_items()}
    try:
        items = runs.choose(known, options.patterns or DEFAULT_PATTERNS)
    except KeyError as error:
        parser.error(f"no such item: {error.args[0]}")
    folder = options.folder.resolve()
    if options.command == "run" and os.environ.get("JOB_DEVICE") != "cpu" and not runs.has_gpu():
        parser.error("the jobs need a GPU, and CUDA finds none")
    try:
        if options.command == "run":
            return run_all(items, folder, options)
        return (keep_all if options.command == "keep" else report_all)(items, folder)
    except (OSError, runs.Failure, json.JSONDecodeError) as error:
        parser.error(f"cannot use {folder}: {error}")


if __name__ == "__main__":
    sys.exit(main())
