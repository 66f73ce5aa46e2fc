#!/usr/bin/env python3
"""seeds.py TARGET FOLDER: writes the inputs that a fuzz target begins with."""

import gzip
import json
import random
import sys
from pathlib import Path

PROFILES = Path(__file__).resolve().parent.parent / "import" / "profiles"
EDIT_BYTES = 7


def edit_lists(databases):
    """Each database as it is, and with random edits. See edits.c."""
    chance = random.Random(0)
    for database in range(databases):
        for edits in 0, 2, 6:
            yield bytes([chance.randrange(256), database,
                         *(chance.randrange(256) for _ in range(edits * EDIT_BYTES))])


def profiles():
    """A few calls at a time, with their GPU work and the innermost scopes around them."""
    for path in sorted(PROFILES.glob("*.json.gz")):
        profile = json.loads(gzip.decompress(path.read_bytes()))
        events = [each for each in profile["traceEvents"] if each["ph"] == "X"]
        calls = sorted((each for each in events if each["cat"] == "cuda_runtime"),
                       key=lambda each: each["ts"])
        for first in range(0, len(calls), max(len(calls) // 12, 1)):
            wanted = {each["args"]["correlation"] for each in calls[first:first + 8]}
            kept = [each for each in events if each.get("args", {}).get("correlation") in wanted]
            around = [each for each in events if each["cat"] != "cuda_runtime"
                      and 0 <= calls[first]["ts"] - each["ts"] <= each["dur"]]
            kept += sorted(around, key=lambda each: each["dur"])[:5]
            yield json.dumps({**profile, "traceEvents": [
                {**each, "name": each["name"][:80]} for each in kept]}, separators=",:").encode()


def baselines():
    yield (b"# comment\ncuwhy-baseline 1\r\n"
           b'host-wait file=src/a.cu function="operator new" count=2 # why\n'
           b"*-copy\tlibrary=torch api=cuda[A-Z]*\n* module=lib\\*.so.1 count=10")


SEEDS = dict(trace=edit_lists(160), nsys=edit_lists(12), pytorch=profiles(), baseline=baselines(),
             summary=edit_lists(10))

if __name__ == "__main__":
    target, folder = sys.argv[1:]
    for number, seed in enumerate(SEEDS[target]):
        Path(folder, f"seed-{number}").write_bytes(seed)
