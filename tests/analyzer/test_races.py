"""How unordered-access weighs its evidence: a kernel's code, its signature, the rest of the run,
and how the two sides ran."""

import contextlib

import harness
from synthetic import MB50, Program
from test_ordering import OrderingCase

ERROR, POSSIBLE, QUIET = ["error"], ["note"], []
TORCH = ("torch/nn/modules/module.py", "Module._call_impl", "mul")


def coded(p, uses, offset=None):
    """Says what the code of the kernel that was just launched does."""
    call = p.tables["call_log"][-1]
    call["value"] = None if offset is None else offset + 1
    row = dict(function=call["function"], uses=uses)
    if row not in p.tables["parameter_uses"]:
        p.tables["parameter_uses"].append(row)


def in_a_struct(p, word):
    """Makes the only pointer of the kernel that was just launched a word of a struct."""
    p.tables["accesses"][-1]["parameter_offset"] = 8 * word
    function = p.tables["functions"][-1]
    function["name"] = f"{function['name'].partition('(')[0]}(Params)"


@contextlib.contextmanager
def library(p, name):
    module = p._intern("modules", path=f"/usr/lib/{name}")
    p.library_frames = [p._intern("frames", language="native", module=module, offset=1)]
    yield
    p.library_frames = []


class RaceCase(OrderingCase):
    def assert_shown(self, program, severities):
        found = self.faults(program)
        self.assertEqual([each["severity"] for each in found], severities)
        return found[0] if found else None

    def pair(self, first, second, between=lambda p: None, offsets=(None, None), **options):
        p = self.begin()
        p.launch(self.first, 2, self.data, name=f"kernel_{first}")
        coded(p, first, offsets[0])
        between(p)
        p.launch(self.second, 1, self.data, name=f"kernel_{second}", **options)
        coded(p, second, offsets[1])
        return p


class Code(RaceCase):
    def test_what_each_side_does(self):
        for first, second, shown in (
                ("w", "r", ERROR), ("r", "w", ERROR), ("R", "w", ERROR), ("m", "m", ERROR),
                ("w", "m", ERROR), ("w", "A", ERROR), ("A", "r", ERROR), ("m", "w", POSSIBLE),
                ("W", "r", POSSIBLE), ("r", "r", QUIET), ("u", "u", QUIET), ("A", "a", QUIET),
                ("w", "-", QUIET), ("f", "w", QUIET), ("W", "W", QUIET)):
            with self.subTest(first=first, second=second):
                self.assert_shown(self.pair(first, second), shown)

    def test_different_kernels_may_each_have_their_own_fields(self):
        for element, shown in ("Particle", POSSIBLE), ("float4", ERROR):
            p = self.pair("w", "r")
            for function in p.tables["functions"]:
                function["name"] = f"{function['name'].partition('(')[0]}({element}*)"
            self.assert_shown(p, shown)

    def test_a_word_that_reaches_an_address_is_no_leftover(self):
        for uses, shown in ("-?", ERROR), ("??", QUIET):
            p = self.begin()
            p.launch(self.first, 2, self.data, name="produce")
            coded(p, "w")
            with library(p, "libcublas.so.13"):
                p.launch(self.second, 1, self.data, name="gemm")
            coded(p, uses)
            in_a_struct(p, word=1)
            self.assert_shown(p, shown)

    def test_offsets_tell_chunks_apart(self):
        self.assert_shown(self.pair("M", "M", offsets=(0, 0)), ERROR)
        self.assert_shown(self.pair("M", "M", offsets=(0, 64)), QUIET)

    def test_bounds_that_change_may_select_chunks(self):
        self.assert_shown(self.pair("m", "m", offsets=(64, 64)), ERROR)
        self.assert_shown(self.pair("m", "m", offsets=(64, 128)), POSSIBLE)

    def test_a_flag_may_order_the_data(self):
        for flag, shown in ("f", QUIET), ("r", ERROR):
            p = self.begin()
            ready = p.buffer(size=4)
            p.launch(self.first, 2, self.data, ready, name="publish")
            coded(p, f"w,{flag}")
            p.launch(self.second, 2, self.data, ready, name="subscribe")
            coded(p, f"r,{flag}")
            self.assert_shown(p, shown)

    def test_a_copy_may_raise_a_flag(self):
        for use, shown in ("f", QUIET), ("r", ERROR):
            p = self.begin()
            stop = p.buffer(size=4)
            p.launch(self.first, 2, stop)
            coded(p, use)
            p.memset(stop, self.second)
            self.assert_shown(p, shown)

    def test_a_border_has_a_writer_of_its_own(self):
        p = self.begin()
        for stream, name, use in ((self.second, "border", "w"), (self.first, "interior", "w"),
                                  (self.second, "pack", "r")):
            p.launch(stream, 2, self.data, name=name)
            coded(p, use)
        self.assertNotIn("error", [each["severity"] for each in self.faults(p)])


class Timing(RaceCase):
    def test_a_lazy_load_leaves_even_a_sure_pair_possible(self):
        for loads, shown in (True, POSSIBLE), (False, ERROR):
            p = self.begin()
            p.copy(self.data, p.buffer("pinned"), self.first)
            p.launch(self.second, 1, self.data, loads=loads)
            self.assert_shown(p, shown)

    def test_the_fix_names_every_stream_that_races(self):
        p = self.begin()
        third = p.stream("non-blocking")
        for stream in self.first, third:
            p.launch(stream, 2, self.data.read_only())
        p.memset(self.data, self.second)
        self.assertRegex(self.assert_shown(p, ERROR)["fix"], r"stream 2\b.* the same for stream 5")

    def test_luck_leaves_a_possible_race(self):
        found = self.assert_shown(self.pair("w", "r", lambda p: p.work(5)), POSSIBLE)
        self.assertIn("Only the timing of this run", found["message"])
        self.assert_shown(self.pair("w", "r", lambda p: p.sync(self.first)), QUIET)

    def test_running_against_the_order_of_issue(self):
        p = self.begin()
        p.launch(self.first, 5)
        p.launch(self.first, 1, self.data, name="produce")
        p.launch(self.second, 1, self.data.read_only(), name="consume")
        self.assertIn("issued later ran first", self.assert_shown(p, ERROR)["message"])

    def test_a_free_is_no_order(self):
        def free(p, waits):
            p.free(p.buffer())
            if waits:
                p.sync()

        found = self.assert_shown(self.pair("w", "r", lambda p: free(p, False)), POSSIBLE)
        self.assertIn("Only cudaFree at", found["message"])
        self.assert_shown(self.pair("w", "r", lambda p: free(p, True)), QUIET)

    def test_a_fix_that_removes_the_fence_says_so(self):
        for writer, warns in ("w", True), ("r", False):
            p = self.pair(writer, "r", loads=True)
            p.sync()
            findings = {each["rule"]: each for each in self.report(self.save(p))["findings"]}
            self.assertEqual("First fix the race" in findings["lazy-load"]["fix"], warns)
            self.assertEqual("unordered-access" in findings, warns)


class WithoutCode(RaceCase):
    def test_a_kernel_that_fills_fresh_memory_writes(self):
        for uploaded, shown in (False, ERROR), (True, QUIET):
            p = self.begin()
            if uploaded:
                p.copy(self.data, self.host)
                p.sync()
            p.launch(self.first, 2, p.buffer(), self.data, name="first")
            p.launch(self.second, 1, p.buffer(), self.data.read_only(), name="second")
            self.assert_shown(p, shown)

    def test_two_writers_may_be_atomics(self):
        p = self.begin()
        for stream in self.first, self.second:
            p.launch(stream, 2, self.data)
        self.assert_shown(p, QUIET)


class Ranges(RaceCase):
    def test_a_copy_past_the_pointer(self):
        for has_own_writer, shown in (False, ERROR), (True, QUIET):
            p = self.begin()
            part = self.data.chunks(4)[2]
            if has_own_writer:
                p.launch(self.second, 1, part, name="other")
            p.launch(self.first, 2, self.data)
            coded(p, "w")
            p.copy(self.host, part, self.second)
            self.assert_shown(p, shown)

    def test_chunks_in_a_neighbour_s_stream(self):
        for uploads in True, False:
            for shift, shown in (0, QUIET), (1, ERROR):
                p = self.begin()
                streams = self.first, self.second, self.third
                for number, chunk in enumerate(self.data.chunks(3)):
                    if uploads:
                        p.copy(chunk, self.host, streams[number])
                    p.launch(streams[(number + shift) % 3], 2, self.data)
                    coded(p, "M", offset=number * 1000)
                    if not uploads:
                        p.copy(self.host.chunks(3)[number], chunk, streams[number])
                self.assert_shown(p, shown)


class Libraries(RaceCase):
    def test_its_own_streams_are_its_own_business(self):
        for name, shown in ("libcudnn.so.9", QUIET), ("libmine.so", ERROR):
            p = self.begin()
            with library(p, name):
                own = p.stream("non-blocking")
            p.memset(self.data, own)
            p.launch(self.second, 1, self.data)
            self.assert_shown(p, shown)

    def test_its_own_pinned_memory_is_a_status(self):
        for memory, shown in ("pinned", QUIET), ("device", ERROR):
            p = self.begin()
            with library(p, "libcudnn.so.9"):
                own = p.buffer(memory)
                for stream in self.first, self.second:
                    p.launch(stream, 2, own)
                    coded(p, "w")
            self.assert_shown(p, shown)


class PyTorch(RaceCase):
    def test_an_optimizer_s_step_under_a_checkpoint(self):
        for operator, shown in ("_fused_adamw_", ERROR), ("_foreach_norm_Scalar", QUIET):
            p = self.begin()
            with p.inside(*TORCH):
                p.copy(p.buffer("pinned"), self.data, self.first)
            with p.inside(*TORCH[:2], operator):
                p.launch(self.second, 1, self.data, name="multi_tensor_apply_kernel")
            in_a_struct(p, word=0)
            self.assert_shown(p, shown)

    def prefetch(self, waits, reuses, other_tensors=0):
        """Two tensors of one segment are uploaded aside, and read at two lines."""
        p = Program()
        side, main = p.stream("non-blocking"), p.stream("non-blocking")
        host, blocks = p.buffer("pinned"), p.buffer(size=40 * MB50).chunks(40)
        with p.inside(*TORCH):
            for lap in range(3):
                images, labels = blocks[0 if reuses else 2 * lap:][:2]
                p.copy(images, host, side)
                p.copy(labels, host, side)
                if waits:
                    p.wait_event(main, p.record(side))
                p.launch(main, 5, images.read_only())
                p.launch(main, 5, labels.read_only())
                for tensor in blocks[-1].chunks(other_tensors) if other_tensors else ():
                    p.launch(main, 0.001, tensor)
        return p

    def test_one_missing_wait_is_one_finding(self):
        found = self.assert_shown(self.prefetch(waits=False, reuses=False), ERROR)
        self.assertRegex(found["fix"], r"^wait_stream\(\) is lacking")
        self.assertRegex(found["message"],
                         "reads through .* upload in stream 2 writes .* lacking at app.cu")

    def test_a_block_that_is_reused_lacks_record_stream(self):
        for other_tensors in 0, 600:
            found = self.assert_shown(self.prefetch(True, True, other_tensors), ERROR)
            self.assertRegex(found["fix"], r"^record_stream\(\) is lacking")

    def test_neighbours_in_a_segment_do_not_race(self):
        self.assert_shown(self.prefetch(waits=True, reuses=False, other_tensors=600), QUIET)


if __name__ == "__main__":
    harness.main()
