"""Collectives in profiles. The payloads are as Nsight Systems 2026.1 exports NCCL 2.28's."""

import contextlib
import json
import sqlite3
import struct

import harness
from import_support import PROFILES, ImportCase, call, cuwhy, event, select

KERNEL = "ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)"
ROWS = ("SELECT function, sequence, peer, bytes, (SELECT start_ns / 1000 FROM calls c "
        "WHERE c.id = call) FROM collectives ORDER BY id")
GROUPS = "SELECT hash, size, rank FROM communicators ORDER BY id"


def meta(trace, key):
    return dict(select(trace, "SELECT * FROM meta")).get(key)


def launch(start, name=KERNEL, thread=5):
    return [{**call("cuLaunchKernelEx", start, start), "tid": thread},
            event("kernel", name, start + 3, 1, correlation=start, device=0, stream=20)]


def request(name, start, ranks=(0, 1), group="0", elements=(8, 8), duration=8, **args):
    spacing = {"Global rank start": ranks[0], "Global rank stride": ranks[1] - ranks[0]}
    return event("cpu_op", "record_param_comms", start, duration, **{
        "Collective name": name, "dtype": "BFloat16", "Process Group Name": group,
        "In msg nelems": elements[0], "Out msg nelems": elements[1], "Group size": len(ranks),
        "Process Group Ranks": str(list(ranks)), **spacing, **args})


class PyTorch(ImportCase):
    def trace_of(self, events, rank=0, **top):
        profile = {"traceEvents": [call("cudaFree", 0, 9999), *events],
                   "distributedInfo": {"rank": rank}, **top}
        return self.imported(self.file(json.dumps(profile).encode()))

    def test_each_has_nccls_name_and_size_and_its_launch(self):
        trace = self.trace_of([
            request("allreduce", 10, Seq=7), *launch(11, "copy"), *launch(13),
            request("wait", 20, Seq=7),
            request("_allgather_base", 30, elements=(8, 16), Seq=8), *launch(32),
            request("_reduce_scatter_base", 40, elements=(16, 8), Seq=9), *launch(42),
            request("all_to_allv", 50, Seq=10), *launch(52, thread=6),
            request("barrier", 60, Seq=11), request("allreduce", 61, duration=5), *launch(62)])
        self.assertEqual(select(trace, ROWS), [
            ("AllReduce", 6, None, 16, 13), ("AllGather", 7, None, 16, 32),
            ("ReduceScatter", 8, None, 16, 42), ("AlltoAll", 9, None, None, 52),
            ("AllReduce", 10, None, None, 62)])
        self.assertNotIn("collectives", self.limits(trace))

    def test_a_request_without_a_kernel_takes_no_later_launch(self):
        trace = self.trace_of([request("broadcast", 10), *launch(25), request("reduce", 30),
                               *launch(32)])
        self.assertEqual(select(trace, ROWS),
                         [("Broadcast", None, None, 16, None), ("Reduce", None, None, 16, 32)])

    def test_numbers_that_repeat_are_not_used(self):
        trace = self.trace_of([request("allreduce", 10 * i + 10, Seq=number)
                               for i, number in enumerate([4, 5, 5])])
        self.assertEqual(select(trace, "SELECT sequence FROM collectives"), [(None,)] * 3)

    def test_coalesced_sends_share_a_launch_and_name_their_peers_in_the_group(self):
        ranks = 1, 3, 5
        trace = self.trace_of([
            request("send", 10, ranks, Seq=3, **{"Dst Rank": 5}),
            request("recv", 20, ranks, Seq=3, **{"Src Rank": 1}), *launch(35),
            request("send", 40, ranks, Rank=0), *launch(42)], rank=3)
        self.assertEqual(select(trace, ROWS), [("Send", None, 2, 16, 35), ("Recv", None, 0, 16, 35),
                                               ("Send", None, 0, 16, 42)])
        self.assertEqual(select(trace, "SELECT size, rank FROM communicators"), [(3, 1)])

    def test_members_agree_on_a_groups_hash_and_others_do_not(self):
        def groups(rank):
            pair = (rank % 2, rank % 2 + 2)
            return select(self.trace_of([
                request("allreduce", 10, range(4)), request("allreduce", 20, pair, "split"),
                request("allreduce", 30, range(4), "1")], rank), GROUPS)
        seen = [groups(rank) for rank in range(3)]
        self.assertEqual([each[1:] for each in seen[2]], [(4, 2), (2, 1), (4, 2)])
        hashes = [[each[0] for each in rank] for rank in seen]
        self.assertEqual(hashes[0], hashes[2])
        self.assertEqual([a == b for a, b in zip(hashes[0], hashes[1])], [True, False, True])
        self.assertEqual(len(set(hashes[0])), 3)

    def test_in_an_uneven_group_a_root_is_not_taken_for_the_own_rank(self):
        uneven = {"Global rank start": None, "Global rank stride": None}
        trace = self.trace_of([request("allreduce", 10, (0, 1, 5), Rank=2, **uneven),
                               request("broadcast", 20, (0, 1, 5), Rank=0, **uneven)], rank=5)
        self.assertEqual(select(trace, "SELECT size, rank FROM communicators"), [(3, 2)])

    def test_times_are_those_of_the_wall_clock(self):
        base = 1790857026000000000
        trace = self.trace_of([request("allreduce", -20), *launch(12)], baseTimeNanoseconds=base)
        (time,), = select(trace, "SELECT time_ns FROM collectives")
        self.assertEqual(meta(trace, "origin_ns") + time, base - 20000)

    def test_the_report_says_what_cannot_be_matched(self):
        self.assertIn("its collectives cannot be matched", self.limits(self.trace_of(launch(10))))
        self.assertNotIn("collectives", self.limits(self.trace_of(launch(10, "gemm"))))
        graph = [call("cudaGraphLaunch", 30, 30), launch(30)[1]]
        self.assertIn("collectives in CUDA graphs",
                      self.limits(self.trace_of([request("allreduce", 10), *launch(12), *graph])))

    def test_a_late_rank_in_profiles_whose_waits_name_no_stream(self):
        """Of bench/ranks/ddp.py on an H100, where rank 1 sleeps for 40 ms in each step."""
        report = json.loads(cuwhy("report", "--format", "json", PROFILES / "late-rank").stdout)
        first = report["findings"][0]
        self.assertEqual((first["rule"], first["ranks"]), ("straggler", [1]))
        self.assertAlmostEqual(first["gain_per_step_ns"] / 1e6, 40, delta=4)


WORLD, PART = 0xb077b5c1e7c0a8b6, 77
SIGNED_WORLD = WORLD - (1 << 64)
ID, PARENT, BYTES = "NCCL communicator ID", "Parent NCCL communicator ID", "Message size [bytes]"


def member(name, start, communicator, size, rank):
    return name, start, {ID: communicator, "No. of ranks": size, "Rank": rank}


def collective(name, start, communicator=WORLD, **fields):
    return name, start, {ID: communicator, BYTES: 4096, **fields}


def send(start, peer, name="Send"):
    return collective(name, start, **{"Peer rank": peer})


class Nsys(ImportCase):
    def trace_of(self, ranges, launches=(), form="json", script=""):
        """Ranges last 8 µs, and the times are in µs."""
        path = self.export("lazy-load", f"""
            CREATE TABLE NVTX_EVENTS (start, end, eventType, globalTid, text, jsonText, binaryData);
            CREATE TABLE NVTX_PAYLOAD_SCHEMA_ENTRIES (domainId, schemaId, name, offset);
            INSERT INTO StringIds VALUES (9000, 'cuLaunchKernelEx'), (9001, '{KERNEL}');
            CREATE TEMP TABLE own AS SELECT globalTid FROM CUPTI_ACTIVITY_KIND_RUNTIME LIMIT 1;
            DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL;
            DELETE FROM CUPTI_ACTIVITY_KIND_MEMCPY;
            CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, correlationId, globalPid,
                demangledName DEFAULT 9001, deviceId DEFAULT 0, streamId DEFAULT 20);
            DROP TABLE CUPTI_ACTIVITY_KIND_RUNTIME;
            CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS SELECT 0 AS start, 1 AS end,
                9999 AS correlationId, globalTid, 9000 AS nameId FROM own; {script}""")
        with contextlib.closing(sqlite3.connect(path)) as db, db:
            (thread,), = db.execute("SELECT min(globalTid) FROM CUPTI_ACTIVITY_KIND_RUNTIME")
            for schema, (name, start, fields) in enumerate(reversed(ranges), 1 << 24):
                values = struct.pack(f"<{len(fields)}Q", *fields.values())
                blob = struct.pack("<4Q", 1, schema, len(values), 32) + values
                db.execute("INSERT INTO NVTX_EVENTS VALUES (?, ?, 59, ?, ?, ?, ?)", (
                    start * 1000, start * 1000 + 8000, thread, f"nccl{name}",
                    json.dumps(fields, separators=",:") if form == "json" else None,
                    blob if form == "bytes" else None))
                db.executemany("INSERT INTO NVTX_PAYLOAD_SCHEMA_ENTRIES VALUES (1, ?, ?, ?)",
                               [(schema, key, 8 * i or None) for i, key in enumerate(fields)])
            for start in launches:
                row = start * 1000, start * 1000 + 500, start, thread
                db.execute("INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (?, ?, ?, ?, 9000)", row)
                db.execute("INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL (start, end, correlationId, "
                           "globalPid) VALUES (?, ?, ?, ?)", row)
        for old in self.scratch.glob("*.db"):
            old.unlink()
        self.assertEqual(cuwhy("import", path, "-o", self.scratch / "t.db").returncode, 0)
        path.unlink()
        return min(self.scratch.glob("*.db"))

    def test_they_are_counted_from_the_making_of_their_communicator(self):
        ranges = [member("CommInitRankConfig", 10, WORLD, 4, 3), collective("AllReduce", 20),
                  ("GroupStart", 30, {}), send(40, 2), send(50, 0), send(60, 2, "Recv"),
                  ("GroupEnd", 70, {}), send(80, 2), collective("Broadcast", 90)]
        for form in "json", "bytes":
            with self.subTest(form):
                trace = self.trace_of(ranges, [22, 72, 82, 99], form)
                self.assertEqual(select(trace, GROUPS), [(SIGNED_WORLD, 4, 3)])
                self.assertEqual(select(trace, ROWS), [
                    ("AllReduce", 0, None, 4096, 22), ("Send", 0, 2, 4096, 72),
                    ("Send", 0, 0, 4096, 72), ("Recv", 0, 2, 4096, 72), ("Send", 1, 2, 4096, 82),
                    ("Broadcast", 1, None, 4096, None)])
                self.assertEqual(meta(trace, "rank"), 3)

    def test_a_profile_that_began_later_has_no_numbers(self):
        trace = self.trace_of([collective("AllReduce", 20), member("CommDestroy", 30, WORLD, 4, 3)],
                              [22])
        self.assertEqual(select(trace, ROWS), [("AllReduce", None, None, 4096, 22)])
        self.assertEqual(select(trace, GROUPS), [(SIGNED_WORLD, 4, 3)])

    def test_an_export_without_payloads_says_how_to_get_them(self):
        trace = self.trace_of([collective("AllReduce", 20)], [22], form=None)
        self.assertEqual(select(trace, ROWS), [])
        self.assertIn("--include-json=true", self.limits(trace))

    def test_a_split_describes_its_parent(self):
        split = "CommSplit", 10, {ID: PART, PARENT: WORLD, "No. of ranks": 4, "Rank": 3}
        self.assertEqual(select(self.trace_of([split]), GROUPS),
                         [(PART, None, None), (SIGNED_WORLD, 4, 3)])

    def test_a_group_of_several_communicators(self):
        ranges = [("GroupStart", 10, {}), collective("AllReduce", 20),
                  collective("AllGather", 30, PART), collective("Reduce", 40), ("GroupEnd", 50, {})]
        for launches, expected in ([51, 53], [51, 53, 51]), ([51, 53, 55], [None] * 3):
            rows = select(self.trace_of(ranges, launches), ROWS)
            self.assertEqual([row[-1] for row in rows], expected)

    def test_a_process_with_several_ranks_claims_none(self):
        trace = self.trace_of([member("CommInitRank", 10, WORLD, 4, 0),
                               member("CommInitRank", 20, WORLD, 4, 1),
                               collective("AllReduce", 30)], [32])
        self.assertEqual(select(trace, GROUPS), [(SIGNED_WORLD, 4, None)])
        self.assertEqual(select(trace, ROWS), [("AllReduce", None, None, 4096, None)])

    def test_the_rank_is_that_in_the_job(self):
        environment = """INSERT INTO META_DATA_CAPTURE VALUES
            ('PROCESS_0:ENVIRONMENT_VARIABLE', 'RANK="6"'),
            ('PROCESS_0:ENVIRONMENT_VARIABLE', 'SLURM_PROCID="1"');"""
        second_process = """INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME
            SELECT 0, 1, 1, globalTid + (1 << 24), 9000 FROM own;"""
        mpi = "CREATE TABLE MPI_RANKS AS SELECT globalTid, 9 AS rank FROM own;"
        part_first = [member("CommInitRank", 10, PART, 2, 1),
                      member("CommInitRank", 20, WORLD, 4, 3)]
        for ranges, script, rank in (([], environment, 6), ([], environment + second_process, None),
                                     ([], environment + mpi, 9), (part_first, "", None)):
            self.assertEqual(meta(self.trace_of(ranges, script=script), "rank"), rank)


if __name__ == "__main__":
    harness.main()
