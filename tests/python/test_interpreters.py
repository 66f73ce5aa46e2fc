"""Interpreters that are loaded late, and those that cannot be read."""

import os

import harness
from scripting import BUILT, ScriptTest, for_each_python, python_part


class Interpreters(ScriptTest):
    @for_each_python(wanted=lambda python: python.readable and os.path.exists(python.library))
    def test_loaded_after_cuda_started_and_unloaded_before_it_ends(self, python):
        run = self.play(python, "threads", host=(BUILT / "host", python.library))
        self.assert_stacks_are_pythons(run)
        (after,) = run.stacks[9999]
        self.assertEqual((after[0].function, python_part(after)), ("main", []))

    @for_each_python(wanted=lambda python: not python.readable)
    def test_unsupported_gives_native_frames(self, python):
        run = self.play(python, "native")
        self.assertRegex(run.trace.meta("python_frames"), r"^off: .*supported")
        (stack,) = run.stacks[1]
        self.assertEqual((stack[0].function, python_part(stack)), ("fill_in_extension", []))

    def test_impostors_give_native_frames_and_a_reason(self):
        for version, code_size, reason in [
                ("3.99.0", 192, "only releases"), ("3.12.0a1", 192, "only releases"),
                ("", 0, "only releases"), ("3.13.1", 200, "lacks"), ("3.12.1", 8, "code objects"),
                ("3.10.1", 176, "frames are not"), ("3.12.1", 192, "frames are not")]:
            with self.subTest(version=version, reason=reason):
                trace = self.record(BUILT / "libpython-impostor.so", program=BUILT / "host",
                                    IMPOSTOR_VERSION=version, IMPOSTOR_CODE_SIZE=code_size).trace
                self.assertRegex(trace.meta("python_frames"), f"^off: .*{reason}")
                self.assertEqual(trace.value(
                    "SELECT f.function FROM calls c JOIN stack_frames f USING (stack) "
                    "WHERE api = 'cudaStreamSynchronize' AND depth = 0"), "Py_BytesMain")

    def test_a_native_program_says_nothing_of_python(self):
        trace = self.record("pipeline").trace
        self.assertEqual((trace.meta("python"), trace.meta("python_frames")), (None, None))


if __name__ == "__main__":
    harness.main()
