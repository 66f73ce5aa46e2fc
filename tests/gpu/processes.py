"""The programs that test_processes.py traces, by name. A process that uses CUDA prints its pid."""

import multiprocessing
import os
import sys
import time

import torch

from frameworks import STEPS


def work(between_steps=lambda: time.sleep(0.01)):
    values = torch.zeros(1 << 24, device="cuda")
    for step in range(STEPS):
        values.add_(1)  # mark: step
        assert values[0].item() == step + 1
        between_steps()
    os.write(1, f"pid: {os.getpid()}\n".encode())


def run_children(method):
    children = [multiprocessing.get_context(method).Process(target=work) for _ in range(2)]
    for child in children:
        child.start()
    for child in children:
        child.join()
        assert child.exitcode == 0


def fork():
    run_children("fork")


def spawn():
    work()
    run_children("spawn")


def loader():
    torch.zeros(1, device="cuda")  # so that the workers are forked from a traced process
    batches = iter(torch.utils.data.DataLoader(range(STEPS), num_workers=2, pin_memory=True,
                                               multiprocessing_context="fork"))
    work(lambda: next(batches).cuda(non_blocking=True))


def rank():
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group("gloo")  # NCCL refuses two ranks on one GPU
    gradients = torch.zeros(1024, device="cuda")
    work(lambda: torch.distributed.all_reduce(gradients))
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
