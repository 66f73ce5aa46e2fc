"""Solves Kepler's equation for many orbits, in chunks that four streams upload, solve and fetch."""
# mypy: disable-error-code="import"

import argparse
import sys
import time
from typing import List

import cupy as cp
import cupyx
import numpy as np

STREAMS, CHUNKS, CHUNK_SIZE, PASSES, ECCENTRICITY = 4, 16, 1 << 22, 40, 0.6

solve = cp.ElementwiseKernel(
    "float32 mean, float32 eccentricity", "float32 anomaly",
    """float guess = mean;
       for (int round = 0; round < 40; round++)
           guess = mean + eccentricity * sinf(guess);
       anomaly = guess;""", "solve_kepler")


class Lane:
    def __init__(self) -> None:
        self.stream = cp.cuda.Stream(non_blocking=True)
        self.means = cp.empty(CHUNK_SIZE, cp.float32)
        self.anomalies = cp.empty(CHUNK_SIZE, cp.float32)


def process(lanes: List[Lane], means: np.ndarray, anomalies: np.ndarray) -> None:
    for chunk in range(CHUNKS):
        lane = lanes[chunk % STREAMS]
        with lane.stream:
            lane.means.set(means[chunk], stream=lane.stream)
            solve(lane.means, np.float32(ECCENTRICITY), lane.anomalies)
            lane.anomalies.get(out=anomalies[chunk], blocking=False)  # cause: pageable-copy
    for lane in lanes:
        lane.stream.synchronize()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pin", action="store_true", help="download into pinned arrays")
    options = parser.parse_args()

    means = cupyx.empty_pinned((CHUNKS, CHUNK_SIZE), np.float32)
    means[:] = np.linspace(0, 2 * np.pi, CHUNK_SIZE, dtype=np.float32)
    anomalies = (cupyx.empty_pinned if options.pin else np.empty)(means.shape, np.float32)
    anomalies.fill(0)
    lanes = [Lane() for _ in range(STREAMS)]
    process(lanes, means, anomalies)  # compiles the kernel

    started = time.perf_counter()
    for _ in range(PASSES):
        process(lanes, means, anomalies)
    elapsed = time.perf_counter() - started

    sample = anomalies[:, ::1000]
    if not np.allclose(sample - ECCENTRICITY * np.sin(sample), means[:, ::1000], atol=1e-4):
        sys.exit("wrong result")
    print(f"time_ms: {elapsed * 1e3:.3f}")


if __name__ == "__main__":
    main()
