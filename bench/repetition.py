"""Makes long traces out of recordings, by repeating a lap. The tests use it too."""

import random
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Iterable, Iterator

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "tests" / "fixtures"

CALL_REFERENCES = [("operation_log", "call"), ("overheads", "call"), ("graph_nodes", "call"),
                   ("collectives", "call"), ("events", "created_by"), ("streams", "created_by"),
                   ("streams", "destroyed_by"), ("allocations", "created_by"),
                   ("allocations", "freed_by")]
TIMES = [("overheads", "start_ns"), ("ranges", "start_ns"), ("samples", "time_ns"),
         ("observations", "start_ns"), ("collectives", "time_ns"), ("host_accesses", "time_ns"),
         ("host_accesses", "copy_start_ns")]


@contextmanager
def copy_of(recording: Path, path: Path) -> Iterator[sqlite3.Connection]:
    """Opens a copy, to which the tables that the recording's version lacked are added."""
    shutil.copyfile(recording, path)
    with closing(sqlite3.connect(path, isolation_level=None)) as database, \
            closing(sqlite3.connect(":memory:")) as model:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                               "PRAGMA page_size = 4096; VACUUM")
        model.executescript((ROOT / "include" / "cuwhy" / "schema.sql").read_text())
        for sql, in model.execute("SELECT sql FROM sqlite_master WHERE type = 'table'"):
            database.execute(sql.replace("TABLE", "TABLE IF NOT EXISTS", 1))
        yield database


def number(database: sqlite3.Connection, query: str) -> int:
    return int(database.execute(query).fetchone()[0] or 0)


def start_of(database: sqlite3.Connection, call: int) -> int:
    """Past the last call, it is when that returned."""
    return number(database, f"SELECT coalesce((SELECT start_ns FROM call_log WHERE id = {call}), "
                            "(SELECT max(start_ns + duration_ns) FROM call_log))")


@contextmanager
def room_before(database: sqlite3.Connection, call: int, calls: int, ns: int) -> Iterator[None]:
    """Moves this call and all that follows on, by so many ids and so much time."""
    time = start_of(database, call)
    database.executescript(f"""
        CREATE TEMP TABLE ending AS SELECT * FROM call_log WHERE id >= {call};
        DELETE FROM call_log WHERE id >= {call};
        UPDATE ending SET id = id + {calls}, start_ns = start_ns + {ns};
        UPDATE operation_log SET start_ns = start_ns + {ns} WHERE call >= {call};
        UPDATE meta SET value = value + {ns} WHERE key = 'end_ns';""")
    for table, column in CALL_REFERENCES:
        database.execute(
            f"UPDATE {table} SET {column} = {column} + {calls} WHERE {column} >= {call}")
    for table, column in TIMES:
        database.execute(f"UPDATE {table} SET {column} = {column} + {ns} WHERE {column} >= {time}")
    yield
    database.executescript("INSERT INTO call_log SELECT * FROM ending; DROP TABLE ending")


def jitter(laps: int, percent: float = 5) -> Iterator[float]:
    chance = random.Random(laps)
    return (1 + chance.uniform(-percent, percent) / 100 for _ in range(laps))


# Events, allocations and access sets that belong to one lap are numbered by `nth`, from 1.
TAKE_LAP = """
CREATE TEMP TABLE own_events AS SELECT row_number() OVER () AS nth, * FROM events
    WHERE created_by >= {first} AND created_by < {end};
CREATE TEMP TABLE own_allocations AS SELECT row_number() OVER () AS nth, * FROM allocations
    WHERE created_by >= {first} AND freed_by < {end};
CREATE TEMP TABLE own_sets AS SELECT row_number() OVER () AS nth, id FROM (
    SELECT DISTINCT access_set AS id FROM accesses
    WHERE allocation IN (SELECT id FROM own_allocations));
CREATE TEMP TABLE lap_accesses AS SELECT a.*, s.nth AS own_set, m.nth AS own_allocation
    FROM accesses a JOIN own_sets s ON s.id = access_set
    LEFT JOIN own_allocations m ON m.id = allocation ORDER BY s.nth, position;
CREATE TEMP TABLE lap_calls AS SELECT c.*, s.nth AS own_set, e.nth AS own_event FROM call_log c
    LEFT JOIN own_sets s ON s.id = access_set LEFT JOIN own_events e ON e.id = event
    WHERE c.id >= {first} AND c.id < {end} ORDER BY c.id;
CREATE TEMP TABLE lap_work AS SELECT * FROM operation_log WHERE call >= {first} AND call < {end};
CREATE TEMP TABLE lap_overheads AS SELECT * FROM overheads WHERE call >= {first} AND call < {end};
CREATE TEMP TABLE lap_collectives AS SELECT * FROM collectives
    WHERE call >= {first} AND call < {end};
CREATE TEMP TABLE lap_ranges AS SELECT * FROM ranges
    WHERE start_ns >= {began} AND start_ns + duration_ns <= {ended};
CREATE TEMP TABLE lap_samples AS SELECT * FROM samples
    WHERE time_ns >= {began} AND time_ns < {ended};
CREATE TEMP TABLE lap_observations AS SELECT * FROM observations
    WHERE start_ns >= {began} AND start_ns < {ended};
CREATE TEMP TABLE lap_host_accesses AS SELECT * FROM host_accesses
    WHERE time_ns >= {began} AND time_ns < {ended};
CREATE TEMP TABLE laps (n INTEGER PRIMARY KEY, shift, pace);
"""

REPEAT_LAP = """
INSERT INTO events SELECT {event} + nth, handle, flags, created_by + n * {calls}
    FROM laps CROSS JOIN own_events;
INSERT INTO allocations SELECT {allocation} + nth, memory, address, bytes,
    created_by + n * {calls}, freed_by + n * {calls} FROM laps CROSS JOIN own_allocations;
INSERT INTO accesses SELECT {set} + own_set, position, mode, memory,
    coalesce({allocation} + own_allocation, allocation), address, bytes, rows, pitch, parameter,
    parameter_offset FROM laps CROSS JOIN lap_accesses;
INSERT INTO call_log SELECT id + n * {calls}, thread, api, {start}, {duration}, tracer_ns, result,
    flags, context, stream, stack, function, coalesce({set} + own_set, access_set),
    coalesce({event} + own_event, event), value FROM laps CROSS JOIN lap_calls;
INSERT INTO operation_log SELECT NULL, call + n * {calls}, kind, stream, {start}, {duration},
    channel, shape, bytes, source_memory, destination_memory, graph_node
    FROM laps CROSS JOIN lap_work;
INSERT INTO overheads SELECT NULL, kind, call + n * {calls}, {start}, {duration}
    FROM laps CROSS JOIN lap_overheads;
INSERT INTO collectives SELECT NULL, communicator, function,
    sequence + n * (SELECT count(*) FROM lap_collectives), peer, bytes, {time}, stack,
    call + n * {calls} FROM laps CROSS JOIN lap_collectives;
INSERT INTO ranges SELECT NULL, name, thread, {start}, {duration} FROM laps CROSS JOIN lap_ranges;
INSERT INTO samples SELECT NULL, thread, {time}, stack, blocked FROM laps CROSS JOIN lap_samples;
INSERT INTO observations SELECT NULL, kind, {start}, {duration}, subject, amount
    FROM laps CROSS JOIN lap_observations;
INSERT INTO host_accesses SELECT NULL, kind, {time}, address, copy_thread, {copy_start}, tid,
    is_first, stack FROM laps CROSS JOIN lap_host_accesses;
"""


def repeat_lap(database: sqlite3.Connection, first: int, end: int, paces: Iterable[float]) -> None:
    """Follows the calls from `first` up to `end` with a copy for each pace, in which all their
    times are multiplied by it. Their work must be over before the same work of the next lap."""
    began, ended = start_of(database, first), start_of(database, end)
    database.executescript(TAKE_LAP.format(first=first, end=end, began=began, ended=ended))
    now, count = ended, 0
    database.execute("BEGIN")
    for count, pace in enumerate(paces, 1):
        database.execute("INSERT INTO laps VALUES (?, ?, ?)", (count, now, pace))
        now += int((ended - began) * pace)
    database.execute("COMMIT")

    def moved(column: str) -> str:
        return f"shift + CAST(({column} - {began}) * pace AS INTEGER)"

    def last_id(table: str, column: str, own: str) -> str:
        last = number(database, f"SELECT max({column}) FROM {table}")
        return f"{last} + (n - 1) * {number(database, f'SELECT count(*) FROM {own}')}"

    with room_before(database, end, count * (end - first), now - ended):
        database.executescript(REPEAT_LAP.format(
            calls=end - first, start=moved("start_ns"), time=moved("time_ns"),
            copy_start=moved("copy_start_ns"), duration="CAST(duration_ns * pace AS INTEGER)",
            event=last_id("events", "id", "own_events"),
            allocation=last_id("allocations", "id", "own_allocations"),
            set=last_id("accesses", "access_set", "own_sets")))


def repeat_work(recording: Path, path: Path, calls: int) -> bool:
    """Repeats all from the recording's first work to its last wait, up to about so many calls.
    Returns whether it has any work."""
    with copy_of(recording, path) as database:
        first = number(database, "SELECT min(call) FROM operation_log")
        end = 1 + number(database, "SELECT max(id) FROM calls WHERE kind LIKE '%-sync' OR id IN "
                                   "(SELECT call FROM operation_log)")
        if first:
            repeat_lap(database, first, end, jitter(calls // (end - first)))
        return bool(first)


# One step of a recorded PyTorch loop. It makes an event, waits for it, and uploads the next batch.
STEP_FIRST, STEP_END = 637, 710
ADDED_CALLS, ADDED_NS = 5, 700_000
TRAINING_STEP_CALLS = STEP_END - STEP_FIRST + ADDED_CALLS

# It is given a buffer of its own, an all-reduce of that, a download of the loss, NVTX ranges, and
# the samples and observations of a newer trace. The calls take their stacks from recorded ones.
ADD_TO_STEP = """
INSERT INTO functions (id, name) VALUES (1000, 'ncclDevKernel_AllReduce_Sum_f32_RING_LL');
INSERT INTO shapes VALUES (1000, 1000, 2, 1, 1, 512, 1, 1, 96, 0, 0);
INSERT INTO allocations VALUES (1000, 5, 1 << 40, 1 << 21, {end}, {end} + 4);
INSERT INTO accesses (access_set, position, mode, memory, allocation, address, parameter)
    VALUES (1000, 0, 'argument', 5, 1000, 1 << 40, 0);
CREATE TEMP TABLE added (nth, like, start, duration, function, access_set);
INSERT INTO added VALUES (0, 171, 10000, 120000, NULL, NULL), (1, 709, 150000, 15000, 1000, 1000),
    (2, 785 + {added}, 190000, 20000, NULL, 350), (3, 786 + {added}, 215000, 260000, NULL, NULL),
    (4, (SELECT min(id) FROM calls WHERE api = 'cudaFree'), 490000, 150000, NULL, NULL);
INSERT INTO call_log SELECT {end} + nth, thread, api, {ended} + start, duration, 2000, 0, flags,
    context, stream, stack, added.function, added.access_set, NULL, NULL
    FROM added JOIN (SELECT * FROM call_log UNION ALL SELECT * FROM ending) ON id = like;
INSERT INTO operation_log (call, kind, stream, start_ns, duration_ns, shape)
    VALUES ({end} + 1, 0, 1, {ended} + 168000, 295000, 1000);
INSERT INTO operation_log (call, kind, stream, start_ns, duration_ns, bytes, source_memory,
    destination_memory) VALUES ({end} + 2, 2, 1, {ended} + 465000, 2000, 4, 5, 2);
INSERT INTO communicators VALUES (1, 77, 2, 0);
INSERT INTO collectives SELECT NULL, 1, 'AllReduce', 0, NULL, 1 << 21, start_ns - 5000, stack, id
    FROM call_log WHERE id = {end} + 1;
INSERT INTO ranges (name, thread, start_ns, duration_ns)
    VALUES ('forward', 1, {began}, 2000000), ('reduce', 1, {ended}, 480000);
INSERT INTO samples SELECT NULL, thread, start_ns - 3000, stack, 0 FROM call_log
    WHERE id >= {first} AND id < {end} AND id % 10 = 0;
INSERT INTO observations SELECT NULL, 'thread-ran', {began}, {ended} - {began}, tid, 3000000
    FROM threads;
"""


def make_training_trace(path: Path, paces: Iterable[float]) -> None:
    """Step number n of the added ones begins at the call STEP_FIRST + n * TRAINING_STEP_CALLS."""
    with copy_of(FIXTURES / "ordering-prefetch-fixed.db", path) as database:
        script = ADD_TO_STEP.format(
            first=STEP_FIRST, end=STEP_END, added=ADDED_CALLS,
            began=start_of(database, STEP_FIRST), ended=start_of(database, STEP_END))
        with room_before(database, STEP_END, ADDED_CALLS, ADDED_NS):
            database.executescript(script)
        repeat_lap(database, STEP_FIRST, STEP_END + ADDED_CALLS, paces)
