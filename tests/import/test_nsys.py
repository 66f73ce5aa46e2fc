#!/usr/bin/env python3
"""Exports of the examples, made by Nsight Systems 2025.3 on an H100."""

import harness
from import_support import PROFILES, ImportCase, cuwhy, select

RUNTIME = "CUPTI_ACTIVITY_KIND_RUNTIME"
FIRST_LAUNCH = (f"FROM {RUNTIME} JOIN StringIds ON id = nameId "
                "WHERE value LIKE 'cudaLaunchKernel%' ORDER BY start LIMIT 1")


class Nsys(ImportCase):
    def test_top_finding_is_that_of_a_recording(self):
        for name in ("default-stream", "implicit-sync", "lazy-load", "pageable-copy"):
            with self.subTest(name):
                top = self.findings(self.imported(PROFILES / f"{name}.sqlite.gz"))[0]
                recorded = self.findings(harness.FIXTURES / f"{name}-broken.db")[0]
                self.assertEqual((top["rule"], top["severity"]), (recorded["rule"], "warning"))
                self.assertGreater(top["gain_ns"], 0)
                self.assertAlmostEqual(top["gain_ns"] / recorded["gain_ns"], 1, delta=0.1)

    def test_the_work_is_that_of_a_recording(self):
        trace = self.imported(self.export("default-stream"))
        for query in ("SELECT c.api, c.hazard, c.stream_kind, o.kind, o.bytes FROM operations o "
                      "JOIN calls c ON c.id = o.call ORDER BY c.id",
                      "SELECT grid_x, block_x, registers, shared_bytes FROM kernels ORDER BY call",
                      "SELECT sm_count, threads_per_sm, blocks_per_sm, registers_per_sm, "
                      "shared_bytes_per_sm, reserved_shared_bytes, copy_engines FROM devices"):
            self.assertEqual(select(trace, query),
                             select(harness.FIXTURES / "default-stream-broken.db", query))
        self.assertEqual(select(trace, "SELECT min(priority) FROM streams"), [(-5,)])

    def test_no_load_is_inferred_for_preloaded_kernels(self):
        trace = self.imported(self.export("implicit-sync"))
        self.assertEqual(select(trace, "SELECT * FROM overheads"), [])

    def test_each_wait_is_bound_to_an_earlier_record(self):
        trace = self.imported(self.export("event-pipeline"))
        bound = select(trace, "SELECT r.id < w.id AND r.stream FROM calls w LEFT JOIN calls r ON "
                       "r.event = w.event AND r.kind = 'event-record' WHERE w.kind = 'event-sync'")
        self.assertEqual(set(bound), {(1,)})
        self.assertNotIn("guessed", self.limits(trace))

    def test_the_report_says_what_this_file_lacks(self):
        trace = self.imported(self.export("graph-branches"))
        report = " ".join(cuwhy("report", trace).stdout.decode().split())
        for words in ("cannot support single-stream", "--cuda-graph-trace=node", "without stacks"):
            self.assertIn(words, report)
        self.assertEqual(select(trace, "SELECT min(captured) FROM calls WHERE kind = 'launch'"),
                         [(1,)])

    def test_enumerations_are_read_by_name(self):
        query = "SELECT direction, source_memory, destination_memory FROM copies"
        expected = select(self.imported(self.export("pageable-copy")), query)
        self.assertIn(("download", "device", "pageable"), expected)
        renumbered = self.export("pageable-copy", """
            UPDATE ENUM_CUDA_MEM_KIND SET id = id + 50;
            UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET srcKind = srcKind + 50, dstKind = dstKind + 50""")
        self.assertEqual(select(self.imported(renumbered), query), expected)

    def test_a_nested_driver_call_joins_the_runtime_call(self):
        query = "SELECT c.id, api, c.stream, kernel FROM kernels k JOIN calls c ON c.id = k.call"
        expected = select(self.imported(self.export("lazy-load")), query)
        nested = self.export("lazy-load", f"""
            INSERT INTO StringIds VALUES (9000, 'cuLaunchKernel_ptsz');
            UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET correlationId = 9000
                WHERE correlationId = (SELECT correlationId {FIRST_LAUNCH});
            INSERT INTO {RUNTIME} SELECT start + 1, end - 1, 1, globalTid, 9000, 9000, 0, NULL
                {FIRST_LAUNCH}""")
        self.assertEqual(select(self.imported(nested), query), expected)

    def test_chains_ranges_and_overheads(self):
        trace = self.imported(self.export("lazy-load", f"""
            INSERT INTO StringIds VALUES (9000, 'step'), (9001, 'main'), (9002, '/bin/app');
            CREATE TABLE CUDA_CALLCHAINS (id, symbol, module, originalIP, stackDepth);
            INSERT INTO CUDA_CALLCHAINS VALUES (1, 9001, 9002, 32, 1), (1, 9000, 9002, 16, 0);
            UPDATE {RUNTIME} SET callchainId = 1;
            CREATE TABLE NVTX_EVENTS AS SELECT start, end, 59 AS eventType, NULL AS text,
                9000 AS textId, globalTid {FIRST_LAUNCH};
            CREATE TABLE ENUM_CUPTI_OVERHEAD_TYPE AS
                SELECT 8 AS id, 'CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL' AS name;
            CREATE TABLE CUPTI_ACTIVITY_KIND_OVERHEAD AS
                SELECT start, end, globalTid, correlationId, 8 AS overheadType {FIRST_LAUNCH}"""))
        self.assertEqual(select(trace, "SELECT function FROM stack_frames ORDER BY depth"),
                         [("step",), ("main",)])
        self.assertEqual(select(trace, "SELECT r.name, o.kind, api FROM ranges r, overheads o "
                                "JOIN calls c ON c.id = o.call WHERE r.start_ns = c.start_ns"),
                         [("step", "queue-full", "cudaLaunchKernel")])
        self.assertNotRegex(self.limits(trace), "stacks|queue-full")

    def test_only_cudas_settings_are_kept_and_eager_loading_is_believed(self):
        trace = self.imported(self.export("lazy-load", """
            INSERT INTO META_DATA_CAPTURE VALUES
                ('PROCESS_0:ENVIRONMENT_VARIABLE', 'CUDA_MODULE_LOADING="EAGER"'),
                ('PROCESS_0:ENVIRONMENT_VARIABLE', 'PASSWORD="secret"')"""))
        self.assertEqual(select(trace, "SELECT * FROM environment"),
                         [("CUDA_MODULE_LOADING", "EAGER")])
        self.assertEqual(select(trace, "SELECT * FROM overheads"), [])

    def test_a_launcher_gets_no_trace(self):
        export = self.export("lazy-load", f"""
            DELETE FROM StringIds WHERE value = 'cuModuleGetLoadingMode';
            INSERT INTO StringIds VALUES (99999, 'cuModuleGetLoadingMode');
            INSERT INTO {RUNTIME} SELECT start, end, eventClass, globalTid + (1 << 24),
                correlationId, 99999, returnValue, callchainId FROM {RUNTIME} LIMIT 1""")
        self.assertEqual(cuwhy("import", export, "-o", self.scratch / "run.db").returncode, 0)
        self.assertEqual([path.name for path in self.scratch.glob("*.db")], ["run.db"])

    def test_each_process_gets_a_trace(self):
        export = self.export("lazy-load", f"""
            INSERT INTO {RUNTIME} SELECT start, end, eventClass, globalTid + (1 << 24),
                correlationId, nameId, returnValue, callchainId FROM {RUNTIME}""")
        (pid,), = select(export, "SELECT pid FROM PROCESSES")
        self.assertEqual(cuwhy("import", export, "-o", self.scratch / "run.db").returncode, 0)
        self.assertEqual({path.name: select(path, "SELECT count(*) FROM kernels")[0][0]
                          for path in self.scratch.glob("*.db")},
                         {f"run-{pid}.db": 16, f"run-{pid + 1}.db": 0})
        (self.scratch / f"run-{pid}.db").unlink()
        self.file(b"notes", f"run-{pid + 1}.db")
        self.assert_refused(export, "will not overwrite", "run.db")


if __name__ == "__main__":
    harness.main()
