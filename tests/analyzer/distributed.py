"""Synthetic jobs of several ranks. A rank's program is a generator that yields each collective.
Its simulation pauses there until all the collective's ranks have issued it, though its own clock
does not. So the real gain of a fix can be had by simulating the fixed job."""

from collections import Counter, defaultdict
from types import SimpleNamespace

from applications import AdviceCase, Script, native
from reporting import alter
from synthetic import ns

WORLD = 0x1234
CAPTURED = 1
EPOCH = 1_700_000_000 * 10**9
SLEEP = native("/lib/libc.so.6", "clock_nanosleep")
MPI_ALLREDUCE = native("/usr/lib/libmpi.so.40", "PMPI_Allreduce")


class Rank(Script):
    def __init__(self, number, size):
        super().__init__()
        self.number, self.size, self.counts = number, size, Counter()
        self.compute, self.side = self.stream("non-blocking"), self.stream("non-blocking")
        self.groups, self.buffers_messages = {}, False
        self.graphs = None  # set it to {} to run each kind of collective in a CUDA graph

    def own_frame(self, caller):
        while caller.f_code.co_filename == __file__:
            caller = caller.f_back
        return super().own_frame(caller)

    def _ask(self, function, stream, time, members, series, peer=None, size=4096, group=WORLD):
        if group not in self.groups:
            everyone = range(self.size) if group == WORLD else members
            self.groups[group] = self.row("communicators", hash=group, size=len(everyone),
                                          rank=everyone.index(self.number))
        series, kind = (group, series), (group, function, peer, size)
        request = dict(communicator=self.groups[group], function=function, peer=peer, bytes=size,
                       sequence=self.counts[series], time_ns=self.now)
        if self.graphs is not None and kind not in self.graphs:
            self.capture(stream)
            call = self._call("cudaLaunchKernel", "launch", stream, flags=CAPTURED)
            self.end_capture(stream)
            self.row("collectives", **request, call=call, stack=call["stack"])
            self.graphs[kind] = self.row("graph_nodes", call=call)
        self.launch(stream, 0, name=f"ncclDevKernel_{function}")
        call, kernel = self.tables["call_log"][-1], self.tables["operation_log"][-1]
        if self.graphs is None:
            self.row("collectives", **request, call=call, stack=call["stack"])
        else:
            call.update(api=self._intern("apis", name="cudaGraphLaunch", kind="graph-launch"),
                        function=None)
            kernel["graph_node"] = self.graphs[kind]
        self.counts[series] += 1

        def finish(last_arrival, sent):
            stream.done = stream.ends[-1] = last_arrival + ns(time)
            if self.buffers_messages:
                stream.done = max(kernel["start_ns"], sent + ns(time) * (function == "Recv")) + 1000
            kernel["duration_ns"] = stream.done - kernel["start_ns"]
        return SimpleNamespace(key=(series, self.counts[series]), members=len(members),
                               sends=function == "Send", arrival=kernel["start_ns"],
                               finish=finish, kernel=kernel)

    def all_reduce(self, stream, time, members=None, **details):
        return self._ask("AllReduce", stream, time, members or range(self.size), None, **details)

    def send(self, stream, time, to):
        return self._ask("Send", stream, time, (self.number, to), (self.number, to), to)

    def receive(self, stream, time, source):
        return self._ask("Recv", stream, time, (source, self.number), (source, self.number), source)

    def mpi_all_reduce(self, time):
        """Blocks the host, and shows only in the samples."""
        self.counts["mpi"] += 1
        with self.through(MPI_ALLREDUCE):
            stack = self._stack(sampled=True)

        def finish(last_arrival, _):
            for at in range(self.now + ns(0.5), last_arrival + ns(time), ns(1)):
                self.row("samples", thread=self.thread, time_ns=at, blocked=False, stack=stack)
            self.now = last_arrival + ns(time)
        return SimpleNamespace(key=("mpi", self.counts["mpi"]), members=self.size,
                               sends=False, arrival=self.now, finish=finish)

    def sleep(self, time):
        self.pause(time, SLEEP, blocked=True)

    def follow(self, stream, other):
        self.wait_event(stream, self.record(other))


def simulate(program, size, **options):
    """Returns the ranks. One that is left in a collective has a kernel that never ended."""
    ranks = [Rank(number, size) for number in range(size)]
    ready = [program(rank, **options) for rank in ranks]
    gathered = defaultdict(list)
    while ready:
        runner = ready.pop()
        asked = next(runner, None)
        if asked:
            gathered[asked.key].append((runner, asked))
        if asked and len(gathered[asked.key]) == asked.members:
            present = gathered.pop(asked.key)
            for waiter, each in present:
                each.finish(max(other.arrival for _, other in present),
                            max(other.arrival * other.sends for _, other in present))
                ready.append(waiter)
    for present in gathered.values():
        for _, asked in present:
            asked.kernel.update(start_ns=None, duration_ns=None)
    return ranks


def length(ranks):
    """In milliseconds."""
    return max(max(rank.now, rank.compute.done) for rank in ranks) / 1e6


class JobCase(AdviceCase):
    def save_job(self, ranks, meta=lambda number: {}, script=""):
        """Each rank is on a host of its own, and lives until the last one has ended."""
        folder = self.scratch / f"job-{len(list(self.scratch.iterdir()))}"
        folder.mkdir()
        for rank in ranks:
            facts = {"rank": rank.number, "pid": 100 + rank.number, "origin_ns": EPOCH,
                     "host": f"node{rank.number}", "end_ns": ns(length(ranks) + 1),
                     **meta(rank.number)}
            rows = ", ".join(f"({key!r}, {value!r})" for key, value in facts.items())
            alter(rank.save(folder / f"{rank.number:04}.db"),
                  f"INSERT OR REPLACE INTO meta VALUES {rows};" + script)
        return folder

    def judge(self, program, size, **options):
        return self.report(self.save_job(simulate(program, size, **options)))
