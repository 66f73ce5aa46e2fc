"""A rank's options, set-up and clock, and its side of the turns that bench/ranks.py deals out.

  torchrun --standalone --local-addr 127.0.0.1 --nproc-per-node 2 ddp.py sleep

All ranks share the first GPU. With JOB_DEVICE=cpu they use no GPU, and gloo.
"""
# mypy: disable-error-code="import"

import argparse
import fcntl
import importlib
import os
import signal
import sys
import time
from pathlib import Path
from typing import Callable

import torch
import torch.distributed as dist
from torch import nn

from batches import FORMS, LATE_RANK, batches

DEVICE = torch.device(os.environ.get("JOB_DEVICE", "cuda:0"))
RANK, RANKS = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
BATCH, WIDTH = 256, 256
WARM_UP_STEPS, PROFILED_STEPS = 3, 8


def block() -> nn.Module:
    return nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, WIDTH)).to(DEVICE)


class Rank:
    def __init__(self) -> None:
        parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
        parser.add_argument("forms", nargs="+", choices=FORMS, help="to run one after the other")
        parser.add_argument("--backend", choices=["nccl", "gloo"], default="nccl")
        parser.add_argument("--steps", type=int, default=40, help="of each form")
        parser.add_argument("--profiles", type=Path, metavar="FOLDER",
                            help="afterwards, save a profile of the first two forms there")
        parser.add_argument("--limit", type=int, default=60, metavar="S", help="die after that")
        parser.add_argument("--gates", type=Path, help="take turns, for bench/ranks.py")
        self.options = parser.parse_args()
        if self.options.steps <= WARM_UP_STEPS:
            parser.error(f"--steps must be more than {WARM_UP_STEPS}")
        signal.alarm(self.options.limit)
        # The first optimizer would import it, taking seconds of the job's turn.
        importlib.import_module("torch._dynamo")
        self.await_turn("set-up")
        self.join_others()

    def await_turn(self, gate: str) -> None:
        """The runner holds a lock on the gate until it is this job's turn."""
        if self.options.gates:
            (self.options.gates / f"{gate}.{RANK}").touch()
            with (self.options.gates / gate).open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH)

    def join_others(self) -> None:
        # NCCL refuses two ranks on one GPU, unless they seem to be on different hosts.
        os.environ.update(NCCL_HOSTID=f"rank{RANK}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1",
                          GLOO_SOCKET_IFNAME="lo")
        # Libraries start at their first use, which is best done while other jobs set up too.
        torch.manual_seed(0)
        block()(torch.randn(BATCH, WIDTH, device=DEVICE)).square().mean().backward()
        if self.options.backend == "nccl" and DEVICE.type == "cuda":
            dist.init_process_group("nccl", device_id=DEVICE)
        else:
            dist.init_process_group("gloo")
        dist.all_reduce(torch.zeros(1, device=DEVICE))

    def save_profile(self, form: str, step: Callable[[], float]) -> None:
        folder = self.options.profiles / form
        folder.mkdir(parents=True, exist_ok=True)
        # The form `work` would fill a profile that has stacks with calls of its generator.
        with torch.profiler.profile(
                schedule=torch.profiler.schedule(wait=0, warmup=1, active=PROFILED_STEPS, repeat=1),
                with_stack=form != "work") as profile:
            for _ in batches(form, 1 + PROFILED_STEPS, RANK, RANKS):
                step()
                profile.step()
        profile.export_chrome_trace(str(folder / f"rank-{RANK}.json.gz"))

    def train(self, step: Callable[[], float]) -> None:
        """A step ends with a wait for the GPU."""
        torch.get_device_module(DEVICE).synchronize()
        self.await_turn("train")
        for form in self.options.forms:
            ends = []
            for _ in batches(form, self.options.steps, RANK, RANKS):
                step()
                ends.append(time.perf_counter())
            if RANK == 0:
                step_s = (ends[-1] - ends[WARM_UP_STEPS - 1]) / (len(ends) - WARM_UP_STEPS)
                print(f"step_ms: {form} {step_s * 1e3:.4f}", flush=True)
        for form in self.options.forms[:2] if self.options.profiles else []:
            self.save_profile(form, step)
        self.await_turn("end")
        if "skip" in self.options.forms and RANK == LATE_RANK:
            signal.pause()  # were it to leave, the others would fail and not hang
        dist.destroy_process_group()
