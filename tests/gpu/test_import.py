#!/usr/bin/env python3
"""One program, recorded by Nsight Systems and by cuwhy, gets the same top finding."""

from gpu_support import harness, needs_gpu, nsight, runs

EXAMPLES = ["blocking-copy", "default-stream", "host-wait", "implicit-sync", "lazy-load",
            "pageable-copy"]


@needs_gpu
class Imported(harness.TestCase):
    def compare(self, name):
        nsys = nsight.find_nsys()
        if not nsys:
            self.skipTest("no nsys")
        recorded, imported = self.scratch / "recorded.db", self.scratch / "imported.db"
        runs.time_example(name, "broken", recorded)
        export = nsight.profile(nsys, runs.example_command(name, "broken"), self.scratch)
        runs.succeeded(runs.run([harness.CUWHY, "import", export, "-o", imported]))
        for trace in (recorded, imported):
            top = [(each["rule"], each["severity"]) for each in runs.report(trace)["findings"][:1]]
            self.assertEqual(top, [(name, "warning")], trace.name)


for example in EXAMPLES:
    setattr(Imported, f"test_{example.replace('-', '_')}",
            lambda self, name=example: self.compare(name))

if __name__ == "__main__":
    harness.main()
