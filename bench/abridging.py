#!/usr/bin/env python3
"""Compares the reports of abridged traces with those of the whole ones, on each test fixture.

All of a fixture's work is repeated, at a pace that varies by 5%. It needs no GPU. CUWHY_BUILD names
the build tree if it is not ./build.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Dict, List

from repetition import FIXTURES, ROOT, repeat_work

TOLERANCE = 0.02
# About two thirds of each trace are then left out.
ROWS_PER_CALL = 0.8
ALL_ROWS = 200_000_000


def warnings(trace: Path, rows: int) -> Dict[str, Any]:
    """The errors too. A Python program's start-up is repeated with the rest, and so is judged."""
    cuwhy = Path(os.environ.get("CUWHY_BUILD", ROOT / "build")) / "bin" / "cuwhy"
    report = json.loads(subprocess.check_output(
        [cuwhy, "report", "--whole", "--format", "json", "--max-rows", str(rows), trace]))
    return {each["id"]: each for each in report["findings"] if each["severity"] != "note"}


def differences(whole: Dict[str, Any], abridged: Dict[str, Any]) -> List[str]:
    found = [f"{key} is lost" for key in whole if key not in abridged]
    found += [f"{key} is new" for key in abridged if key not in whole]
    for key in sorted(whole.keys() & abridged.keys()):
        expected, gain = (max(each[key]["gain_ns"] or 0, each[key]["joint_gain_ns"] or 0)
                          for each in (whole, abridged))
        if abs(gain - expected) > expected * TOLERANCE:
            found.append(f"{key} gains {gain / max(expected, 1):.3f} times as much")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="*", help="of the fixtures' names")
    parser.add_argument("--calls", type=int, default=100_000, help="in each trace")
    arguments = parser.parse_args()
    compared = agreeing = 0
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "repeated.db"
        for fixture in sorted(FIXTURES.glob(f"{arguments.pattern}.db")):
            if not repeat_work(fixture, trace, arguments.calls):
                continue
            found = differences(warnings(trace, ALL_ROWS),
                                warnings(trace, int(arguments.calls * ROWS_PER_CALL)))
            compared += 1
            agreeing += not found
            if found:
                print(f"{fixture.stem}: {'; '.join(found)}", flush=True)
    print(f"{agreeing} of {compared} have the same warnings and errors, with gains within "
          f"{TOLERANCE:.0%}")


if __name__ == "__main__":
    main()
