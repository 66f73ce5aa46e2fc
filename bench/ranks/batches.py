"""The jobs' input, which is where a rank is late. bench/ranks.py looks for the marks."""

import random
import time
from typing import Iterator

FORMS = ("even", "sleep", "work", "moving", "skip")
LATE_RANK = 1
PAUSE_S = 0.04
# About as long as the pause.
DECODED_ITEMS = 700_000


def decode() -> int:
    return sum(item * item % 7 for item in range(DECODED_ITEMS))  # mark: work


def batches(form: str, count: int, rank: int, ranks: int) -> Iterator[int]:
    """In the form `skip`, one rank has a batch too few, so the others wait for it for good."""
    same_on_all_ranks = random.Random(0)
    for number in range(count - (form == "skip" and rank == LATE_RANK)):
        is_late = rank == (same_on_all_ranks.randrange(ranks) if form == "moving" else LATE_RANK)
        if is_late and form in ("sleep", "moving"):
            time.sleep(PAUSE_S)  # mark: sleep
        elif is_late and form == "work":
            decode()
        yield number
