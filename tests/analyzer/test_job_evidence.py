"""Jobs that look as if a rank were late or absent, and traces that tell less than they seem to."""

import shutil

import harness
from applications import DATA_LOADER
from distributed import EPOCH, JobCase, length, simulate
from synthetic import ns
from test_jobs import STEPS, data_parallel, in_turn, never, pipeline, rank_1

RANK = "(SELECT CAST(value AS INTEGER) FROM meta WHERE key = 'rank')"
WITHOUT_NUMBERS = "UPDATE collectives SET sequence = NULL;"
# Each all-reduce of three ranks becomes one group of a send and a receive, around a ring.
AS_RING = f"""
    INSERT INTO collectives SELECT NULL, communicator, 'Recv', sequence, ({RANK} + 2) % 3, bytes,
        time_ns, stack, call FROM collectives;
    UPDATE collectives SET function = 'Send', peer = ({RANK} + 1) % 3 WHERE peer IS NULL;"""


def every_fourth(rank, step):
    return step % 4 == 2


def profile(number):
    return {"source": "pytorch"}


def drifting(millionths):
    """Each rank's clock is this much faster than that of the rank before."""
    def scaled(column):
        return f"{column} = CAST({column} * (1 + {millionths}e-6 * {RANK}) AS INTEGER)"
    return f"""
        UPDATE call_log SET {scaled("start_ns")}, {scaled("duration_ns")};
        UPDATE operation_log SET {scaled("start_ns")}, {scaled("duration_ns")};
        UPDATE samples SET {scaled("time_ns")};
        UPDATE collectives SET {scaled("time_ns")};
        UPDATE meta SET {scaled("value")} WHERE key = 'end_ns';"""


def recorded_from(rank, time):
    return f"""
        INSERT INTO windows SELECT 1, {ns(time)}, 1e11, 'exit' WHERE {RANK} = {rank};
        DELETE FROM collectives WHERE time_ns < {ns(time)} AND {RANK} = {rank};
        DELETE FROM operation_log WHERE start_ns < {ns(time)} AND {RANK} = {rank};
        DELETE FROM call_log WHERE start_ns < {ns(time)} AND id > 2 AND {RANK} = {rank};"""


def loop(rank, sleeps=never, loads=never, work=lambda rank, step: 4, steps=STEPS, pause=10):
    for step in range(steps):
        if loads(rank, step):
            rank.pause(30, DATA_LOADER, blocked=True)
        if sleeps(rank, step):
            rank.sleep(pause)  # sleep
        rank.launch(rank.compute, work(rank, step))
        yield rank.all_reduce(rank.compute, 1)
        rank.launch(rank.compute, 1, name="update")
        rank.sync(rank.compute)


def stages(rank, work=(3, 3, 3, 3), batches=1, sleeps=never, stops=None):
    before, after = rank.number - 1, rank.number + 1
    for step in range(STEPS):
        if stops == (rank.number, step):
            return
        if sleeps(rank, step):
            rank.sleep(30)
        for source, to in [(before, after)] * batches + [(after, before)] * batches:
            if source in range(rank.size):
                yield rank.receive(rank.compute, 0.2, source)
            rank.launch(rank.compute, work[rank.number], name=f"pass_{to > source}")
            if to in range(rank.size):
                yield rank.send(rank.compute, 0.2, to)
        rank.sync(rank.compute)


def pairs_then_all(rank, stops=None, swaps=None):
    pair = range(rank.number // 2 * 2, rank.number // 2 * 2 + 2)
    for step in range(STEPS):
        if stops == (rank.number, step):
            return
        groups = [dict(members=pair, group=pair[0] + 1), {}]
        for group in groups[::-1] if swaps == (rank.number, step) else groups:
            rank.launch(rank.compute, 3)
            yield rank.all_reduce(rank.compute, 1, **group)
            rank.sync(rank.compute)


class EvidenceCase(JobCase):
    def late_ranks(self, report):
        return [each["ranks"] for each in self.found(report, "straggler")]

    def assert_rank_1_loses(self, report, time):
        self.assertEqual(self.late_ranks(report), [[1]])
        self.assert_about(self.found(report, "straggler")[0]["gain_per_step_ns"], time)

    def assert_not_replayed(self, report):
        self.assertIsNone(report["jobs"][0]["exposed_ns"])
        self.assertEqual({rank["transfer_ns"] for rank in report["jobs"][0]["ranks"]}, {None})
        self.assertEqual({each["upper_bound"] for each in self.found(report, "host-wait")}, {True})
        self.assertEqual(self.found(report, "stuck"), [])


class Lateness(EvidenceCase):
    def test_a_pause_in_all_stages_of_a_pipeline(self):
        self.assertEqual(self.late_ranks(self.judge(stages, 4, sleeps=every_fourth)), [])
        report = self.judge(stages, 4, sleeps=lambda *at: rank_1(*at) and every_fourth(*at),
                            work=(1, 1, 1, 1))
        self.assertEqual(self.late_ranks(report), [[1]])

    def test_stages_that_pause_one_after_the_other(self):
        self.assertEqual(self.late_ranks(self.judge(pipeline, 2, sleeps=in_turn)), [[0, 1]])

    def test_a_late_rank_is_not_blamed_for_what_all_do(self):
        for options in (dict(loads=every_fourth),
                        dict(work=lambda rank, step: 20 if step % 5 == 3 else 4),
                        dict(work=lambda rank, step: 4 if step < STEPS / 2 else 8)):
            self.assert_rank_1_loses(self.judge(loop, 4, sleeps=rank_1, **options), 10)

    def test_a_larger_stage_counts_only_if_stages_work_side_by_side(self):
        self.assertEqual(self.late_ranks(self.judge(stages, 4, work=(3, 3, 3, 8))), [])
        self.assertIn([3], self.late_ranks(self.judge(stages, 4, work=(3, 3, 3, 8), batches=4)))

    def test_a_single_pause_gains_no_more_than_it_took(self):
        report = self.judge(loop, 4, pause=500, sleeps=lambda *at: rank_1(*at) and at[1] == 9)
        late, = self.found(report, "straggler")
        self.assertEqual(late["severity"], "note")
        self.assert_about(late["gain_ns"], 500, within=0.005)

    def test_slow_last_steps_say_nothing_of_earlier_ones(self):
        ranks = simulate(loop, 2, steps=40, sleeps=lambda *at: rank_1(*at) and at[1] >= 30)
        late, = self.found(self.report(self.save_job(ranks, script=recorded_from(0, 181))),
                           "straggler")
        self.assert_about(late["gain_ns"], 90, within=0.15)

    def test_collectives_in_graphs(self):
        def program(rank, **options):
            rank.graphs = {}
            yield from loop(rank, **options)
        self.assert_rank_1_loses(self.judge(program, 2, sleeps=rank_1), 10)
        even = self.judge(program, 2)
        self.assertEqual(self.found(even, "straggler") + self.found(even, "stuck"), [])

    def test_grouped_sends_and_receives(self):
        ranks = simulate(loop, 3, sleeps=rank_1)
        self.assert_rank_1_loses(self.report(self.save_job(ranks, script=AS_RING)), 10)


class Matching(EvidenceCase):
    def test_drift_is_no_transfer(self):
        ranks = simulate(loop, 2, work=lambda *_: 2000, sleeps=rank_1, pause=300)
        job, = self.report(self.save_job(ranks, script=drifting(200)))["jobs"]
        self.assert_about(job["ranks"][0]["transfer_ns"], 1, within=0.3)

    def test_drift_along_a_pipeline(self):
        ranks = simulate(stages, 4, work=[300] * 4)
        job, = self.report(self.save_job(ranks, script=drifting(200)))["jobs"]
        for rank in job["ranks"]:
            self.assert_about(rank["waiting_ns"], 1800, within=0.01)

    def test_profiles_whose_numbers_differ(self):
        ranks = simulate(data_parallel, 2, sleeps=in_turn)
        for shift in 0, 1, 2:
            report = self.report(self.save_job(
                ranks, lambda number: {**profile(number), "host": "node"},
                f"UPDATE collectives SET sequence = sequence + {shift} * {RANK}"))
            if shift:
                self.assert_not_replayed(report)
            else:
                self.assertEqual(self.late_ranks(report), [[0, 1]])

    def test_profiles_that_are_counted_from_different_steps(self):
        for program, in_step in (data_parallel, 2), (pipeline, 1):
            ranks = simulate(program, 2, sleeps=in_turn)
            cut = f"DELETE FROM collectives WHERE sequence < {in_step} AND {RANK} = 1;"
            cut_both = cut + f"DELETE FROM collectives WHERE sequence >= {in_step * (STEPS - 1)} " \
                             f"AND {RANK} = 0;"
            for script in cut, cut_both:
                self.assert_not_replayed(
                    self.report(self.save_job(ranks, profile, script + WITHOUT_NUMBERS)))
            whole = self.report(self.save_job(ranks, profile, WITHOUT_NUMBERS))
            self.assertEqual(self.late_ranks(whole), [[0, 1]])

    def test_waiting_in_unmatched_collectives_is_no_transfer(self):
        self.assert_not_replayed(self.report(self.save_job(
            simulate(data_parallel, 2, sleeps=rank_1),
            script="UPDATE collectives SET call = NULL WHERE bytes = 4096")))

    def test_waiting_for_a_missing_rank_is_not_exposed_communication(self):
        folder = self.save_job(simulate(data_parallel, 4, sleeps=rank_1))
        (folder / "0001.db").unlink()
        report = self.report(folder)
        self.assertIsNone(report["jobs"][0]["exposed_ns"])
        self.assertEqual(self.found(report, "exposed-communication"), [])


class Runs(EvidenceCase):
    def test_two_runs_keep_their_own_stragglers(self):
        first = self.save_job(simulate(loop, 2, sleeps=rank_1))
        for script in "", "UPDATE communicators SET hash = 9":
            second = self.save_job(simulate(loop, 2, sleeps=lambda rank, _: not rank.number),
                                   lambda _: {"origin_ns": EPOCH + ns(60_000)}, script)
            self.assertEqual(sorted(self.late_ranks(self.report(first, second))), [[0], [1]])

    def test_profiles_of_different_runs_make_no_job(self):
        ranks = simulate(loop, 2, sleeps=rank_1)
        folder = self.save_job(
            ranks, lambda number: {**profile(number), "origin_ns": EPOCH + number * ns(60_000)})
        self.assertEqual(self.report(folder)["jobs"], [])

    def test_a_trace_that_is_given_twice(self):
        folder = self.save_job(simulate(loop, 2, sleeps=rank_1))
        shutil.copy(folder / "0001.db", folder / "copy.db")
        self.assert_rank_1_loses(self.report(folder), 10)


class Absence(EvidenceCase):
    def hung(self, ranks, meta=lambda number: {}, script=""):
        killed = {"state": "died", "end_ns": ns(length(ranks) + 10_000)}
        return self.save_job(ranks, lambda number: {**killed, **meta(number)}, script)

    def accused(self, folder):
        found = self.found(self.report(folder), "stuck")
        return [(each["severity"], each["ranks"]) for each in found]

    def test_the_end_of_a_chain_of_waits(self):
        for program in stages, pairs_then_all:
            for rank in range(4):
                folder = self.hung(simulate(program, 4, stops=(rank, 9)))
                self.assertEqual(self.accused(folder), [("error", [rank])])

    def test_a_chain_that_leaves_the_traces(self):
        folder = self.hung(simulate(pairs_then_all, 4, stops=(3, 9)))
        (folder / "0003.db").unlink()
        self.assertEqual(self.accused(folder), [])

    def test_ranks_that_wait_for_each_other(self):
        folder = self.hung(simulate(pairs_then_all, 2, swaps=(1, 9)))
        self.assertEqual(self.accused(folder), [("error", [0, 1])])
        self.assertIn("The ranks wait in a circle", self.text(folder))

    def test_a_rank_that_died(self):
        ranks = simulate(pairs_then_all, 4, stops=(3, 9))
        for state, expected in ("died", [("note", [3])]), ("running", []):
            ended = {"state": state, "end_ns": ranks[3].now + ns(1)}
            folder = self.hung(ranks, lambda number: ended if number == 3 else {})
            self.assertEqual(self.accused(folder), expected)
            self.assertEqual("rank 3 died before entering" in self.text(folder), bool(expected))

    def test_a_branch_long_before_a_hang(self):
        def program(rank):
            for step in range(STEPS - (rank.number == 2)):
                rank.launch(rank.compute, 4)
                yield rank.all_reduce(rank.compute, 1)
                if step == 5 and rank.number:
                    yield rank.all_reduce(rank.compute, 1, size=4)
                elif step == 5:
                    yield rank.all_reduce(rank.compute, 1, size=4)
                rank.sync(rank.compute)
        self.assertEqual(self.accused(self.hung(simulate(program, 4))), [("error", [2])])

    def test_a_long_wait_before_a_rank_was_recorded(self):
        def program(rank):
            rank.work(900 * (rank.number == 2))
            yield rank.all_reduce(rank.compute, 1, group=7)
            rank.sync(rank.compute)
            yield from loop(rank)
        folder = self.save_job(simulate(program, 3), script=recorded_from(1, 920))
        self.assertEqual(self.accused(folder), [])

    def test_a_profile_that_ends_is_no_exit(self):
        ranks = simulate(loop, 2, pause=900, sleeps=lambda *at: rank_1(*at) and at[1] == STEPS - 1)
        script = f"DELETE FROM collectives WHERE sequence = {STEPS - 1} AND {RANK} = 1"
        for source, expected in ("cuwhy", [("error", [1])]), ("pytorch", []):
            folder = self.save_job(ranks, lambda number: {
                "source": source, **({"end_ns": ns(120)} if number else {})}, script)
            self.assertEqual(self.accused(folder), expected)

    def test_a_profile_gives_each_ranks_own_sizes(self):
        script = f"UPDATE collectives SET function = 'Gather', bytes = bytes * {RANK}"
        self.assertEqual(self.accused(self.save_job(simulate(loop, 2), profile, script)), [])


if __name__ == "__main__":
    harness.main()
