"""The programs that test_frameworks.py traces, by name. A "mark" comment lets it find a line."""

import os
import sys
import tempfile

STEPS = 37


def pytorch():
    import torch
    values = torch.zeros(1024, device="cuda")
    with torch.cuda.nvtx.range("loop"):
        for _ in range(STEPS):
            with torch.cuda.nvtx.range("step"):
                values.add_(1)  # mark: pytorch
    return values[0].item()


def pytorch_waits():
    import time
    import torch
    values = torch.zeros(1024, device="cuda")
    for step in range(STEPS):
        values.add_(1)
        torch.cuda.synchronize()
        if step % 4 == 0:
            time.perf_counter()
    return values[0].item()


def cupy():
    import cupy
    values = cupy.zeros(1024, cupy.float32)
    for _ in range(STEPS):
        values += 1  # mark: cupy
    return values.get()[0]


def jax():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    import numpy
    bump = jax.jit(lambda values: values + 1)
    values = jax.device_put(numpy.zeros(1024, numpy.float32), jax.devices("gpu")[0])
    for _ in range(STEPS):
        values = bump(values)  # mark: jax
    return numpy.asarray(values)[0]  # mark: jax-result


def numba():
    import numpy
    if not hasattr(numpy, "row_stack"):  # gone in NumPy 2.5, but numba-cuda 0.30 needs it
        numpy.row_stack = lambda arrays: numpy.vstack(arrays)
    from numba import cuda

    @cuda.jit
    def bump(values):
        values[cuda.grid(1)] += 1

    values = cuda.to_device(numpy.zeros(256 * 256, numpy.float32))
    for _ in range(STEPS):
        bump[256, 256](values)  # mark: numba
    return values.copy_to_host()[0]


def compiled():
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # workers take longer to start than to help
    import torch
    layer = torch.compile(lambda x, w: (x @ w).relu() + 1, mode="reduce-overhead")
    values, identity = torch.zeros(64, 64, device="cuda"), torch.eye(64, device="cuda")
    with torch.no_grad():
        for _ in range(3):  # the graph is captured in the second call
            layer(values, identity)
        for _ in range(STEPS):
            values.copy_(layer(values, identity))  # mark: compiled
    return values[0, 0].item()


def profiler_first():
    from torch.profiler import ProfilerActivity, profile
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        result = pytorch()
    assert any(event.device_type.name == "CUDA" for event in profiler.events()), "no GPU events"
    return result


def profiler_later():
    pytorch()
    profiler_first()
    return pytorch()


def nccl():
    os.environ.update(NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    os.environ.pop("NCCL_DEBUG", None)  # it would print on stdout
    import torch
    import torch.distributed as dist
    values, gathered = torch.zeros(1024, device="cuda"), torch.zeros(1024, device="cuda")
    with tempfile.TemporaryDirectory() as folder:
        dist.init_process_group("nccl", f"file://{folder}/store", rank=0, world_size=1,
                                device_id=torch.device("cuda:0"))
        for _ in range(STEPS):
            values.add_(1)  # mark: nccl
            # With one rank a sum in place is no work at all, but an average is a kernel.
            dist.all_reduce(values, dist.ReduceOp.AVG)  # mark: all-reduce
            dist.all_gather_into_tensor(gathered, values)  # mark: all-gather
        result = gathered[0].item()
        dist.destroy_process_group()
    return result


if __name__ == "__main__":
    print(f"result: {globals()[sys.argv[1]]():.0f}")
