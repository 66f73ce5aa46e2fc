#!/usr/bin/env python3
"""On a real GPU, CUDA's less common calls are recorded with their memory and work, and replay."""

import unittest

from gpu_support import harness, needs_gpu, runs
from recordings import PROGRAMS, WithCupti

BYTES, WIDTH, PITCH, ROWS = 1 << 16, 256, 512, 32
PROGRAMMATIC_FLAG = 1 << 5


class Features(WithCupti):
    source = "features.cu"
    output = "results: 1 3 4\n"

    def require(self, part):
        if f"ran: {part}\n" not in self.traced.stderr:
            self.skipTest(f"{part} needs a newer toolkit or CUDA_ARCH")

    def assert_copies(self, mark, api, ranges, direction, total):
        call = self.call_at(mark, "copy-async")
        self.assertEqual(call["api"], api)
        self.assertEqual(self.memory(call, "mode, memory, bytes, rows, pitch"), ranges)
        copies = self.operations(call)
        self.assertEqual({(copy["kind"], copy["stream"]) for copy in copies},
                         {(direction, call["stream"])})
        self.assertEqual(sum(copy["bytes"] for copy in copies), total)

    def kernel_at(self, mark):
        kernel, = self.operations(self.call_at(mark, "launch"))
        return kernel

    def test_stream_ordered_allocation(self):
        made = self.call_at("pool-alloc", "alloc-async")
        freed = self.call_at("pool-free", "free-async")
        launch = self.call_at("pool-launch", "launch")
        self.assertEqual({made["stream"], freed["stream"]}, {launch["stream"]})
        (allocation,), = self.memory(launch, "allocation")
        self.assertEqual(self.rows("SELECT bytes, created_by, freed_by FROM allocations "
                                   "WHERE id = ?", allocation), [(BYTES, made["id"], freed["id"])])

    def test_2d_copy(self):
        self.assert_copies("2d", "cudaMemcpy2DAsync",
                           [("read", "pinned", WIDTH, ROWS, WIDTH),
                            ("write", "device", WIDTH, ROWS, PITCH)], "upload", WIDTH * ROWS)

    def test_3d_copy(self):
        self.assert_copies("3d", "cudaMemcpy3DAsync",
                           [("read", "device", WIDTH, ROWS, PITCH),
                            ("write", "pinned", WIDTH, ROWS, WIDTH)], "download", WIDTH * ROWS)

    def test_symbol_and_peer_copies(self):
        ranges = [(mode, "device", BYTES, None, None) for mode in ("read", "write")]
        for mark, api in [("to-symbol", "cudaMemcpyToSymbolAsync"),
                          ("symbol", "cudaMemcpyFromSymbolAsync"), ("peer", "cudaMemcpyPeerAsync")]:
            with self.subTest(mark):
                self.assert_copies(mark, api, ranges, "device-copy", BYTES)

    def test_batched_copy(self):
        self.require("batch")
        ranges = [(mode, memory, size, None, None) for size in (BYTES // 2, BYTES // 4)
                  for mode, memory in [("read", "pinned"), ("write", "device")]]
        self.assert_copies("batch", "cudaMemcpyBatchAsync", ranges, "upload", BYTES * 3 // 4)

    def test_stream_memory_operations(self):
        write = self.call_at("write", "stream-write-value")
        wait = self.call_at("wait", "stream-wait-value")
        (address,), = self.memory(write, "address")
        self.assertEqual(self.memory(write, "mode, bytes"), [("write", 4)])
        self.assertEqual(self.memory(wait, "mode, address, bytes"), [("read", address, 4)])
        producer, consumer = self.kernel_at("producer"), self.kernel_at("consumer")
        self.assertEqual((write["stream"], wait["stream"]),
                         (producer["stream"], consumer["stream"]))
        self.assertGreaterEqual(consumer["start_ns"], producer["end_ns"])

    def test_programmatic_dependent_launch(self):
        self.require("programmatic")
        self.assertEqual(self.rows("SELECT id FROM call_log WHERE flags & ?", PROGRAMMATIC_FLAG),
                         [(self.call_at("dependent", "launch")["id"],)])
        self.assertLess(self.kernel_at("dependent")["start_ns"],
                        self.kernel_at("primary")["end_ns"])

    def test_the_report_replays_it(self):
        report = runs.report(self.folder)
        summary, = report["traces"]
        self.assertEqual((summary["complete"], summary["kernels"]), (True, 8))
        self.assertLessEqual(abs(summary["replay_error_ns"]), 0.05 * summary["span_ns"])
        self.assertEqual([f["message"] for f in report["findings"] if f["severity"] == "error"], [])


@needs_gpu
class StaticRuntimeFeatures(Features, unittest.TestCase):
    command = [PROGRAMS / "features-static"]


@needs_gpu
class SharedRuntimeFeatures(Features, unittest.TestCase):
    command = [PROGRAMS / "features-shared"]


if __name__ == "__main__":
    harness.main()
