"""The measurements of the cost benchmark."""

import re
import sqlite3
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Dict, Iterator, List, Optional, Tuple

import example_runs as runs
import nsight
from measure import progress
from turns import Contestant

STORM = runs.BUILD / "bench" / "storm"
CUPTI_ONLY = runs.BUILD / "bench" / "libcupti_only.so"
TORCH_STEPS = Path(__file__).resolve().with_name("torch_steps.py")
CUWHY = runs.PREFIX / "bin" / "cuwhy"

STORM_LAUNCHES, MILLION = 200_000, 1_000_000
RUN_LENGTHS = {"short": MILLION // 4, "long": MILLION}
RUNS_AT_ONCE = 3
SETTLE_S = 0.15  # lets a tool finish writing before the next program is timed
MIB = 1 << 20
TOOLS = ["untraced", "cuwhy", "nsys"]


def printed(output: str, name: str) -> List[float]:
    values = [float(value) for value in re.findall(rf"\b{name}: ([0-9.]+)", output)]
    if not values:
        raise runs.Failure(f"no {name} in: {output.strip()[-400:]}")
    return values


def check_trace(trace: Path, output: str) -> str:
    """Fails unless the trace holds every launch, with its stack. Returns the path of its CUPTI."""
    if not trace.exists():
        raise runs.Failure(f"no trace: {output.strip()[-400:]}")
    with closing(sqlite3.connect(trace)) as db:
        meta = dict(db.execute("SELECT key, value FROM meta"))
        calls, stacks = db.execute(
            "SELECT count(*), count(stack) FROM calls WHERE kind = 'launch'").fetchone()
        kernels, = db.execute("SELECT count(start_ns) FROM kernels").fetchone()
    if "least_launches" in output:
        enough = calls >= printed(output, "least_launches")[0]
    else:
        enough = calls == printed(output, "launches")[0]
    if not (enough and calls == stacks == kernels and meta.get("state") == "closed"):
        raise runs.Failure(f"the trace is {meta.get('state')}, with {calls} launches, {stacks} "
                           f"stacks and {kernels} kernels: {output.strip()[-400:]}")
    return str(meta["cupti_detail"])


@dataclass
class Entry:
    """One run under one tool."""

    tool: str
    folder: Path
    program: Contestant

    def finish(self) -> None:
        self.program.await_end()
        output = self.program.output()
        if self.tool == "cuwhy":
            check_trace(self.folder / "trace.db", output)
        elif self.tool == "nsys":
            nsight.recording_in(self.folder, output)
        elif self.tool == "torch.profiler" and (printed(output, "profiler_events")
                                                < printed(output, "least_launches")):
            raise runs.Failure("it recorded fewer events than there were launches")


@dataclass
class Benchmark:
    """Collects samples by measure, then by tool."""

    repeats: int
    nsys: Optional[str]
    samples: Dict[str, Dict[str, List[float]]] = field(default_factory=dict)
    failures: List[str] = field(default_factory=list)

    def add(self, measure: str, tool: str, value: float) -> None:
        self.samples.setdefault(measure, {}).setdefault(tool, []).append(value)
        progress(f"{measure}, {tool}: {value:.3f}")

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        try:
            yield
        except (runs.Failure, sqlite3.Error) as error:
            self.failures.append(f"{what}: {error}")
            progress(self.failures[-1])

    def need_nsys(self) -> str:
        if not self.nsys:
            raise runs.Failure("found no nsys; $NSYS can name it")
        return self.nsys

    def enter(self, tool: str, command: runs.Command, folder: Path) -> Entry:
        if tool == "nsys":
            command = nsight.profile_command(self.need_nsys(), command, folder)
        elif tool == "torch.profiler":
            command = [*command, "--profiler"]
        settings = runs.tracer_settings(folder / "trace.db") if tool == "cuwhy" else None
        return Entry(tool, folder, Contestant(command, settings, folder))

    def race(self, command: runs.Command, tools: List[str], scales: Dict[str, float]) -> None:
        """The command times one part for each measure, whose scale converts from milliseconds."""
        label = " and ".join(scales)
        for first in range(0, self.repeats, RUNS_AT_ONCE):
            with ExitStack() as stack:
                entries: List[Entry] = []
                for run in range(first, min(first + RUNS_AT_ONCE, self.repeats)):
                    # Rotated, so that no tool always follows the same one.
                    for tool in tools[run % len(tools):] + tools[:run % len(tools)]:
                        with self.attempt(f"{label}, {tool}"):
                            entries.append(self.enter(tool, command, scratch(stack)))
                            stack.callback(entries[-1].program.stop)
                for entry in self.run_heat(label, entries, len(scales)):
                    times = printed(entry.program.output(), "time_ms")
                    for (measure, scale), time_ms in zip(scales.items(), times):
                        self.add(measure, entry.tool, time_ms * scale)

    def run_heat(self, label: str, entries: List[Entry], parts: int) -> List[Entry]:
        """Returns the entries that came through."""
        def timed_turn(entry: Entry) -> None:
            time.sleep(SETTLE_S)
            entry.program.take_turn()

        stages: List[Callable[[Entry], None]] = [
            lambda entry: entry.program.await_rest(), *parts * [timed_turn],
            lambda entry: entry.program.release(), Entry.finish]
        for stage in stages:
            started, entries = entries, []
            for entry in started:
                with self.attempt(f"{label}, {entry.tool}"):
                    stage(entry)
                    entries.append(entry)
        return entries

    def storm(self) -> None:
        self.race(storm_command(STORM_LAUNCHES), TOOLS, {"storm_us": 1e3 / STORM_LAUNCHES})

    def threads(self) -> None:
        self.race(storm_command(STORM_LAUNCHES, 8), TOOLS, {"threads_us": 1e3 / STORM_LAUNCHES})

    def torch(self) -> None:
        self.race([sys.executable, TORCH_STEPS], [*TOOLS, "torch.profiler"],
                  {"loop_ms": 1, "transformer_ms": 1})

    def million(self) -> None:
        """Once, since nsys takes a minute."""
        for tool, part in [("untraced", self.million_untraced), ("cuwhy", self.million_cuwhy),
                           ("nsys", self.million_nsys)]:
            with self.attempt(f"million, {tool}"), ExitStack() as stack:
                part(scratch(stack))

    def million_untraced(self, _: Path) -> None:
        started = time.monotonic()
        output = runs.succeeded(runs.run(storm_command(MILLION)))
        self.add("million_s", "untraced", time.monotonic() - started)
        self.add("million_us", "untraced", printed(output, "time_ms")[0] * 1e3 / MILLION)

    def million_cuwhy(self, folder: Path) -> None:
        trace = folder / "trace.db"
        started = time.monotonic()
        result = runs.run([CUWHY, "run", "-o", trace, *storm_command(MILLION)])
        elapsed = time.monotonic() - started
        output = runs.succeeded(result)
        check_trace(trace, output)
        started = time.monotonic()
        summary = runs.report(trace)["traces"][0]
        self.add("report_s", "cuwhy", time.monotonic() - started)
        self.add("million_s", "cuwhy", elapsed)
        self.add("million_us", "cuwhy", printed(output, "time_ms")[0] * 1e3 / MILLION)
        self.add("size_mib", "cuwhy", sum(f.stat().st_size for f in folder.iterdir()) / MIB)
        self.add("million_us", "predicted", summary["untraced_span_ns"] / 1e3 / summary["kernels"])

    def million_nsys(self, folder: Path) -> None:
        started = time.monotonic()
        export = nsight.profile(self.need_nsys(), storm_command(MILLION), folder)
        exported = time.monotonic()
        self.add("size_mib", "nsys", export.stat().st_size / MIB)
        runs.succeeded(runs.run([self.need_nsys(), "analyze", export]))
        self.add("report_s", "nsys", time.monotonic() - exported)
        self.add("million_s", "nsys", time.monotonic() - started)

    def memory(self) -> None:
        with self.attempt("memory"), ExitStack() as stack:
            trace = scratch(stack) / "trace.db"
            cupti = check_trace(trace, runs.succeeded(runs.run_traced(storm_command(1), trace)))
            pool = stack.enter_context(ThreadPoolExecutor(3 * len(RUN_LENGTHS)))
            jobs: Dict[Tuple[str, str], Callable[[], float]] = {
                (length, tool): pool.submit(peak_mib, tool, launches, cupti).result
                for length, launches in RUN_LENGTHS.items()
                for tool in ("untraced", "cupti", "cuwhy")}
            for (length, tool), result in jobs.items():
                with self.attempt(f"memory, {tool}"):
                    self.add(f"{length}_rss_mib", tool, result())


def scratch(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cuwhy-cost-")))


def storm_command(launches: int, threads: int = 1) -> runs.Command:
    return [STORM, str(threads), str(launches // threads)]


def peak_mib(tool: str, launches: int, cupti: str) -> float:
    with ExitStack() as stack:
        trace = scratch(stack) / "trace.db"
        settings = {"cuwhy": runs.tracer_settings(trace),
                    "cupti": {"CUDA_INJECTION64_PATH": str(CUPTI_ONLY), "CUWHY_CUPTI": cupti}}
        output = runs.succeeded(runs.run(storm_command(launches), settings.get(tool)))
        if tool == "cuwhy":
            check_trace(trace, output)
        elif tool == "cupti":
            printed(output, "first_buffer_bytes")
    return printed(output, "peak_rss_kib")[0] / 1024
