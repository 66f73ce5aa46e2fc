"""Writes the trace of an imaginary CUDA program, timed by a simulation that shares no code with
the analyzer. Each method is a CUDA call, and its site is the test's line that made it.

Times are given in milliseconds. A call takes 4 µs, so gains can be worked out by hand from the
kernels and copies alone: MB50 takes 1 ms pinned and 5 ms pageable.
"""

import contextlib
import re
import sqlite3
import sys
from collections import defaultdict, namedtuple
from types import SimpleNamespace

from harness import SOURCE

MB50 = 50_000_000
CALL, GAP, LATENCY = 4000, 1000, 2000
SPEED = {"pinned": 50, "pageable": 10}  # bytes per nanosecond
SMS, STAGING_BYTES, NOT_READY = 100, 2 << 20, 600

_VOCABULARY = (SOURCE / "include" / "cuwhy" / "vocabulary.h").read_text()
MEMORY = re.findall(r'X\(MEMORY_\w+, "(.*)"\)', _VOCABULARY)
OPERATIONS = re.findall(r'X\(OP_\w+, "(.*)"\)', _VOCABULARY)
BLOCKING_COPY, PAGEABLE, LEGACY, DRAINS = 2, 4, 8, 16


def ns(milliseconds):
    return round(milliseconds * 1e6)


def on_line(line, statement, **names):
    """Runs the statement as if it stood on that line of the program."""
    exec(compile("\n" * line + statement, "app", "exec"), names)


class Buffer(namedtuple("Buffer", "allocation memory address bytes const", defaults=[False])):
    def chunks(self, count):
        size = self.bytes // count
        return [self._replace(address=self.address + i * size, bytes=size) for i in range(count)]

    def read_only(self):
        return self._replace(const=True)


class Program:
    def __init__(self, devices=1, queues=None, queue_depth=None, launch_blocking=False):
        self.queues, self.queue_depth, self.launch_blocking = queues, queue_depth, launch_blocking
        self.tables = defaultdict(list)
        self.interned = {}
        self.now = ns(1)
        self.thread = self.row("threads", tid=100)
        self.worker_ends = []
        self.library_frames = []
        self.streams = []
        self.busy = defaultdict(list)  # intervals, by engine
        self.queue_tail = defaultdict(int)
        self.device_fence = defaultdict(int)
        self.load_fence = self.unlocked_at = 0
        self.next_address = 1 << 32
        for device in range(devices):
            self.tables["devices"].append(dict(
                id=device, name="Imaginary", compute_major=9, sm_count=SMS, threads_per_sm=2048,
                blocks_per_sm=32, registers_per_sm=65536, shared_bytes_per_sm=200 << 10,
                reserved_shared_bytes=1024, copy_engines=3, link_bytes_per_s=round(50e9 / 0.85)))
            self.row("contexts", device=device)
        self.legacy = [self._stream("legacy", device) for device in range(devices)]
        self.default = self.legacy[0]

    def row(self, table, **columns):
        self.tables[table].append(dict(columns, id=len(self.tables[table]) + 1))
        return self.tables[table][-1]

    def _intern(self, table, **columns):
        key = (table, repr(columns))
        if key not in self.interned:
            self.interned[key] = self.row(table, **columns)
        return self.interned[key]

    def _stack(self):
        caller = sys._getframe()
        while caller.f_code.co_filename == __file__:
            caller = caller.f_back
        frame = self._intern("frames", language="native", function="main", file="/app/app.cu",
                             module=self._intern("modules", path="/app/app"),
                             line=caller.f_lineno, offset=caller.f_lasti + (caller.f_lineno << 16))
        stack = self._intern("stacks", frame=frame)
        for inner in self.library_frames:
            stack = self._intern("stacks", caller=stack, frame=inner)
        return stack

    def _call(self, name, kind, stream=None, touches=(), **columns):
        call = self.row("call_log", **{
            "thread": self.thread, "api": self._intern("apis", name=name, kind=kind), "result": 0,
            "start_ns": self.now + GAP, "tracer_ns": 0, "flags": 0, "stack": self._stack(),
            "context": stream.device + 1 if stream else 1, "stream": stream and stream.row,
            **columns})
        for position, (mode, buffer) in enumerate(touches):
            call["access_set"] = len(self.tables["call_log"])
            argument = mode == "argument"
            self.tables["accesses"].append(dict(
                access_set=call["access_set"], position=position, mode=mode,
                memory=MEMORY.index(buffer.memory), allocation=buffer.allocation,
                address=buffer.address, bytes=None if argument else buffer.bytes,
                parameter=position if argument else None))
        self.now += GAP
        self._hold(call, max(self.now, self.unlocked_at) + CALL)
        return call

    def _hold(self, call, until):
        self.now = max(self.now, until)
        call["duration_ns"] = self.now - call["start_ns"]

    def _idle_at(self, device=0):
        return max(self.device_fence[device],
                   *(stream.done for stream in self.streams if stream.device == device))

    def _ready(self, stream):
        fences = {"legacy": ("blocking", "per-thread"), "non-blocking": ()}
        ahead = [other.done for other in self.streams if other.device == stream.device
                 and other.kind in fences.get(stream.kind, ("legacy",))]
        return max(stream.done, self.load_fence, self.device_fence[stream.device], *ahead)

    def _run(self, call, stream, kind, duration, engine=None, **columns):
        start = max(self.now, self._ready(stream)) + LATENCY
        if kind == "kernel" and self.queues:
            columns["channel"] = channel = stream.row["id"] % self.queues
            start = self.queue_tail[channel] = max(start, self.queue_tail[channel] + LATENCY)
        for taken, freed in sorted(self.busy[engine]) if engine else ():
            if taken < start + duration and start < freed:
                start = freed + LATENCY
        self.busy[engine].append((start, start + duration))
        stream.done = start + duration
        stream.ends.append(stream.done)
        call["flags"] |= LEGACY if stream.kind == "legacy" else 0
        self.row("operation_log", call=call, kind=OPERATIONS.index(kind), stream=stream.row,
                 start_ns=start, duration_ns=duration, **columns)
        return start

    def _stream(self, kind, device, created_by=None):
        row = self.row("streams", kind=kind, priority=0, context=device + 1, created_by=created_by)
        self.streams.append(SimpleNamespace(row=row, kind=kind, device=device, done=0, ends=[]))
        return self.streams[-1]

    def stream(self, kind="blocking", device=0, cost=0):
        if kind == "per-thread":
            return self._stream(kind, device)
        call = self._call("cudaStreamCreate", "stream-create")
        self._hold(call, self.now + ns(cost))
        stream = self._stream(kind, device, call)
        call["stream"] = stream.row
        return stream

    def destroy(self, stream):
        stream.row["destroyed_by"] = self._call("cudaStreamDestroy", "stream-destroy", stream)

    def buffer(self, memory="device", size=MB50, cost=0, stream=None):
        self.next_address += 1 << 32
        if memory == "pageable":
            return Buffer(None, memory, self.next_address, size)
        api = (("cudaMallocAsync", "alloc-async") if stream else
               ("cudaMallocHost", "host-alloc") if memory == "pinned" else ("cudaMalloc", "alloc"))
        call = self._call(*api, stream, value=size)
        self._hold(call, self.now + ns(cost))
        row = self.row("allocations", memory=MEMORY.index(memory), address=self.next_address,
                       bytes=size, created_by=call)
        return Buffer(row, memory, self.next_address, size)

    def free(self, buffer, stream=None):
        if stream:
            call = self._call("cudaFreeAsync", "free-async", stream)
        else:
            pinned = buffer.memory == "pinned"
            call = self._call(*(("cudaFreeHost", "host-free") if pinned else ("cudaFree", "free")),
                              flags=DRAINS)
            self._hold(call, self._idle_at() + LATENCY)
        buffer.allocation["freed_by"] = call

    def launch(self, stream, time, *buffers, name="work", fills=False, loads=False, local_bytes=0,
               children=0):
        types = ", ".join("float const*" if each.const else "float*" for each in buffers)
        function = self._intern("functions", name=f"{name}({types})",
                                device_runtime=2 if children else 0)
        shapes = len(self.tables["shapes"])
        shape = self._intern("shapes", function=function, grid_x=2 * SMS if fills else 1, grid_y=1,
                             grid_z=1, block_x=1024 if fills else 32, block_y=1, block_z=1,
                             registers=16, shared_bytes=0, local_bytes=local_bytes)
        call = self._call("cudaLaunchKernel", "launch", stream,
                          [("argument", each) for each in buffers], function=function)
        if local_bytes and len(self.tables["shapes"]) > shapes:
            self._hold(call, self._idle_at() + LATENCY)
        if loads:
            self._overhead("function-load", call)
            self.load_fence = self._idle_at()
        if self.queue_depth and len(stream.ends) >= self.queue_depth:
            if stream.ends[-self.queue_depth] > self.now:
                self._hold(call, stream.ends[-self.queue_depth] + LATENCY)
                self._overhead("queue-full", call)
        self._run(call, stream, "kernel", ns(time), fills and ("SMs", stream.device), shape=shape)
        stream.done += ns(children)
        if self.launch_blocking:
            self._hold(call, stream.done + LATENCY)

    def launch_graph(self, stream, time, kernels=1, device_runtime=0):
        function = self._intern("functions", name="node()", device_runtime=device_runtime)
        shape = self._intern("shapes", function=function, grid_x=1, grid_y=1, grid_z=1, block_x=1,
                             block_y=1, block_z=1, registers=16, shared_bytes=0, local_bytes=0)
        call = self._call("cudaGraphLaunch", "graph-launch", stream)
        for _ in range(kernels):
            self._run(call, stream, "kernel", ns(time / kernels), shape=shape)

    def _overhead(self, kind, call):
        self.row("overheads", kind=kind, call=call, start_ns=call["start_ns"],
                 duration_ns=call["duration_ns"])

    def load_module(self, time):
        """Holds the driver's lock, for which later calls of any thread wait."""
        call = self._call("cuModuleLoadData", "module-load")
        self._hold(call, self.now + ns(time))
        self._overhead("module-load", call)
        self.unlocked_at = self.now

    def copy(self, to, source, stream=None):
        """cudaMemcpyAsync, or with no stream cudaMemcpy."""
        upload = to.memory == "device"
        host = (source if upload else to).memory
        api = ("cudaMemcpyAsync", "copy-async") if stream else ("cudaMemcpy", "copy")
        flags = (0 if stream else BLOCKING_COPY) | (PAGEABLE if host == "pageable" else 0)
        staged = upload and source.bytes <= STAGING_BYTES
        holds = not stream or (host == "pageable" and not staged)
        stream = stream or self.default
        call = self._call(*api, stream, [("read", source), ("write", to)], flags=flags)
        kind = "upload" if upload else "download"
        self._run(call, stream, kind, source.bytes // SPEED[host], (kind, stream.device),
                  bytes=source.bytes, source_memory=MEMORY.index(source.memory),
                  destination_memory=MEMORY.index(to.memory))
        if holds:
            self._hold(call, stream.done + LATENCY)

    def peer_copy(self, to, source, stream=None):
        api = ("cudaMemcpyPeerAsync", "copy-async") if stream else ("cudaMemcpyPeer", "copy")
        devices = set() if stream else {self.default.device, *(
            each.allocation["created_by"]["context"] - 1 for each in (to, source))}
        stream = stream or self.default
        call = self._call(*api, stream, [("read", source), ("write", to)])
        stream.done = max([stream.done, *map(self._idle_at, devices)])
        self._run(call, stream, "peer-copy", source.bytes // SPEED["pinned"], bytes=source.bytes)
        self.device_fence.update(dict.fromkeys(devices, stream.done))

    def memset(self, buffer, stream):
        call = self._call("cudaMemsetAsync", "memset", stream, [("write", buffer)])
        self._run(call, stream, "memset", LATENCY, bytes=buffer.bytes)

    def host_function(self, stream, time):
        call = self._call("cudaLaunchHostFunc", "host-function", stream)
        self._run(call, stream, "host-function", ns(time), "callback thread")

    def event(self):
        row = self.row("events", flags=0)
        row["created_by"] = self._call("cudaEventCreate", "event-create", event=row)
        return SimpleNamespace(row=row, done=0)

    def record(self, stream, event=None):
        event = event or SimpleNamespace(row=self.row("events", flags=0))
        call = self._call("cudaEventRecord", "event-record", stream, event=event.row,
                          flags=LEGACY if stream.kind == "legacy" else 0)
        event.row.setdefault("created_by", call)  # else another process might record it too
        event.done = stream.done = max(self.now, self._ready(stream))
        return event

    def wait_event(self, stream, event):
        self._call("cudaStreamWaitEvent", "stream-wait-event", stream, event=event.row)
        stream.done = max(self._ready(stream), event.done)

    def record_device(self, device):
        event = SimpleNamespace(row=self.row("events", flags=0))
        event.row["created_by"] = self._call("cuCtxRecordEvent", "event-record", event=event.row,
                                             context=device + 1)
        event.done = max(self.now, self._idle_at(device))
        return event

    def device_waits(self, device, event):
        self._call("cuCtxWaitEvent", "stream-wait-event", event=event.row, context=device + 1)
        self.device_fence[device] = max(self.device_fence[device], event.done)

    def sync_event(self, event):
        call = self._call("cudaEventSynchronize", "event-sync", event=event.row)
        self._hold(call, event.done + LATENCY)

    def sync(self, stream=None, device=0, trims=0):
        if stream:
            call = self._call("cudaStreamSynchronize", "stream-sync", stream)
        else:
            call = self._call("cudaDeviceSynchronize", "device-sync", context=device + 1)
        done = self._ready(stream) if stream else self._idle_at(device)
        self._hold(call, done + LATENCY + ns(trims))

    def query(self, stream):
        call = self._call("cudaStreamQuery", "stream-query", stream)
        call["result"] = 0 if stream.done < self.now else NOT_READY
        return not call["result"]

    def slow(self, name, kind, time):
        call = self._call(name, kind)
        self._hold(call, call["start_ns"] + ns(time))
        return call

    @contextlib.contextmanager
    def inside(self, file, function, operator):
        """Calls come by way of that function of a Python package, and of a PyTorch operator."""
        torch = self._intern("modules", path="/venv/lib/site-packages/torch/lib/libtorch_cpu.so")
        self.library_frames = [
            self._intern("frames", language="python", file=f"/venv/lib/site-packages/{file}",
                         function=function, line=7),
            self._intern("frames", language="native", module=torch, offset=len(operator),
                         function=f"at::_ops::{operator}::call(at::Tensor const&)")]
        yield
        self.library_frames = []

    def capture(self, stream):
        self._call("cudaStreamBeginCapture", "capture-begin", stream)

    def end_capture(self, stream):
        self._call("cudaStreamEndCapture", "capture-end", stream)

    def work(self, time):
        self.now += ns(time)

    @contextlib.contextmanager
    def _span(self, table, **columns):
        start = self.now = self.now + GAP
        row = self.row(table, start_ns=start, **columns)
        yield
        self.now += GAP
        row.update({"end_ns": self.now} if table == "windows" else
                   {"duration_ns": self.now - start})

    def nvtx(self, name):
        return self._span("ranges", name=name, thread=self.thread)

    def window(self, ended_by="profiler-stop"):
        """Work outside windows is not recorded, so a program that has one must issue none there."""
        return self._span("windows", ended_by=ended_by)

    @contextlib.contextmanager
    def worker(self):
        """A thread that starts now. Threads are simulated in turn, so they must not share work."""
        self.now += GAP
        parent = self.thread, self.now
        self.thread = self.row("threads", tid=100 + len(self.tables["threads"]))
        yield
        self.worker_ends.append(self.now)
        self.thread, self.now = parent

    def join(self):
        self.now = max(self.now, *self.worker_ends) + ns(0.1)

    def save(self, path):
        calls = sorted(self.tables["call_log"], key=lambda call: call["start_ns"])
        for number, call in enumerate(calls, 1):
            call["id"] = number
        meta = dict(pid=4711, program="app", state="closed", cupti="active", source="cuwhy")
        settings = {"CUDA_LAUNCH_BLOCKING": "1"} if self.launch_blocking else {}
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.executescript(
                "PRAGMA synchronous = OFF; PRAGMA application_id = 0x43555759;"
                "PRAGMA user_version = 1; BEGIN;"
                + (SOURCE / "include" / "cuwhy" / "schema.sql").read_text() + "COMMIT;")
            database.executemany("INSERT INTO meta VALUES (?, ?)", meta.items())
            database.executemany("INSERT INTO environment VALUES (?, ?)", settings.items())
            for table, rows in self.tables.items():
                for row in rows:
                    database.execute(
                        f"INSERT INTO {table} ({', '.join(row)}) "
                        f"VALUES ({', '.join('?' * len(row))})",
                        [value["id"] if isinstance(value, dict) else value
                         for value in row.values()])
        return path
