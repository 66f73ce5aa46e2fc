"""Jobs of several ranks, whose true gains come from simulating the fixed job."""

import random
import subprocess
import sys

import harness
from applications import DATA_LOADER
from distributed import EPOCH, JobCase, length, simulate
from reporting import warnings
from synthetic import ns

STEPS = 20


def never(rank, step):
    return False


def rank_1(rank, step):
    return rank.number == 1


def in_turn(rank, step):
    return rank.number == step % rank.size


def data_parallel(rank, sleeps=never, loads=never, is_slow=never, jitter=0, waits=True):
    """The first of two reductions runs beside the rest of the backward pass."""
    noise = random.Random(rank.number)
    for step in range(STEPS):
        rank.work(noise.uniform(0, jitter))
        if sleeps(rank, step):
            rank.sleep(20)  # sleep
        if loads(rank, step):
            rank.pause(12, DATA_LOADER, blocked=True)  # loader
        rank.launch(rank.compute, 10 if is_slow(rank, step) else 4, name="forward")  # forward
        rank.follow(rank.side, rank.compute)
        yield rank.all_reduce(rank.side, 3)
        rank.launch(rank.compute, 4, name="backward")
        rank.follow(rank.side, rank.compute)
        yield rank.all_reduce(rank.side, 2, size=1024)  # last bucket
        rank.follow(rank.compute, rank.side)
        rank.launch(rank.compute, 1, name="update")
        if waits:
            rank.sync(rank.compute)
    rank.sync(rank.compute)


def pipeline(rank, sleeps=never):
    for step in range(STEPS):
        if rank.number:
            yield rank.receive(rank.compute, 0.5, rank.number - 1)
            rank.sync(rank.compute)
        if sleeps(rank, step):
            rank.sleep(20)  # sleep
        if rank.number % 2:
            rank.launch(rank.compute, 3, name="odd_stage")
        else:
            rank.launch(rank.compute, 3, name="even_stage")
        if rank.number + 1 < rank.size:
            yield rank.send(rank.compute, 0.5, rank.number + 1)
            yield rank.receive(rank.compute, 0.5, rank.number + 1)
        rank.launch(rank.compute, 2, name="backward")
        if rank.number:
            yield rank.send(rank.compute, 0.5, rank.number - 1)
        rank.sync(rank.compute)


def solver(rank, sleeps=never):
    for step in range(STEPS):
        rank.launch(rank.compute, 5)
        rank.sync(rank.compute)
        if sleeps(rank, step):
            rank.sleep(20)  # sleep
        yield rank.mpi_all_reduce(0.2)


class Stragglers(JobCase):
    def assert_late(self, program, size, ranks, mark, fixed=None, **options):
        report = self.judge(program, size, **options)
        first = report["findings"][0]
        self.assertEqual([each["rule"] for each in warnings(report) if each["rule"] != "host-wait"],
                         ["straggler"])
        self.assertEqual((first["rule"], first["ranks"]), ("straggler", ranks))
        self.assert_blames(first, mark)
        real = length(simulate(program, size, **options))
        real -= length(simulate(program, size, **fixed or {}))
        self.assert_about(first["gain_per_step_ns"], real / STEPS, within=0.1)
        self.assertFalse(first["upper_bound"])
        return first

    def assert_even(self, program, size, **options):
        self.assertEqual(self.found(self.judge(program, size, **options), "straggler"), [])

    def test_names_the_rank_its_host_and_what_it_did(self):
        for size in 2, 4:
            late = self.assert_late(data_parallel, size, [1], "sleep", sleeps=rank_1)
            self.assertRegex(late["message"], "Rank 1 on host node1 was always late.* 20 ms "
                             "sleeping here.* waited in AllReduce at train.py")

    def test_gain_is_only_what_the_gpu_does_not_hide(self):
        self.assert_late(data_parallel, 2, [1], "sleep", dict(waits=False), sleeps=rank_1,
                         waits=False)

    def test_a_pause_that_queued_work_hides_is_no_lateness(self):
        self.assert_even(data_parallel, 2, waits=False,
                         loads=lambda rank, step: rank.number == 1 and step % 2)

    def test_slow_kernels(self):
        late = self.assert_late(data_parallel, 4, [1], "forward", is_slow=rank_1)
        self.assertIn("6 ms more running GPU work", late["message"].replace(".0 ", " "))

    def test_a_slow_loader_gets_the_loaders_advice_once(self):
        late = self.assert_late(data_parallel, 4, [1], "loader", loads=rank_1)
        self.assertIn("num_workers", late["fix"])

    def test_lateness_that_moves(self):
        for size in 2, 4:
            late = self.assert_late(data_parallel, size, list(range(size)), "sleep", sleeps=in_turn)
            self.assertIn("moves around", late["message"])

    def test_one_rank_at_times(self):
        late = self.assert_late(data_parallel, 4, [2], "sleep",
                                sleeps=lambda rank, step: rank.number == 2 and step % 4 == 2)
        self.assertNotRegex(late["message"], "always|moves")

    def test_half_of_the_ranks(self):
        self.assert_late(data_parallel, 4, [2, 3], "sleep", sleeps=lambda rank, _: rank.number > 1)

    def test_even_jobs(self):
        self.assert_even(data_parallel, 2)
        self.assert_even(data_parallel, 8, jitter=2)
        self.assert_even(pipeline, 4)
        self.assert_even(solver, 4)

    def test_a_pause_in_all_ranks_at_once_is_no_lateness(self):
        self.assert_even(data_parallel, 4, sleeps=lambda rank, step: step % 4 == 2)
        self.assert_even(solver, 4, sleeps=lambda rank, step: step % 4 == 2)

    def test_pipeline(self):
        for size in 2, 4:
            self.assert_late(pipeline, size, [1], "sleep", sleeps=rank_1)

    def test_a_late_receiver_hides_the_time_that_its_message_takes(self):
        def ping_pong(rank, sleeps=never):
            rank.buffers_messages = True
            for step in range(STEPS):
                if sleeps(rank, step):
                    rank.sleep(30)  # sleep
                if rank.number:
                    yield rank.receive(rank.compute, 4, 0)
                rank.launch(rank.compute, 2)
                yield rank.send(rank.compute, 4, 1 - rank.number)
                if not rank.number:
                    yield rank.receive(rank.compute, 4, 1)
                rank.sync(rank.compute)
        self.assert_late(ping_pong, 2, [1], "sleep", sleeps=rank_1)

    def test_blocking_mpi_by_its_samples(self):
        late = self.assert_late(solver, 4, [1], "sleep", sleeps=rank_1)
        self.assertIn("waited in a blocking call of MPI", late["message"])
        self.assert_late(solver, 4, [0, 1, 2, 3], "sleep", sleeps=in_turn)

    def test_a_rank_that_spins_in_mpi_on_a_crowded_host(self):
        # A thread that waits for a processor gives samples without a stack.
        queued = "UPDATE samples SET stack = NULL WHERE NOT blocked AND id % 8"
        for sleeps, late in (rank_1, [[1]]), (never, []):
            report = self.report(self.save_job(simulate(solver, 4, sleeps=sleeps), script=queued))
            found = self.found(report, "straggler")
            self.assertEqual([each["ranks"] for each in found], late)
            for each in found:
                self.assert_about(each["gain_per_step_ns"], 20, within=0.1)

    def test_ranks_on_one_gpu_are_compared_by_their_hosts_alone(self):
        for options, expected in (dict(is_slow=rank_1), 0), (dict(sleeps=rank_1), 1):
            folder = self.save_job(simulate(data_parallel, 2, **options),
                                   script="UPDATE devices SET uuid = 'GPU-1'")
            self.assertEqual(len(self.found(self.report(folder), "straggler")), expected)


class OneModel(JobCase):
    def test_waiting_is_not_gpu_work(self):
        report = self.judge(data_parallel, 2, sleeps=rank_1)
        prompt, late = report["jobs"][0]["ranks"]
        self.assert_about(prompt["waiting_ns"], 20)
        self.assertLess(late["waiting_ns"], ns(0.1))
        for rank in prompt, late:
            self.assert_about(rank["transfer_ns"], 5)
        self.assert_about(late["critical_path_ns"] + prompt["critical_path_ns"], 29)
        self.assertGreater(late["critical_path_ns"], ns(27))
        parts = {part["name"]: part["ns"] for part in report["traces"][0]["steps"]["parts"]}
        self.assert_about(parts["waiting for other ranks"], 16.5)

    def test_a_fix_gains_only_what_the_slowest_rank_allows(self):
        def everyone(rank, step):
            return True
        for options in dict(), dict(is_slow=rank_1):
            report = self.judge(data_parallel, 2, loads=everyone, **options)
            loader, = [each for each in warnings(report) if each["rule"] == "host-bound"]
            self.assert_about(loader["gain_per_step_ns"], 12, within=0.1)
            self.assertEqual((loader["upper_bound"], loader["ranks"]), (False, [0, 1]))

        report = self.judge(data_parallel, 2, sleeps=rank_1, loads=lambda rank, _: not rank.number)
        self.assertNotIn("host-bound", [each["rule"] for each in warnings(report)])
        self.assert_about(self.found(report, "straggler")[0]["gain_per_step_ns"], 8)

    def test_clocks_are_aligned_by_the_collectives(self):
        for program in data_parallel, pipeline:
            ranks = simulate(program, 4, sleeps=rank_1)
            skewed = self.report(self.save_job(
                ranks, lambda number: {"origin_ns": EPOCH + number * ns(700)}))
            for rank in skewed["jobs"][0]["ranks"]:
                self.assertAlmostEqual(rank["clock_error_ns"] / 1e6, rank["rank"] * 700, delta=2)
            self.assertEqual(skewed["findings"][0]["ranks"], [1])
            self.assert_about(skewed["findings"][0]["gain_per_step_ns"], 20, within=0.1)

    def test_groups_of_their_own(self):
        def two_levels(rank):
            pair = range(rank.number // 2 * 2, rank.number // 2 * 2 + 2)
            for _ in range(STEPS):
                if rank.number == 3:
                    rank.sleep(10)
                rank.launch(rank.compute, 3)
                yield rank.all_reduce(rank.compute, 1, pair, group=pair[0] + 1)
                rank.launch(rank.compute, 3, name="second")
                yield rank.all_reduce(rank.compute, 1)
                rank.sync(rank.compute)
        late, = self.found(self.judge(two_levels, 4), "straggler")
        self.assertEqual(late["ranks"], [3])
        self.assert_about(late["gain_per_step_ns"], 10)

    def test_collectives_without_numbers_are_counted(self):
        report = self.report(self.save_job(simulate(data_parallel, 2, sleeps=rank_1),
                                           script="UPDATE collectives SET sequence = NULL"))
        self.assert_about(report["findings"][0]["gain_per_step_ns"], 20)

    def test_messages_in_a_communicator_that_does_not_tell_its_ranks(self):
        report = self.report(self.save_job(simulate(pipeline, 4, sleeps=rank_1),
                                           script="UPDATE communicators SET rank = NULL"))
        self.assert_about(report["findings"][0]["gain_per_step_ns"], 20)

    def test_two_jobs_in_one_report_stay_apart(self):
        late = self.save_job(simulate(data_parallel, 2, sleeps=rank_1))
        even = self.save_job(simulate(data_parallel, 4), script="UPDATE communicators SET hash = 9")
        report = self.report(late, even)
        self.assertEqual(sorted(job["size"] for job in report["jobs"]), [2, 4])
        self.assertEqual(len(self.found(report, "straggler")), 1)

    def test_ranks_that_cannot_be_matched_get_no_clean_verdict(self):
        for script in "", "DELETE FROM collectives", "DELETE FROM collectives WHERE id % 2":
            report = self.report(self.save_job(simulate(data_parallel, 2), script=script))
            self.assertEqual("not all waits for other ranks" in report["verdict"]["sentence"],
                             bool(script))

    def test_a_missing_rank_is_named(self):
        folder = self.save_job(simulate(data_parallel, 4, sleeps=rank_1))
        (folder / "0003.db").unlink()
        report = self.report(folder)
        self.assertEqual(report["jobs"][0]["missing_ranks"], [3])
        self.assertEqual([report["findings"][0][name] for name in ("ranks", "upper_bound")],
                         [[1], True])
        self.assertEqual(self.found(report, "stuck"), [])
        self.assertIn("There is no trace of rank 3.", self.text(folder))

    def test_many_ranks_read_as_one_screen(self):
        ranks = simulate(data_parallel, 64, sleeps=lambda rank, _: rank.number == 37)
        lines = self.output(self.save_job(ranks)).splitlines()
        self.assertLess(len(lines), 50)
        self.assertRegex("\n".join(lines[:12]),
                         r"(?s)64 ranks on 64 hosts.*rank 37\n.*ranks 0-36, 38-63")


class ExposedCommunication(JobCase):
    def exposed(self, program, **options):
        report = self.judge(program, 2, **options)
        return report["jobs"][0], self.found(report, "exposed-communication")

    def test_shares_and_the_reason(self):
        for options in {}, dict(sleeps=rank_1):
            job, (note,) = self.exposed(data_parallel, **options)
            self.assert_about(job["exposed_ns"], 2)
            self.assert_about(job["hidden_ns"], 3)
            self.assert_blames(note, "last bucket")
            self.assertIn("was told to wait for it at once", note["message"])
            self.assertEqual((note["severity"], note["gain_ns"]), ("note", None))

    def test_other_reasons(self):
        def program(rank, how):
            for _ in range(STEPS):
                rank.launch(rank.compute, 4)
                rank.follow(rank.side, rank.compute)
                yield rank.all_reduce(rank.compute if how == "same stream" else rank.side, 3)
                if how == "host waited":
                    rank.sync(rank.side)
                rank.launch(rank.compute, 4 if how == "hidden" else 1, name="other")
                rank.follow(rank.compute, rank.side)
        for how in "same stream", "host waited", "ended first":
            self.assertIn(how, self.exposed(program, how=how)[1][0]["message"])
        job, notes = self.exposed(program, how="hidden")
        self.assertEqual(notes, [])
        self.assert_about(job["hidden_ns"], 3)


def training(rank, batches=STEPS, skips_at=None, size_of_loss=4):
    for step in range(batches if rank.number == 2 else STEPS):
        rank.launch(rank.compute, 4)
        yield rank.all_reduce(rank.compute, 1)  # gradients
        if (rank.number, step) != (2, skips_at):
            yield rank.all_reduce(rank.compute, 0.1, size=size_of_loss)  # loss
        rank.sync(rank.compute)


class Hangs(JobCase):
    def stuck(self, lives_for, size=4, state="died", script="", **options):
        ranks = simulate(training, size, **options)
        meta = {"state": state, "end_ns": ns(length(ranks) + lives_for)}
        return self.found(self.report(self.save_job(ranks, lambda _: meta, script)), "stuck")

    def assert_names_rank_2(self, found, mark):
        self.assertEqual([(each["severity"], each["ranks"]) for each in found], [("error", [2])])
        self.assert_blames(found[0], mark)

    def test_a_rank_that_never_came(self):
        found = self.stuck(10_000, batches=STEPS - 1)
        self.assert_names_rank_2(found, "gradients")
        self.assertIn("Ranks 0-1, 3 entered the AllReduce", found[0]["message"])

    def test_a_rank_that_entered_another_collective(self):
        for size in 3, 4:
            self.assert_names_rank_2(self.stuck(10_000, size, skips_at=9), "loss")

    def test_a_skip_that_only_the_lines_show(self):
        self.assert_names_rank_2(self.stuck(10_000, skips_at=9, size_of_loss=4096), "loss")

    def test_a_job_that_was_killed_at_work(self):
        self.assertEqual(self.stuck(5, batches=STEPS - 1), [])

    def test_a_finished_job(self):
        self.assertEqual(self.stuck(10_000, state="closed"), [])

    def test_a_rank_whose_recording_ended_is_not_accused(self):
        script = "INSERT INTO windows SELECT 1, 0, 9e7, 'duration' FROM meta " \
                 "WHERE key = 'rank' AND value = 2"
        self.assertEqual(self.stuck(10_000, batches=STEPS - 1, script=script), [])

    def test_ranks_may_use_different_lines(self):
        def program(rank):
            for _ in range(STEPS):
                rank.launch(rank.compute, 4)
                if rank.number:
                    yield rank.all_reduce(rank.compute, 1)
                else:
                    yield rank.all_reduce(rank.compute, 1)
        self.assertEqual(self.found(self.judge(program, 2), "stuck"), [])


class RecordedJobs(JobCase):
    """On an H100, against the times of untraced runs."""

    def test_the_benchmarks_checks_hold(self):
        folder = harness.FIXTURES / "ranks"
        items = [path.name for path in folder.iterdir() if path.is_dir()]
        result = subprocess.run([sys.executable, "-B", harness.SOURCE / "bench" / "ranks.py",
                                 "report", folder, *items], capture_output=True, text=True)
        self.assertIn("4 of 4 items are on target", result.stdout, result.stderr)


if __name__ == "__main__":
    harness.main()
