"""The table of offsets, against each interpreter's own headers."""

import os
import shutil
import subprocess

import harness
from scripting import PROGRAMS, for_each_python


def can_be_checked(python):
    return python.readable and os.path.exists(f"{python.headers}/Python.h") and shutil.which("cc")


class Layout(harness.TestCase):
    @for_each_python(wanted=can_be_checked)
    def test_offsets(self, python):
        program = self.scratch / "offsets"
        subprocess.run(["cc", "-w", "-I", python.headers, "-I", harness.SOURCE / "src", "-x", "c",
                        PROGRAMS / "offsets.c.in", "-o", program], check=True)
        self.assertEqual(subprocess.check_output([program], text=True), "checked\n")


if __name__ == "__main__":
    harness.main()
