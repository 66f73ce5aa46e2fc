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
from typing import Dict, Optional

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


def profile(nsys: str, command: Command, folder: Path) -> Path:
    """Profiles a command into an empty folder, and returns the SQLite export."""
    recording, export = folder / "profile.nsys-rep", folder / "profile.sqlite"
    # Its status is the command's, so only the file tells whether it worked.
    result = run([nsys, "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none",
                  "-o", folder / "profile", *command])
    if not recording.exists():
        raise Failure("nsys recorded nothing: " + (result.stdout + result.stderr).strip()[-400:])
    succeeded(run([nsys, "export", "--type", "sqlite", "-o", export, recording]))
    return export


def count_operations(export: Path) -> Dict[str, int]:
    """Leaves out the driver's migrations of managed memory, which no call of the program makes."""
    with closing(sqlite3.connect(export)) as db:
        tables = {name for name, in db.execute("SELECT name FROM sqlite_master")}
        migration = "SELECT id FROM ENUM_CUDA_MEMCPY_OPER WHERE name LIKE '%UVM%'"
        return {kind: db.execute(f"SELECT count(*) FROM {table} WHERE {wanted}").fetchone()[0]
                if table in tables else 0
                for kind, table, wanted in [
                    ("kernels", "CUPTI_ACTIVITY_KIND_KERNEL", "1"),
                    ("copies", "CUPTI_ACTIVITY_KIND_MEMCPY", f"copyKind NOT IN ({migration})")]}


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
