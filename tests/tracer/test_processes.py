"""Which file each process writes."""

import socket

import harness
from tracing import Trace, TracerTest


def labelled(run, label):
    return [call for call in run.calls if call.label == label]


class Output(TracerTest):
    def test_default_name(self):
        run = self.record("brief")
        self.assertEqual(run.trace.path, run.folder / f"cuwhy-runtime13-{run.pid}.db")

    def test_pattern(self):
        run = self.record("brief", CUWHY_OUTPUT="%n %h %q{RANK} 100%% %p.db", RANK=7)
        self.assertEqual(run.trace.path.name,
                         f"runtime13 {socket.gethostname()} 7 100% {run.pid}.db")

    def test_absolute_path(self):
        path = self.scratch / "elsewhere.db"
        run = self.record("brief", CUWHY_OUTPUT=path)
        self.assert_holds_calls(Trace(path), run.calls)

    def test_two_processes_never_share_a_file(self):
        runs = [self.start("paused", folder=self.scratch, CUWHY_OUTPUT="same.db") for _ in range(3)]
        for run in runs:
            run.wait_for_pause()
        for run in runs:
            run.finish()
        traces = {trace.meta("pid"): trace for trace in runs[0].traces()}
        self.assertEqual(set(traces), {run.pid for run in runs})
        for run in runs:
            self.assert_holds_calls(traces[run.pid], run.calls)

    def test_a_file_that_is_no_trace_is_kept(self):
        precious = self.scratch / "notes.db"
        precious.write_text("not a trace")
        run = self.record("brief", folder=self.scratch, CUWHY_OUTPUT=precious.name)
        self.assertEqual(precious.read_text(), "not a trace")
        (trace,) = [trace for trace in run.traces() if trace.path != precious]
        self.assert_holds_calls(trace, run.calls)


class Children(TracerTest):
    def assert_a_trace_each(self, run):
        self.assertEqual(run.facts["child status"], 0)
        traces = {trace.meta("pid"): trace for trace in run.traces()}
        self.assertEqual(len(traces), 2)
        for pid, trace in traces.items():
            self.assert_holds_calls(trace, [call for call in run.calls if call.pid == pid])
            self.assert_sound(trace, "closed")
            self.assertEqual(trace.meta("cupti"), "active")
        self.assertEqual(traces[labelled(run, "brief")[0].pid].meta("parent_pid"), run.pid)

    def test_fork_before_cuda_starts(self):
        self.assert_a_trace_each(self.record("fork-first"))

    def test_fork_and_exec(self):
        self.assert_a_trace_each(self.record("fork-exec"))

    def test_fork_after_cuda_starts_leaves_the_parents_trace_alone(self):
        run = self.record("fork-later")
        self.assertEqual((run.facts["child status"], run.stderr), (0, ""))
        self.assert_holds_calls(run.trace, labelled(run, "parent"))
        self.assert_sound(run.trace, "closed")
        self.assertEqual(run.trace.value("SELECT count(*) FROM kernels"), 2)

    def test_exec_starts_a_new_trace(self):
        run = self.record("exec", CUWHY_OUTPUT="%p.db")
        traces = {trace.meta("state"): trace for trace in run.traces()}
        self.assertEqual(set(traces), {"died", "closed"})
        self.assert_holds_calls(traces["died"], labelled(run, "before"))
        self.assert_holds_calls(traces["closed"], labelled(run, "brief"))

    def test_a_surviving_child_does_not_keep_the_trace_open(self):
        run = self.start("orphan").wait_for_pause()
        run.trace.wait_for("SELECT * FROM meta WHERE key = 'state' AND value = 'died'")
        self.assert_holds_calls(run.finish().trace, run.calls)


class StaticChildren(Children):
    program = "static"


if __name__ == "__main__":
    harness.main()
