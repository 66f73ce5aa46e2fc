"""The shapes that programs take: what an edit must keep in order, and what is no problem."""

import harness
from reporting import ProgramCase, warnings
from synthetic import MB50, Program


def in_turn(p, arguments):
    """Kernels of 10 ms, each in its own stream and waited for."""
    for stream, buffers in [(p.stream(), each) for each in arguments]:
        p.launch(stream, 10, *buffers)
        p.sync(stream)
    return p


class Buffers(ProgramCase):
    def test_chunks_of_one_allocation_are_independent(self):
        p = Program()
        self.assert_warns(in_turn(p, [[chunk] for chunk in p.buffer().chunks(4)]), "host-wait", 30)

    def test_one_shared_buffer_keeps_its_order(self):
        p = Program()
        self.assert_quiet(in_turn(p, [[p.buffer()]] * 4))

    def test_shared_weights_order_nothing_if_const(self):
        p = Program()
        weights = p.buffer().read_only()
        self.assert_warns(in_turn(p, [[p.buffer(), weights] for _ in range(4)]), "host-wait", 30)
        p = Program()
        weights = p.buffer()
        self.assert_quiet(in_turn(p, [[p.buffer(), weights] for _ in range(4)]))

    def test_a_chain_through_const_inputs_keeps_its_order(self):
        p = Program()
        data = [p.buffer() for _ in range(5)]
        self.assert_quiet(in_turn(p, [[to, of.read_only()] for of, to in zip(data, data[1:])]))

    def test_a_writer_follows_a_reader_however_many_came_between(self):
        p = Program()
        slow, quick, updating, weights = p.stream(), p.stream(), p.stream(), p.buffer()
        p.launch(slow, 30, weights.read_only())
        for _ in range(300):
            p.launch(quick, 0.01, weights.read_only())
        p.sync(slow)
        p.launch(updating, 30, weights)
        p.sync(quick)
        p.sync()
        self.assert_quiet(p)

    def test_kernels_with_one_base_pointer_all_follow_its_upload(self):
        p = Program()
        data, uploading, quick, slow = p.buffer(size=10 * MB50), p.stream(), p.stream(), p.stream()
        p.copy(data, p.buffer("pinned", 10 * MB50), uploading)
        p.sync(uploading)
        for _ in range(500):
            p.launch(quick, 0.02, data)
        p.launch(slow, 30, data)
        p.sync()
        # Only the 500 launches, of 4 µs untraced, can be made during the upload.
        self.assert_warns(p, "host-wait", 2)

    def test_a_reused_address_is_a_new_buffer(self):
        p = Program()
        for stream in [p.stream() for _ in range(4)]:
            p.next_address = 0
            data = p.buffer()
            p.launch(stream, 10, data)
            p.free(data)
        self.assert_warns(p, "implicit-sync", 30)

    def test_a_default_stream_kernel_that_gathers_all_streams(self):
        p = Program()
        streams, data = [p.stream() for _ in range(4)], p.buffer()
        for _ in range(3):
            for stream, chunk in zip(streams, data.chunks(4)):
                p.launch(stream, 10, chunk)
            p.launch(p.default, 2, data, name="gather")
        p.sync()
        self.assert_quiet(p)

    def test_chunked_pipeline_in_one_stream(self):
        p = Program()
        stream = p.stream()
        buffers = [p.buffer(memory, 4 * MB50).chunks(4) for memory in ("pinned", "device")]
        for host, data in zip(*buffers):
            p.copy(data, host, stream)
            p.launch(stream, 1, data, fills=True)
            p.copy(host, data, stream)
        p.sync()
        # Three stages of 1 ms: 4 x 3 becomes 4 + 2.
        self.assert_warns(p, "single-stream", 6)

    def test_a_download_that_the_host_reads_every_lap(self):
        p = Program()
        streams, host = [p.stream() for _ in range(4)], p.buffer("pinned")
        for stream, data in [(stream, p.buffer()) for stream in streams]:
            p.launch(stream, 10, data)
            p.copy(host, data, stream)
            p.sync(stream)
        # The wait moves only as far as the next download, so two kernels run at a time, and
        # 4 x 11 becomes 2 x 11 + 1.
        self.assert_warns(p, "host-wait", 21)

    def test_a_result_that_decides_the_next_lap(self):
        p = Program()
        stream, data, host = p.stream(), p.buffer(), p.buffer("pinned")
        for _ in range(2):
            p.copy(data, host, stream)
            p.launch(stream, 10, data)
            p.copy(host, data, stream)
            p.sync(stream)
            p.work(5)
        self.assert_quiet(p)

    def test_a_wait_for_managed_memory_stays(self):
        p = Program()
        self.assert_quiet(in_turn(p, [[p.buffer("managed")] for _ in range(4)]))


class Pipelines(ProgramCase):
    def test_double_buffering_with_events(self):
        p = Program()
        copying, computing = p.stream("non-blocking"), p.stream("non-blocking")
        slots, used = [(p.buffer("pinned"), p.buffer()) for _ in "ab"], {}
        for lap in range(12):
            host, data = slots[lap % 2]
            if lap >= 2:
                p.sync_event(used[lap - 2])
            p.work(1)
            p.copy(data, host, copying)
            p.wait_event(computing, p.record(copying))
            p.launch(computing, 5, data, fills=True)
            used[lap] = p.record(computing)
        p.sync()
        self.assert_quiet(p)

    def test_order_passed_on_by_an_event_and_then_the_default_stream(self):
        p = Program()
        producing, relaying, consuming = p.stream("non-blocking"), p.stream(), p.stream()
        data = p.buffer()
        p.launch(producing, 10, data)
        p.wait_event(relaying, p.record(producing))
        p.record(p.default)
        p.launch(consuming, 10, data)
        p.sync()
        self.assert_quiet(p)

    def test_hundreds_of_chunks(self):
        p = Program()
        streams, data = [p.stream() for _ in range(4)], p.buffer()
        for number, chunk in enumerate(data.chunks(400)):
            p.launch(streams[number % 4], 1, chunk)
            p.sync(streams[number % 4])
        # Each lap also loses 4 µs to latency.
        self.assert_warns(p, "host-wait", 301)

    def test_an_iterative_solver_with_blocking_copies(self):
        p = Program()
        data, residual, host = p.buffer(), p.buffer(size=8), p.buffer("pageable", 8)
        for _ in range(20):
            p.launch(p.default, 2, data, residual, fills=True)
            p.copy(host, residual)
        self.assert_quiet(p)

    def test_batches_with_blocking_copies_in_the_default_stream(self):
        p = Program()
        data, host = p.buffer(), p.buffer("pageable", 4 * MB50)
        for chunk in host.chunks(4):
            p.copy(data, chunk)
            p.launch(p.default, 10, data, fills=True)
            p.copy(chunk, data)
        # One device buffer allows no overlap; the eight copies go from 5 ms to 1.
        self.assert_time(self.analyse(p)["total_gain_ns"], 32)

    def test_a_free_in_one_thread_holds_only_that_thread(self):
        p = Program()
        stream, data, unused = p.stream(), p.buffer(), p.buffer()
        p.launch(stream, 10, data)
        with p.worker():
            p.free(unused)
        p.work(0.1)
        p.launch(stream, 10, data)
        p.sync()
        self.assert_quiet(p)

    def test_a_download_that_the_host_works_on_before_the_next_launch(self):
        p = Program()
        host = p.buffer("pageable", 8)
        for stream, data in [(p.stream(), p.buffer(size=8)) for _ in range(2)]:
            p.launch(stream, 10, data)
            p.copy(host, data, stream)
            p.work(5)
        self.assert_quiet(p)

    def test_staging_from_one_device_to_another_through_the_host(self):
        for memory in "pinned", "pageable":
            p = Program(devices=2)
            here, there, host = p.buffer(size=1000), p.buffer(size=1000), p.buffer(memory, 1000)
            one, two = p.stream(device=0), p.stream(device=1)
            p.launch(one, 10, here)
            p.copy(host, here, one)
            p.sync(one)
            p.copy(there, host, two)
            p.launch(two, 10, there, name="next")
            p.sync(two)
            self.assert_quiet(p)

    def test_staging_a_part_of_a_pageable_download(self):
        p = Program()
        here, there, host = p.buffer(size=1000), p.buffer(size=500), p.buffer("pageable", 1000)
        one, two = p.stream(), p.stream()
        p.launch(one, 10, here)
        p.copy(host, here, one)
        p.copy(there, host.chunks(2)[1], two)
        p.launch(two, 10, there, name="next")
        p.sync()
        self.assert_quiet(p)


class Benchmarks(ProgramCase):
    def setUp(self):
        super().setUp()
        self.p = Program()
        self.work = [(self.p.stream(), self.p.buffer()) for _ in range(4)]

    def lap(self, number=0):
        for position, (stream, data) in enumerate(self.work):
            self.p.launch(stream, 10 if position == number % 4 else 2, data)

    def test_timing_events_around_a_region(self):
        self.p.record(self.p.default)
        self.lap()
        self.p.sync_event(self.p.record(self.p.default))
        self.assert_quiet(self.p)

    def test_timing_events_around_each_repetition(self):
        for number in range(4):
            self.p.record(self.p.default)
            self.lap(number)
            self.p.sync_event(self.p.record(self.p.default))
        self.assert_quiet(self.p)

    def test_repetitions_with_a_device_sync_each(self):
        for number in range(4):
            self.lap(number)
            self.p.sync()
        self.assert_quiet(self.p)

    def test_repetitions_that_wait_for_each_stream(self):
        for number in range(4):
            self.lap(number)
            for stream, _ in self.work:
                self.p.sync(stream)
        self.assert_quiet(self.p)

    def test_warm_up(self):
        self.p.launch(self.p.default, 10, self.p.buffer(), loads=True)
        self.p.sync()
        self.lap()
        self.p.sync()
        self.assert_quiet(self.p)

    def test_set_up_memsets_in_the_default_stream(self):
        for _, data in self.work:
            self.p.memset(data, self.p.default)
        self.lap()
        self.p.sync()
        for _, data in self.work:
            self.p.free(data)
        self.assert_quiet(self.p)

    def test_polling_all_streams_at_the_end(self):
        self.lap()
        while not all([self.p.query(stream) for stream, _ in self.work]):
            self.p.work(0.3)
        self.assert_quiet(self.p)


class ThreadsAndDevices(ProgramCase):
    def workers(self, waits):
        p = Program()
        data = p.buffer()
        for half in data.chunks(2):
            with p.worker():
                for stream, chunk in [(p.stream(), chunk) for chunk in half.chunks(3)]:
                    p.launch(stream, 10, chunk)
                    if waits:
                        p.sync(stream)
                p.sync(stream)
        p.join()
        p.launch(p.stream(), 5, p.buffer(), name="finish")
        p.sync()
        return p

    def test_a_fix_in_workers_lets_main_go_on_sooner(self):
        # 3 x 10 + 5 becomes 10 + 5.
        report = self.analyse(self.workers(True))
        self.assertEqual({each["rule"] for each in warnings(report)}, {"host-wait"})
        self.assert_time(warnings(report)[0]["gain_ns"], 20)

    def test_per_thread_streams(self):
        p = Program()
        for data in [p.buffer() for _ in range(4)]:
            with p.worker():
                stream = p.stream("per-thread")
                for _ in range(3):
                    p.launch(stream, 10, data)
                    p.sync(stream)
        p.join()
        p.sync()
        self.assertEqual(self.assert_quiet(p)["traces"][0]["devices"][0]["most_streams_at_once"], 4)

    def two_devices(self, waits):
        p = Program(devices=2)
        for device, data in enumerate([p.buffer(), p.buffer()]):
            p.launch(p.legacy[device], 10, data, fills=True)
            if waits:
                p.sync(device=device)
        p.sync(device=0)
        p.sync(device=1)
        return p

    def test_devices_share_neither_sms_nor_a_default_stream(self):
        report = self.assert_quiet(self.two_devices(False))
        self.assertEqual(report["findings"], [])
        self.assertEqual([each["device"] for each in report["traces"][0]["devices"]], [0, 1])

    def test_a_free_on_one_device_delivers_no_download_of_the_other(self):
        p = Program(devices=2)
        scratch, data, other, host = p.buffer(), p.buffer(), p.buffer(), p.buffer("pinned")
        here, there = p.stream(device=0), p.stream(device=1)
        p.launch(there, 10, data)
        p.copy(host, data, there)
        p.free(scratch)
        p.work(1)
        p.launch(here, 10, other)
        p.sync(device=0)
        p.sync(device=1)
        self.assert_time(self.analyse(p)["traces"][0]["untraced_span_ns"], 11)

    def test_a_wait_for_one_device_starves_the_other(self):
        self.assert_warns(self.two_devices(True), "host-wait", 10)

    def test_blocking_copies_between_two_devices_launches(self):
        p = Program(devices=2)
        for device, (data, host) in enumerate([(p.buffer(), p.buffer("pinned")) for _ in "ab"]):
            p.default = p.legacy[device]
            p.launch(p.default, 10, data, fills=True)
            p.copy(host, data)
        # 2 x (10 + 1) becomes 10 + 1.
        self.assert_warns(p, "blocking-copy", 11)


class AcrossDevices(ProgramCase):
    """Without a wait, device 0's first two kernels end at 10 ms and not at 20."""

    def begin(self, far_ms):
        p = Program(devices=3)
        self.near, self.far, self.unrelated = p.buffer(), p.buffer(), p.buffer()
        self.far.allocation["created_by"]["context"] = 2
        self.first, self.second = p.stream("non-blocking"), p.stream("non-blocking")
        self.there, self.third = (p.stream("non-blocking", device) for device in (1, 2))
        p.launch(self.there, far_ms, self.unrelated)
        p.launch(self.first, 10, p.buffer())
        p.sync(self.first)
        p.launch(self.second, 10, p.buffer())
        return p

    def assert_gain(self, p, gain):
        for device in range(3):
            p.sync(device=device)
        self.assert_warns(p, "host-wait", gain)

    def test_a_plain_peer_copy_waits_for_the_other_devices_work(self):
        for is_plain, gain in (True, 4), (False, 10):
            p = self.begin(16)
            p.peer_copy(self.far, self.near, None if is_plain else self.second)
            p.launch(self.second, 10, self.near.read_only())
            self.assert_gain(p, gain)

    def test_later_work_waits_for_a_plain_peer_copy_on_its_devices_alone(self):
        for is_peer, gain in (True, 4), (False, 10):
            p = self.begin(16)
            p.peer_copy(self.far, self.near)
            p.launch(p.stream("non-blocking", 1) if is_peer else self.third, 30, p.buffer())
            self.assert_gain(p, gain)

    def test_a_wait_for_the_other_device_covers_the_copy(self):
        p = self.begin(16)
        p.peer_copy(self.far, self.near)
        p.sync(device=1)
        p.launch(self.third, 10, self.far)
        self.assert_gain(p, 4)

    def test_an_asynchronous_peer_copy_follows_the_other_devices_event(self):
        p = self.begin(16)
        p.wait_event(self.second, p.record(self.there))
        p.peer_copy(self.far, self.near, self.second)
        self.assert_gain(p, 4)

    def test_an_asynchronous_peer_copy_follows_its_buffer_once_a_wait_is_gone(self):
        for is_same_buffer, gain in (True, 0), (False, 10):
            p = Program(devices=2)
            near, far, other = p.buffer(), p.buffer(), p.buffer()
            here, there = p.stream("non-blocking"), p.stream("non-blocking", 1)
            p.launch(there, 10, far if is_same_buffer else other)
            p.sync(there)
            p.peer_copy(near, far, here)
            p.launch(here, 10, near)
            p.sync(here)
            self.assert_time(self.analyse(p)["total_gain_ns"], gain)

    def test_an_event_of_a_whole_device(self):
        for device, gain in (1, 4), (2, 10):
            p = self.begin(16)
            p.wait_event(self.second, p.record_device(device))
            p.launch(self.second, 10, self.near)
            self.assert_gain(p, gain)

    def test_a_whole_device_waits_for_an_event(self):
        for device, gain in (0, 4), (2, 10):
            p = self.begin(16)
            p.device_waits(device, p.record(self.there))
            p.launch(self.second, 10, self.near)
            self.assert_gain(p, gain)


class PartialTraces(ProgramCase):
    def altered(self, script):
        p = Program()
        path = self.save(in_turn(p, [[p.buffer()] for _ in range(4)]), script)
        return self.report(path), self.text("--all", "--streams", path)

    def test_ids_survive_shifted_lines_and_other_folders(self):
        before, _ = self.altered("")
        after, _ = self.altered("UPDATE frames SET line = line + 7, offset = offset * 3, "
                                "file = '/moved' || file")
        self.assertEqual(*([each["id"] for each in report["findings"]]
                           for report in (before, after)))
        self.assertEqual(warnings(after)[0]["sites"][0]["line"],
                         warnings(before)[0]["sites"][0]["line"] + 7)

    def test_two_lines_are_two_findings(self):
        p = Program()
        stream, data, host = p.stream(), p.buffer(), p.buffer("pageable")
        p.copy(data, host, stream)
        p.copy(host, data, stream)
        self.assertEqual([each["rule"] for each in self.analyse(p)["findings"]],
                         ["pageable-copy"] * 2)

    def test_two_calls_on_one_line_keep_their_own_findings(self):
        p = Program()
        for stream, data in [(p.stream(), p.buffer()) for _ in range(4)]:
            p.launch(stream, 10, data), p.sync(stream)
        self.assert_warns(p, "host-wait", 30, "cudaStreamSynchronize", 3)

    def test_no_gain_comes_from_after_the_last_gpu_record(self):
        report, _ = self.altered("DELETE FROM operation_log WHERE id > 2")
        self.assertLessEqual(report["total_gain_ns"], report["traces"][0]["span_ns"])

    def test_two_lines_of_two_processes_stay_two_findings(self):
        first, second = Program(), Program()
        for stream, data in [(first.stream(), first.buffer()) for _ in range(4)]:
            first.launch(stream, 10, data), first.sync(stream)
        for stream, data in [(second.stream(), second.buffer()) for _ in range(4)]:
            second.launch(stream, 10, data), second.sync(stream)
        paths = [self.scratch / "first.db", self.scratch / "second.db"]
        first.save(paths[0]), second.save(paths[1])
        found = warnings(self.report(*paths))
        self.assertEqual([finding["processes"] for finding in found], [1, 1])

    def test_missing_gpu_records(self):
        for script in ("DELETE FROM operation_log WHERE id = 2",
                       "UPDATE operation_log SET start_ns = NULL WHERE id = 2"):
            report, text = self.altered(script)
            trace = report["traces"][0]
            self.assertEqual((trace["complete"], trace["dropped_records"]), (False, 1))
            self.assertIn("missing", text)
            self.assertIsNone(report["total_gain_ns"])

    def test_unreturned_call(self):
        report, text = self.altered(
            "UPDATE call_log SET duration_ns = NULL, result = NULL "
            "WHERE id = (SELECT max(id) FROM call_log);"
            "UPDATE meta SET value = 'recording' WHERE key = 'state'")
        self.assertFalse(report["traces"][0]["complete"])
        self.assertIn("not closed", text)
        self.assert_time(warnings(report)[0]["gain_ns"], 30)

    def test_no_stacks(self):
        report, text = self.altered("UPDATE call_log SET stack = NULL; DELETE FROM stacks")
        site = warnings(report)[0]["sites"][0]
        self.assertEqual([site[key] for key in ("api", "file", "line", "function", "module")],
                         ["cudaStreamSynchronize", None, None, None, None])
        self.assertIn("no call stack", text)

    def test_no_debug_information(self):
        report, text = self.altered("UPDATE frames SET file = NULL, line = NULL")
        site = warnings(report)[0]["sites"][0]
        self.assertEqual([site[key] for key in ("file", "line", "function", "module")],
                         [None, None, "main", "/app/app"])
        self.assertRegex(text, r"--> app\+0x[0-9a-f]+ in main\(\)")
        self.assertEqual(text.count("Build with -g"), 1)

    def test_no_calls_at_all(self):
        report = self.report(self.save(Program()))
        self.assertEqual((report["findings"], report["total_gain_ns"]), ([], None))


if __name__ == "__main__":
    harness.main()
