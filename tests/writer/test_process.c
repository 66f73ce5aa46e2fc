/* The writer as a process: its ring, its file and its endings. */
#include "application.h"
#include "feed.h"

#include "writer/clock.h"
#include "writer/output_name.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter" /* cmocka's state */

#define START(...) start_application((writer_options){__VA_ARGS__})
#define assert_stored(sql, expected) assert_string_equal(query_file(TRACE, sql), expected)

static const char state_and_calls[] =
    "SELECT value, (SELECT count(*) FROM call_log) FROM meta WHERE key = 'state'";

static void assert_files(const char *pattern, size_t count)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    assert_int_equal(found.gl_pathc, count);
    globfree(&found);
}

static void launch_many(uint32_t count)
{
    for (uint32_t i = 1; i <= count; i++) {
        CALL(CALL_LAUNCH, .stream = 80, .correlation = i);
        OPERATION(.correlation = i);
    }
}

static void wait_until_stored(const char *sql, const char *expected)
{
    for (int tries = 0; tries < 3000 && strcmp(query_file(TRACE, sql), expected) != 0; tries++)
        sleep_ns(10 * MILLISECOND);
    assert_stored(sql, expected);
}

static void normal_exit_leaves_a_lone_file(void **state)
{
    application app = START(.output = TRACE);
    launch_many(100000); /* twice round the ring */
    app.control->dropped_calls = 3;
    assert_int_equal(exit_normally(app), WRITER_CLOSED);
    assert_files("*", 1);
    assert_stored(state_and_calls, "closed|100000");
    assert_stored("SELECT count(DISTINCT call) FROM operation_log", "100000");
    assert_stored("SELECT value FROM meta WHERE key = 'dropped_calls'", "3");
    assert_stored("PRAGMA journal_mode; PRAGMA application_id; PRAGMA user_version",
                  "delete; 1129666393; 1");
}

static void hang_is_readable_from_outside(void **state)
{
    application app = START(.output = TRACE);
    enter_call(1, CALL_DEVICE_SYNC, 0);
    wait_until_stored("SELECT api, duration_ns FROM calls", "device-sync|-");
    assert_stored(state_and_calls, "recording|1");
    die(app);
}

static void death_keeps_what_follows_half_written_records(void **state)
{
    application app = START(.output = TRACE);
    reserve(64);
    CALL(CALL_LAUNCH, .stream = 80);
    uint64_t *pending = reserve(64);
    pending[0] = RECORD_HEADER(RECORD_PENDING, 64);
    pending[1] = RECORD_HEADER(RECORD_ENTER, 32);
    CALL(CALL_LAUNCH, .stream = 80);
    assert_int_equal(die(app), WRITER_CLOSED);
    assert_files("*", 1);
    assert_stored(state_and_calls, "died|2");
}

static void scribbling_costs_only_what_it_hit(void **state)
{
    capture_stderr();
    application app = START(.output = TRACE);
    memset(reserve(64), 0x5a, 64);
    launch_many(2);
    exit_normally(app);
    assert_non_null(strstr(captured_stderr(), "overwrote cuwhy's buffer"));
    assert_stored(state_and_calls, "closed|2");
    assert_stored("SELECT value > 0 FROM meta WHERE key = 'dropped_calls'", "1");
}

static void impossible_folder_gets_one_line(void **state)
{
    capture_stderr();
    writer_state ending = exit_normally(START(.output = "/dev/null/t.db"));
    assert_string_equal(captured_stderr(),
                        "cuwhy: cannot write /dev/null/t.db: Not a directory; set "
                        "CUWHY_OUTPUT to a file in a writable folder. The program runs on "
                        "untraced\n");
    assert_int_equal(ending, WRITER_FAILED);
}

static void running_out_of_room_leaves_a_readable_trace(void **state)
{
    capture_stderr();
    application app = START(.output = TRACE, .file_size_limit = 1 << 20);
    launch_many(1);
    wait_until_stored(state_and_calls, "recording|1");
    launch_many(200000);
    writer_state ending = exit_normally(app);
    const char *said = captured_stderr();
    assert_int_equal(ending, WRITER_FAILED);
    assert_non_null(strstr(said, TRACE ": File too large; raise the limit"));
    assert_string_equal(strchr(said, '\n'), "\n");
    assert_stored("PRAGMA integrity_check; SELECT min(id) FROM call_log", "ok; 1");
}

static void existing_files_are_kept(void **state)
{
    capture_stderr();
    for (int i = 0; i < 3; i++)
        exit_normally(START(.output = TRACE));
    assert_string_equal(captured_stderr(),
                        "cuwhy: trace.db exists, so the trace goes to trace-4711.db\n"
                        "cuwhy: trace.db exists, so the trace goes to trace-4711-2.db\n");
    assert_files("*.db", 3);
}

static void run_replaces_an_older_trace_once(void **state)
{
    exit_normally(START(.output = TRACE));
    application app = START(.output = TRACE, .manifest = "manifest");
    launch_many(1);
    exit_normally(app);
    assert_files("*.db", 1);
    exit_normally(START(.output = TRACE, .manifest = "manifest"));
    assert_files("*.db", 2);
    assert_stored(state_and_calls, "closed|1");
}

static void run_spares_foreign_files_and_traces_in_use(void **state)
{
    application running = START(.output = TRACE);
    exit_normally(START(.output = TRACE, .manifest = "manifest"));
    assert_stored(state_and_calls, "recording|0");
    exit_normally(running);
    close(creat("notes", 0600));
    assert_int_equal(truncate("notes", 4096), 0);
    exit_normally(START(.output = "notes", .manifest = "manifest"));
    assert_files("*-4711.db", 2);
}

static void assert_name(const char *pattern, const char *expected, const char *problem_part)
{
    char *problem = NULL;
    char *name = expand_output_name(pattern, "/bin/app", 7, &problem);
    assert_string_equal(name, expected);
    assert_true(problem_part ? problem && strstr(problem, problem_part) : !problem);
    free(name);
    free(problem);
}

static void output_names_expand(void **state)
{
    setenv("CUWHY_TEST_RANK", "%p", true);
    assert_int_equal(mkdir("out", 0700), 0);
    assert_name(NULL, "cuwhy-app-7.db", NULL);
    assert_name("%n-%p-%%-%q{CUWHY_TEST_RANK}", "app-7-%-%p", NULL);
    assert_name("out", "out/cuwhy-app-7.db", NULL);
    assert_name("new/", "new/cuwhy-app-7.db", NULL);
    assert_name("r%q{CUWHY_TEST_UNSET}", "r7", "%q{CUWHY_TEST_UNSET}, which is not set");
    assert_name("a%z%q{b%", "a%z%q{b%", "'%z'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(normal_exit_leaves_a_lone_file),
        FOLDER_TEST(hang_is_readable_from_outside),
        FOLDER_TEST(death_keeps_what_follows_half_written_records),
        FOLDER_TEST(scribbling_costs_only_what_it_hit),
        FOLDER_TEST(impossible_folder_gets_one_line),
        FOLDER_TEST(running_out_of_room_leaves_a_readable_trace),
        FOLDER_TEST(existing_files_are_kept),
        FOLDER_TEST(run_replaces_an_older_trace_once),
        FOLDER_TEST(run_spares_foreign_files_and_traces_in_use),
        FOLDER_TEST(output_names_expand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
