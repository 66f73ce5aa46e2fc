"""Programs that start and end side by side, and are timed one at a time.

Start-up and a profiler's report take far longer than the part that is timed. So a program takes a
gate's path as its last argument, and around each timed part it prints `waiting` and sleeps until
it can remove that file.
"""

import os
import subprocess
import time
from pathlib import Path

from example_runs import TIME_LIMIT_S, Command, Failure, Settings

POLL_S = 0.02
LONGEST_WAIT_S = 600


def await_turn(gate: Path) -> None:
    """The timed program's side."""
    print("waiting", flush=True)
    deadline = time.monotonic() + LONGEST_WAIT_S
    while not gate.exists() and time.monotonic() < deadline:
        time.sleep(POLL_S)
    gate.unlink()


class Contestant:
    """The benchmark's side."""

    def __init__(self, command: Command, settings: Settings, folder: Path) -> None:
        self.gate, self.log = folder / "gate", folder / "output"
        self.turns = 0
        with self.log.open("w") as log:
            try:
                self.process = subprocess.Popen(
                    [*command, self.gate], env={**os.environ, **(settings or {})},
                    stdin=subprocess.DEVNULL, stdout=log, stderr=subprocess.STDOUT)
            except OSError as error:
                raise Failure(str(error)) from error

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def failure(self, what: str) -> Failure:
        self.stop()
        return Failure(f"{what}: {self.output().strip()[-400:]}")

    def await_rest(self) -> None:
        deadline = time.monotonic() + TIME_LIMIT_S
        while self.output().count("waiting\n") <= self.turns:
            if self.process.poll() is not None:
                raise self.failure(f"ended early with status {self.process.returncode}")
            if time.monotonic() > deadline:
                raise self.failure("timed out")
            time.sleep(POLL_S)

    def release(self) -> None:
        self.turns += 1
        self.gate.touch()

    def take_turn(self) -> None:
        self.release()
        self.await_rest()

    def await_end(self) -> None:
        try:
            if self.process.wait(TIME_LIMIT_S):
                raise self.failure(f"ended with status {self.process.returncode}")
        except subprocess.TimeoutExpired as error:
            raise self.failure("did not end") from error

    def stop(self) -> None:
        """nsys passes SIGTERM on to its command, which SIGKILL would leave running."""
        self.process.terminate()
        try:
            self.process.wait(5)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
