"""Plays a CUDA program under `cuwhy try`: hands over a trace, and then acts as its script says.

The script is Python that runs with `plan` (the plan's lines, as fields), `actions`, `check`,
`swapped` (a race is reversed), `run` (the run's number, from 0) and `turn` (its number among those
with that plan). It may print or exit, and may change `span_ms`, `digest` (None for no download),
`applies`, `reports`, `lines` and `wall_ms` (the whole run's time, for scripted_clock.c). Each run's
plan and environment are added to runs.jsonl.
"""

import json
import os
import sys
from pathlib import Path


def main():
    script, *traces = sys.argv[1:]
    if "CUWHY_RUN_MANIFEST" in os.environ:
        with open(os.environ["CUWHY_RUN_MANIFEST"], "a") as manifest:
            manifest.writelines(trace + "\0" for trace in traces)
        return
    plan = [line.split("\t") for line in Path(os.environ["CUWHY_PLAN"]).read_text().splitlines()]
    with open("runs.jsonl", "a+") as log:
        log.seek(0)
        earlier = [json.loads(line)["plan"] for line in log]
        run = len(earlier)
        print(json.dumps({"plan": plan, "environment": dict(os.environ)}), file=log)
    changes = [fields for fields in plan if fields[0] not in ("argument", "check", "setting")]
    state = {"plan": plan, "actions": {fields[0] for fields in changes}, "run": run, "os": os,
             "check": any(fields[0] == "check" for fields in plan), "digest": 7, "applies": True,
             "span_ms": 60 if changes else 100, "reports": True, "lines": [],
             "turn": earlier.count(plan), "wall_ms": 25}
    state["swapped"] = state["actions"] == {"delay"}
    try:
        exec(script, state)
    finally:
        with open("clock", "a") as clock:
            clock.write("." * state["wall_ms"])
        lines = [f"span\t{int(state['span_ms'] * 1e6) + run % 3 * 1000}", *state["lines"]]
        lines += [f"applied\t{number + 1}\t4" for number in range(len(changes)) if state["applies"]]
        if state["check"] and state["digest"] is not None:
            lines.append(f"downloads\t4096\t2\t{state['digest']}")
        if state["reports"]:
            Path(os.environ["CUWHY_OUTCOMES"], str(os.getpid())).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
