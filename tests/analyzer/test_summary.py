"""What a report leads with, what it leaves out, and when it makes no claim."""

import harness
from reporting import ProgramCase, through, warnings
from synthetic import Program, ns


class JointGains(ProgramCase):
    def test_a_fix_that_needs_a_far_better_one_is_headed_by_what_it_adds(self):
        p = Program()
        first, second, third = [(p.stream(), p.buffer()) for _ in range(3)]
        p.launch(first[0], 40, first[1], name="solve")
        p.sync(first[0])
        p.launch(second[0], 40, second[1])
        p.copy(p.buffer("pageable", 50000), first[1].chunks(1000)[0], first[0])
        p.launch(third[0], 5, third[1])
        p.sync()
        path = self.save(p)
        better, lesser = warnings(self.report(path))
        self.assertEqual(lesser["needs"], [better["id"]])
        self.assert_time(lesser["joint_gain_ns"], 40)
        self.assertRegex(self.text(path),
                         r"save about 35 ms.* save about 5.0 ms \(6%\) with another fix")

    def test_fixes_that_gain_nothing_alone_are_headed_by_their_joint_gain(self):
        text = self.text(harness.FIXTURES / "hidden-pair-broken.db")
        self.assertEqual(text.count("save about 3.8 ms a step"), 2)
        self.assertEqual(text.count("with another fix, and nothing alone"), 2)


class PoorFit(ProgramCase):
    def late_by(self, delay):
        p = Program()
        stream, data = p.stream(), p.buffer()
        for _ in range(10):
            p.launch(stream, 5, data)
            stream.done += ns(delay)
        p.sync()
        return self.save(p)

    def test_it_withdraws_the_headline_s_claim(self):
        path = self.late_by(5)
        self.assertTrue(self.report(path)["traces"][0]["poor_fit"])
        self.assertIn("does not fit this run", self.output(path).splitlines()[0])
        self.assertRegex(self.text(path), r"4\d\.\d% of the span is unexplained\. That is too much")
        self.assertNotIn("Nothing to gain", self.text(path))

    def test_a_little_unexplained_time_does_not(self):
        path = self.late_by(0.1)
        self.assertFalse(self.report(path)["traces"][0]["poor_fit"])
        self.assertNotIn("does not fit", self.text(path))

    def test_it_is_said_for_the_last_of_many_processes(self):
        paths = [self.late_by(0) for _ in range(12)] + [self.late_by(5)]
        last = self.text(*paths).split("== /")[-1]
        self.assertRegex(last, r"12\.db: .* does not fit this run")


class FailedCalls(ProgramCase):
    NCCL = through("nvidia/nccl/lib/libnccl.so.2")

    def failing(self, api, kind, script, then_works=True):
        p = Program()
        stream = p.stream()
        p.launch(stream, 1)
        p.slow(api, kind, 0.01)["result"] = 98
        if then_works:
            p.launch(stream, 1)
        return self.save(p, script)

    def test_a_question_that_a_library_asked_is_left_out(self):
        path = self.failing("cudaFuncGetAttributes", "module-load", self.NCCL)
        self.assertNotIn("failed:", self.text(path))
        self.assertIn("failed: cudaFuncGetAttributes returned 98", self.text("--all", path))
        failure, = self.report(path)["traces"][0]["failed_calls"]
        self.assertTrue(failure["expected"])

    def test_other_failures_are_shown(self):
        for why, path in {
            "the user asked": self.failing("cudaFuncGetAttributes", "module-load", ""),
            "no work followed": self.failing("cudaFuncGetAttributes", "module-load", self.NCCL,
                                             then_works=False),
            "it is no question": self.failing("cudaMalloc", "alloc", self.NCCL),
        }.items():
            with self.subTest(why):
                self.assertIn("returned 98", self.text(path))


class OneOffCosts(ProgramCase):
    def test_a_cost_is_given_with_the_steps_that_repay_it(self):
        p = Program()
        stream = p.stream()
        for _ in range(21):
            p.launch(stream, 0.3)
            p.slow("cudaDeviceGetAttribute", "inquiry", 1)
        self.assertIn("It costs 1.0 ms once, and pays after 2 steps.", self.text(self.save(p)))

    def test_a_fix_that_costs_nothing_has_no_such_line(self):
        self.assertNotIn(" once, and pays", self.text(harness.FIXTURES / "host-wait-broken.db"))


class LibraryFrames(ProgramCase):
    def test_those_under_the_user_s_line_are_shown(self):
        p = Program()
        lanes = [(p.stream(), p.buffer()) for _ in range(2)]
        for stream, data in lanes * 3:
            p.launch(stream, 5, data)
            with p.inside("torch/amp/grad_scaler.py", "GradScaler.step", "item"):
                p.sync(stream)
        path = self.save(p)
        site = warnings(self.report(path))[0]["sites"][0]
        self.assertEqual(([frame["function"] for frame in site["via"]], site["operator"]),
                         (["GradScaler.step"], "aten::item"))
        self.assertIn("via: GradScaler.step() at grad_scaler.py:7 > aten::item", self.text(path))

    def test_a_direct_call_has_none(self):
        self.assertNotIn("via:", self.text(harness.FIXTURES / "host-wait-broken.db"))


class Ranges(ProgramCase):
    def test_work_from_outside_is_not_counted_as_the_range_s(self):
        p = Program()
        stream, data = p.stream(), p.buffer()
        for _ in range(3):
            with p.nvtx("solve"):
                p.launch(stream, 10, data)
            p.launch(stream, 20, data)
        p.sync()
        text = self.text("--range", "solve", self.save(p))
        self.assertIn("spent 40 ms on other work", text)
        self.assertIn("device 0 busy 30 ms", text)
        self.assertNotIn("other work", self.text(self.save(p)))


if __name__ == "__main__":
    harness.main()
