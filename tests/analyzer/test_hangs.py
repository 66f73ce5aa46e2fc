"""A call that has not returned gets the cause that its trace supports, and no other."""

import harness
from synthetic import ns
from test_ordering import OrderingCase

COOPERATIVE = 1 << 10
CAUSES = "lazy load", "cooperative", "has not returned", "semaphore"


class Hangs(OrderingCase):
    def begin(self):
        p = super().begin()
        self.recorded = 0
        return p

    def hang(self, p, seconds, script="", stream=None):
        """Ends with a wait that stays open. Only the first `recorded` operations have records."""
        began = p.now
        p.sync(stream)
        return self.faults(p, f"""
            DELETE FROM operation_log WHERE id > {self.recorded};
            UPDATE call_log SET duration_ns = NULL, result = NULL
                WHERE id = (SELECT max(id) FROM call_log);
            UPDATE meta SET value = 'died' WHERE key = 'state';
            INSERT INTO meta VALUES ('end_ns', {began + ns(seconds * 1000)}); {script}""")

    def assert_cause(self, found, cause, severity="error"):
        stuck, = found
        self.assertEqual(stuck["severity"], severity)
        self.assertEqual([each for each in CAUSES if each in stuck["message"]],
                         [cause] if cause else [])
        self.assertEqual("EAGER" in stuck["fix"], cause == "lazy load")

    def behind_a_spinner(self, microseconds=40, flags=0):
        p = self.begin()
        p.launch(self.first, 1, name="spin")
        p.launch(self.second, 1, name="fresh")
        call = p.tables["call_log"][-1]
        call["flags"] |= flags
        p._hold(call, call["start_ns"] + microseconds * 1000)
        return p

    def test_a_lazy_load(self):
        p = self.behind_a_spinner()
        found = self.hang(p, 2, stream=self.second)
        self.assert_cause(found, "lazy load")
        self.assertIn("The launch of fresh()", found[0]["message"])

    def test_no_lazy_load_if_the_launch_was_quick_or_loading_is_eager(self):
        self.assert_cause(self.hang(self.behind_a_spinner(5), 2), None)
        self.assert_cause(self.hang(
            self.behind_a_spinner(), 2,
            "INSERT INTO environment VALUES ('CUDA_MODULE_LOADING', 'EAGER');"), None)

    def test_a_cooperative_launch(self):
        p = self.behind_a_spinner(flags=COOPERATIVE)
        found = self.hang(p, 2, stream=self.second)
        self.assert_cause(found, "cooperative")
        self.assertIn("spin()", found[0]["message"])

    def test_queues_of_cooperative_kernels_may_only_be_long(self):
        for seconds, severity in (2, "note"), (100, "error"):
            p = self.begin()
            for stream in [self.first, self.second] * 10:
                p.launch(stream, 400)
                p.tables["call_log"][-1]["flags"] |= COOPERATIVE
            self.assert_cause(self.hang(p, seconds, stream=self.second), "cooperative", severity)

    def test_a_cooperative_launch_that_has_the_device_to_itself(self):
        p = self.begin()
        p.launch(self.first, 1, name="before")
        p.launch(self.first, 1)
        p.tables["call_log"][-1]["flags"] |= COOPERATIVE
        self.assert_cause(self.hang(p, 2), None)

    def test_a_host_function(self):
        for waits_for_it in True, False:
            p = self.begin()
            p.host_function(self.first, 1)
            running = len(p.tables["call_log"])
            p.launch(self.second, 1)
            self.assert_cause(self.hang(
                p, 2, f"INSERT INTO meta VALUES ('host_function_call', {running}), "
                      f"('host_function_since_ns', {p.now});",
                self.first if waits_for_it else self.second),
                "has not returned" if waits_for_it else None)

    def test_a_value_that_nobody_writes(self):
        p = self.begin()
        p._call("cuStreamWaitValue32", "stream-wait-value", self.first, [("read", self.host)])
        self.assert_cause(self.hang(p, 2, stream=self.first), "semaphore")

    def test_a_kernel_may_take_as_long_as_before(self):
        for seconds, stuck, recorded in (3, False, 1), (30, True, 1), (3, False, 0), (30, True, 0):
            p = self.begin()
            p.launch(self.first, 4000)
            p.sync()
            self.recorded = recorded
            p.launch(self.first, 4000)
            self.assertEqual([each["severity"] for each in self.hang(p, seconds)],
                             ["error"] * stuck)

    def test_a_blocking_copy_may_take_as_long_as_its_bytes_need(self):
        for size, severities in (3 << 30, []), (3 << 20, ["note"]):
            p = self.begin()
            data, host = p.buffer(size=size), p.buffer("pageable", size)
            p.launch(self.first, 1)
            began = p.now
            p.copy(host, data)
            found = self.faults(p, f"""
                DELETE FROM operation_log;
                UPDATE call_log SET duration_ns = NULL, result = NULL
                    WHERE id = (SELECT max(id) FROM call_log);
                UPDATE meta SET value = 'died' WHERE key = 'state';
                INSERT INTO meta VALUES ('end_ns', {began + ns(2000)})""")
            self.assertEqual([each["severity"] for each in found], severities)

    def test_work_that_still_ends(self):
        for seconds, stuck in (3.1, False), (5, True):
            p = self.begin()
            for step in range(31):
                p.launch(self.first, 100, name=f"step{step}")
            self.recorded = 30
            self.assertEqual(len(self.hang(p, seconds)), stuck)

    def test_a_queue_of_long_kernels_keeps_its_records_back(self):
        for seconds, severities in (2, []), (10, ["note"]), (100, ["error"]):
            p = self.begin()
            for _ in range(5):
                p.launch(self.first, 4000)
            self.assertEqual([each["severity"] for each in self.hang(p, seconds)], severities)

    def test_a_return_that_was_dropped(self):
        self.assert_cause(self.hang(self.behind_a_spinner(5), 2,
                                    "INSERT INTO meta VALUES ('dropped_calls', 1);"), None, "note")
        p = self.begin()
        p.sync()
        p.launch(self.first, 1)
        self.assertEqual(self.faults(p, f"""
            UPDATE call_log SET duration_ns = NULL WHERE id = (SELECT max(id) - 1 FROM call_log);
            UPDATE meta SET value = 'died' WHERE key = 'state';
            INSERT INTO meta VALUES ('end_ns', {ns(5000)});"""), [])


if __name__ == "__main__":
    harness.main()
