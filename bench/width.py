#!/usr/bin/env python3
"""Measures how long `cuwhy report` takes to merge the summaries of a large job, and its memory.

Two nodes of a training job are simulated, one with a late rank. The other node's traces are copied
for all further nodes, with their own ranks, hosts, GPUs and clocks, and each node is summarized as
in a real job. It needs no GPU. CUWHY_BUILD names the build tree if it is not ./build. The status is
1 if a target is missed, or the report does not name the late rank.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Iterator, List, Tuple

sys.path[1:1] = [str(Path(__file__).resolve().parent.parent / folder)
                 for folder in ("tests", "tests/analyzer")]

from distributed import EPOCH, WORLD, length, simulate  # type: ignore # noqa: E402
from harness import CUWHY  # type: ignore # noqa: E402
from reporting import alter  # type: ignore # noqa: E402
from synthetic import on_line  # type: ignore # noqa: E402

PER_NODE, LATE_RANK = 8, 3
STEPS, LAYERS = 60, 8
MOST_SECONDS, MOST_GIB = 60, 2


def training(rank: Any) -> Iterator[Any]:
    """Each layer has a reduction within the node and one across the job, and lines of its own. The
    upload and the waits give findings, whose fixes are replayed across the ranks too."""
    noise = random.Random(rank.number)
    node = rank.number // PER_NODE
    neighbours = range(node * PER_NODE, (node + 1) * PER_NODE)
    batch, on_gpu = rank.buffer("pageable"), rank.buffer()
    for _ in range(STEPS):
        if rank.number == LATE_RANK:
            rank.sleep(20)
        rank.copy(on_gpu, batch, rank.compute)
        for layer in range(LAYERS):
            for part in range(4):
                on_line(1000 + 10 * layer + part, "rank.launch(rank.compute, time)",
                        rank=rank, time=noise.uniform(0.4, 0.5))
            yield rank.all_reduce(rank.compute, 0.2, neighbours, group=1 + node)
            rank.follow(rank.side, rank.compute)
            yield rank.all_reduce(rank.side, 1)
            if layer % 2:
                on_line(2000 + layer, "rank.sync(rank.compute); rank.work(2)", rank=rank)
        rank.follow(rank.compute, rank.side)
        rank.launch(rank.compute, 1, name="update")
    rank.sync(rank.compute)


def summarize_job(ranks: int, scratch: Path, summaries: Path) -> Tuple[float, float]:
    """Returns the mean seconds that a node took, and the mean bytes of a trace."""
    simulated = simulate(training, 2 * PER_NODE)
    end_ns = round(length(simulated) * 1e6) + 1000
    models = [rank.save(scratch / f"model-{rank.number}.db") for rank in simulated]
    clocks, seconds = random.Random(0), 0.0
    for node in range(ranks // PER_NODE):
        origin = EPOCH + clocks.randrange(2_000_000)
        traces = []
        for place in range(PER_NODE):
            rank = node * PER_NODE + place
            traces.append(shutil.copy(models[min(node, 1) * PER_NODE + place],
                                      scratch / f"rank-{rank}.db"))
            alter(traces[-1], f"""
                INSERT OR REPLACE INTO meta VALUES ('rank', {rank}), ('pid', {100 + place}),
                    ('host', 'node{node}'), ('origin_ns', {origin}), ('end_ns', {end_ns});
                UPDATE devices SET uuid = 'GPU-{rank:032x}';
                UPDATE communicators SET hash = {WORLD + 1 + node} WHERE hash != {WORLD};
                UPDATE communicators SET size = {ranks}, rank = {rank} WHERE hash = {WORLD}""")
        began = time.monotonic()
        subprocess.run([CUWHY, "summarize", *traces, "-o", summaries], check=True)
        seconds += time.monotonic() - began
        for trace in traces:
            os.remove(trace)
    return seconds / (ranks // PER_NODE), mean_size(models)


def mean_size(files: List[Path]) -> float:
    return sum(file.stat().st_size for file in files) / len(files)


def merge(summaries: Path, output: Path) -> Tuple[float, float, float]:
    """Returns the seconds, the seconds of CPU and the peak GiB."""
    began = time.monotonic()
    with subprocess.Popen([CUWHY, "report", summaries, "-o", output]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("cuwhy report failed")
    return time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


def measure(ranks: int, repeats: int, scratch: Path, summaries: Path) -> bool:
    if not summaries.exists():
        seconds, trace_bytes = summarize_job(ranks, scratch, summaries)
        print(f"a node's {PER_NODE} traces of {trace_bytes / 1024:.0f} KiB: summarized in "
              f"{seconds:.2f} s, to {mean_size(list(summaries.iterdir())) / 1024:.0f} KiB each")
    all_met = True
    for form in "text", "json", "html":
        runs = sorted(merge(summaries, scratch / f"report.{form}") for _ in range(repeats))
        seconds, cpu, _ = runs[repeats // 2]
        gib = max(run[2] for run in runs)
        met = seconds < MOST_SECONDS and gib < MOST_GIB
        all_met &= met
        print(f"{form}: {ranks:,} ranks in {seconds:.1f} s ({runs[0][0]:.1f} to {runs[-1][0]:.1f}; "
              f"{cpu:.1f} of CPU) and {gib:.2f} GiB, for at most {MOST_SECONDS} s and {MOST_GIB} "
              f"GiB: {'met' if met else 'MISSED'}", flush=True)
    report = json.loads((scratch / "report.json").read_text())
    late = [finding["ranks"] for finding in report["findings"] if finding["rule"] == "straggler"]
    print(f"{len(report['traces']):,} ranks reported; late: {late}, of which {LATE_RANK} really is")
    return all_met and len(report["traces"]) == ranks and late == [[LATE_RANK]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=1024, help=f"a multiple of {PER_NODE}")
    parser.add_argument("--repeats", type=int, default=3, help="of each merge")
    parser.add_argument("--keep", type=Path, metavar="FOLDER",
                        help="keep the summaries there, or use those that it holds")
    arguments = parser.parse_args()
    if arguments.ranks < 2 * PER_NODE or arguments.ranks % PER_NODE or arguments.repeats < 1:
        parser.error(f"needs at least two whole nodes of {PER_NODE} ranks, and one repeat")
    if not CUWHY.exists():
        parser.error(f"{CUWHY} has not been built")
    with tempfile.TemporaryDirectory() as scratch:
        return int(not measure(arguments.ranks, arguments.repeats, Path(scratch),
                               arguments.keep or Path(scratch) / "summaries"))


if __name__ == "__main__":
    sys.exit(main())
