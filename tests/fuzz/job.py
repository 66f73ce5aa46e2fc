"""job.py FOLDER: writes the traces of a small job, whose courses have rows of every kind."""

import sys
from pathlib import Path

sys.path[1:1] = [str(Path(__file__).resolve().parent.parent / name) for name in ("", "analyzer")]

from distributed import EPOCH, length, simulate  # noqa: E402
from reporting import alter  # noqa: E402
from synthetic import ns  # noqa: E402


def program(rank):
    batch, on_gpu = rank.buffer("pageable"), rank.buffer()
    for _ in range(7):
        if rank.number == 1:
            rank.sleep(20)
        rank.launch(rank.compute, 6)
        rank.copy(on_gpu, batch, rank.side)
        yield rank.all_reduce(rank.side, 3)
        if rank.number < 2:
            yield (rank.receive if rank.number else rank.send)(rank.side, 1, 1 - rank.number)
        rank.sync()
        yield rank.mpi_all_reduce(2)


if __name__ == "__main__":
    ranks = simulate(program, 3)
    for rank in ranks:
        alter(rank.save(Path(sys.argv[1], f"rank-{rank.number}.db")),
              f"INSERT INTO meta VALUES ('rank', {rank.number}), ('host', 'node{rank.number}'), "
              f"('origin_ns', {EPOCH}), ('end_ns', {ns(length(ranks) + 1)})")
