"""Nsight Systems as a second opinion: its counts, and what its rules list."""

import csv
import glob
import os
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any, Dict, List, Optional

from example_runs import Command, Failure, run, succeeded

INSTALLS = ["/opt/nvidia/nsight-compute/*", "/usr/local/cuda*/nsight-compute*",
            "/usr/local/NVIDIA-Nsight-Compute*"]
RULES = ["cuda_memcpy_async", "cuda_memcpy_sync", "cuda_memset_sync", "cuda_api_sync", "gpu_gaps"]


def find_nsys() -> Optional[str]:
    """Tries $NSYS, PATH and Nsight Compute's copy, and skips wrappers that lead nowhere."""
    bundled = [path for install in INSTALLS
               for path in sorted(glob.glob(f"{install}/host/target-linux-*/nsys"), reverse=True)]
    for path in filter(None, [os.environ.get("NSYS"), shutil.which("nsys"), *bundled]):
        try:
            succeeded(run([path, "--version"]))
        except Failure:
            continue
        return path
    return None


def profile_command(nsys: str, command: Command, folder: Path) -> Command:
    return [nsys, "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none",
            "-o", folder / "profile", *command]


def recording_in(folder: Path, output: str) -> Path:
    """nsys ends with its command's status, so only the file tells whether it worked."""
    recording = folder / "profile.nsys-rep"
    if not recording.exists():
        raise Failure("nsys recorded nothing: " + output.strip()[-400:])
    return recording


def export_recording(nsys: str, recording: Path) -> Path:
    export = recording.with_suffix(".sqlite")
    succeeded(run([nsys, "export", "--type", "sqlite", "-o", export, recording]))
    return export


def profile(nsys: str, command: Command, folder: Path) -> Path:
    """Profiles a command into an empty folder, and returns the SQLite export."""
    result = run(profile_command(nsys, command, folder))
    return export_recording(nsys, recording_in(folder, result.stdout + result.stderr))


def select(export: Path, table: str, query: str) -> List[Any]:
    """An export leaves out the tables that would be empty."""
    with closing(sqlite3.connect(export)) as db:
        exists = db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (table,)).fetchone()
        return db.execute(query.format(table)).fetchall() if exists else []


def copies_by_kind(export: Path) -> Dict[str, int]:
    """The kinds are HTOD, UVM_DTOH and the like."""
    rows = select(export, "CUPTI_ACTIVITY_KIND_MEMCPY",
                  "SELECT coalesce(k.name, 'kind ' || copyKind), count(*) FROM {} "
                  "LEFT JOIN ENUM_CUDA_MEMCPY_OPER k ON k.id = copyKind GROUP BY 1")
    return {name.replace("CUDA_MEMCPY_KIND_", ""): count for name, count in rows}


def count_operations(export: Path) -> Dict[str, int]:
    """Leaves out copies from host to host, and the driver's migrations of managed memory."""
    kernels = select(export, "CUPTI_ACTIVITY_KIND_KERNEL", "SELECT count(*) FROM {}")
    return {"kernels": kernels[0][0] if kernels else 0,
            "copies": sum(count for kind, count in copies_by_kind(export).items()
                          if "UVM" not in kind and "HTOH" not in kind)}


def analyze(nsys: str, export: Path) -> Dict[str, int]:
    """Counts the rows that `nsys analyze` lists, by API; a row that names none, by rule."""
    base = export.with_name("rule")
    succeeded(run([nsys, "analyze", "--rule", ",".join(RULES), "--format", "csv",
                   "--output", base, export]))
    listed: "Counter[str]" = Counter()
    for rule in RULES:
        for table in export.parent.glob(f"{base.name}_{rule}.csv"):
            for row in csv.DictReader(table.read_text().splitlines()):
                listed[re.sub(r"_v\d+$", "", row.get("API Name") or rule)] += 1
    return dict(listed)
