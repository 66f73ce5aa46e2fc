/* Calls, and the streams, events, contexts and allocations that they name. */
#include "feed.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* cmocka's state */

enum { LEGACY = STREAM_HANDLE_LEGACY, PER_THREAD = STREAM_HANDLE_PER_THREAD };

static void copy(call_kind kind, uint64_t handle, memory_range source)
{
    source.mode = ACCESS_READ;
    memory_range ranges[] = {source, {.address = 1, .mode = ACCESS_WRITE, .memory = MEMORY_DEVICE}};
    whole_call(kind, ARGUMENTS(.stream = handle, .range_count = 2), ranges, SUCCESS);
}

static void launch_with(uint64_t address)
{
    whole_call(CALL_LAUNCH, ARGUMENTS(.pointer_count = 1), &(pointer_argument){address, 2, 8},
               SUCCESS);
}

static void open_call_is_written_and_then_replaced(void **state)
{
    enter_call(1, CALL_DEVICE_SYNC, 0);
    CALL(CALL_OTHER, .thread = 2);
    const char *sql = "SELECT id, thread, start_ns, duration_ns, tracer_ns, result FROM call_log";
    assert_rows(sql, "1|1|1000|-|-|-; 2|2|2000|1000|0|0");
    exit_call(EXIT(.result = 700, .tracer_ns = 5));
    assert_rows(sql, "1|1|1000|3000|5|700; 2|2|2000|1000|0|0");
}

static void default_streams_belong_to_context_and_thread(void **state)
{
    for (uint64_t handle = LEGACY; handle <= PER_THREAD; handle++) {
        CALL(CALL_LAUNCH, .stream = handle);
        CALL(CALL_LAUNCH, .stream = handle, .thread = 2);
        CALL(CALL_LAUNCH, .stream = handle, .context = 0xc1, .device = 1);
    }
    assert_rows("SELECT stream, stream_kind, device, hazard FROM calls",
                "1|legacy|0|default-stream; 1|legacy|0|default-stream; 2|legacy|1|default-stream; "
                "3|per-thread|0|-; 4|per-thread|0|-; 5|per-thread|1|-");
}

static void first_call_shares_the_context_that_it_made(void **state)
{
    whole_call(CALL_MEMSET, ARGUMENTS(.stream = LEGACY, .device = -1), NULL,
               EXIT(.context = CONTEXT));
    CALL(CALL_LAUNCH, .stream = LEGACY);
    assert_rows("SELECT * FROM contexts", "1|0");
    assert_rows("SELECT context, stream FROM call_log", "1|1; 1|1");
}

static void reused_handles_are_new_rows(void **state)
{
    CREATE(CALL_STREAM_CREATE, 80, .value = 1, .priority = -2);
    CALL(CALL_STREAM_DESTROY, .stream = 80);
    CREATE(CALL_STREAM_CREATE, 80, .value = 0);
    CREATE(CALL_EVENT_CREATE, 90, .value = 2);
    CALL(CALL_EVENT_DESTROY, .event = 90);
    CALL(CALL_EVENT_RECORD, .event = 90, .stream = 80);
    assert_rows("SELECT kind, priority, created_by, destroyed_by FROM streams",
                "non-blocking|-2|1|2; blocking|0|3|-");
    assert_rows("SELECT * FROM events", "1|90|2|4; 2|90|-|-");
    assert_rows("SELECT stream, event FROM call_log WHERE id = 6", "2|2");
}

static void descriptions_fill_in_only_unknown_streams(void **state)
{
    CREATE(CALL_STREAM_CREATE, 80, .value = 0);
    CALL(CALL_LAUNCH, .stream = 81);
    for (uint64_t handle = 80; handle <= 82; handle++)
        SEND(RECORD_STREAM, stream_record, .handle = handle, .flags = 1, .priority = -1);
    CALL(CALL_LAUNCH, .stream = 82);
    CALL(CALL_LAUNCH, .stream = 83);
    assert_rows("SELECT kind, priority FROM streams",
                "blocking|0; non-blocking|-1; non-blocking|-1; unknown|-");
}

static void only_pointers_into_live_allocations_are_kept(void **state)
{
    CREATE(CALL_ALLOC, 1000, .value = 100);
    launch_with(1099);
    launch_with(1099);
    launch_with(1100);
    CALL(CALL_FREE, .address = 1000);
    launch_with(1099);
    assert_rows("SELECT access_set FROM call_log WHERE id IN (2, 3, 4, 6)", "1; 1; -; -");
    assert_rows("SELECT * FROM accesses", "1|0|argument|5|1|1099|-|-|-|2|8");
}

static void failed_calls_create_and_free_nothing(void **state)
{
    whole_call(CALL_ALLOC, ARGUMENTS(.value = 8), NULL, EXIT(.created = 500, .result = 2));
    whole_call(CALL_ALLOC, ARGUMENTS(.value = 8), NULL, EXIT(.created = 900, .created_bytes = 64));
    whole_call(CALL_FREE, ARGUMENTS(.address = 900), NULL, EXIT(.result = 1));
    assert_rows("SELECT address, bytes, created_by, freed_by FROM allocations", "900|64|2|-");
    assert_rows("SELECT value FROM call_log", "8; 64; -");
}

static void free_spares_a_racing_allocation(void **state)
{
    CREATE(CALL_ALLOC, 1000, .value = 100);
    enter_call(2, CALL_FREE, 0);
    send_arguments(ARGUMENTS(.thread = 2, .address = 1000), NULL);
    CREATE(CALL_ALLOC, 1000, .value = 50);
    exit_call(EXIT(.thread = 2));
    launch_with(1000);
    assert_rows("SELECT created_by, freed_by FROM allocations", "1|2; 3|-");
    assert_rows("SELECT allocation FROM accesses", "2");
}

static void stream_ordered_memory_is_named_until_it_is_reused(void **state)
{
    CREATE(CALL_ALLOC_ASYNC, 1000, .value = 300);
    CALL(CALL_FREE_ASYNC, .address = 1000);
    CALL(CALL_FREE_ASYNC, .address = 1000);
    CREATE(CALL_ALLOC_ASYNC, 1100, .value = 100);
    for (uint64_t address = 1099; address <= 1399; address += 100)
        launch_with(address);
    CALL(CALL_DEVICE_RESET, .value = 0);
    launch_with(1000);
    assert_rows("SELECT address, allocation FROM accesses", "1099|1; 1199|2; 1299|1");
    assert_rows("SELECT address, bytes, freed_by FROM allocations", "1000|300|2; 1100|100|9");
}

static void unmapping_ends_every_mapping_in_its_range(void **state)
{
    for (uint64_t address = 1000; address <= 1300; address += 100)
        CALL(CALL_MAP, .address = address, .value = 100);
    CALL(CALL_UNMAP, .address = 1000, .value = 300);
    assert_rows("SELECT freed_by FROM allocations", "5; 5; 5; -");
}

static void ranges_find_their_allocations(void **state)
{
    CALL(CALL_HOST_REGISTER, .address = 1000, .value = 100);
    copy(CALL_COPY_ASYNC, 80, (memory_range){.address = 1010, .memory = MEMORY_PINNED});
    for (uint64_t address = 2000; address <= 2008; address += 8)
        copy(CALL_COPY_ASYNC, 80,
             (memory_range){.address = address,
                            .memory = MEMORY_DEVICE,
                            .allocation_address = 2000,
                            .allocation_bytes = 16});
    assert_rows("SELECT memory, allocation FROM call_memory WHERE position = 0",
                "registered|1; device|2; device|2");
    assert_rows("SELECT address, bytes, created_by FROM allocations", "1000|100|1; 2000|16|-");
}

static void reset_ends_its_own_context_only(void **state)
{
    CREATE(CALL_ALLOC, 1000, .value = 8);
    CREATE(CALL_ALLOC, 2000, .value = 8, .context = 0xc1, .device = 1);
    CALL(CALL_EVENT_RECORD, .stream = LEGACY, .event = 90);
    CALL(CALL_DEVICE_RESET, .context = CONTEXT);
    CALL(CALL_EVENT_RECORD, .stream = LEGACY, .event = 90);
    assert_rows("SELECT freed_by FROM allocations", "4; -");
    assert_rows("SELECT context, destroyed_by FROM streams", "1|4; 3|-");
    assert_rows("SELECT event FROM call_log WHERE event", "1; 2");
}

static void hazards_follow_cudas_rules(void **state)
{
    copy(CALL_COPY, LEGACY, (memory_range){.bytes = 8, .memory = MEMORY_PAGEABLE});
    copy(CALL_COPY, PER_THREAD, (memory_range){.bytes = 8, .memory = MEMORY_PINNED});
    copy(CALL_COPY, PER_THREAD, (memory_range){.memory = MEMORY_DEVICE});
    CALL(CALL_FREE, .address = 0);
    CALL(CALL_FREE, .address = 8);
    CALL(CALL_STREAM_QUERY, .stream = LEGACY);
    CALL(CALL_LAUNCH, .stream = 80, .flags = CALL_PROGRAMMATIC);
    assert_rows("SELECT flags FROM call_log", "14; 2; 0; 0; 16; 0; 32");
}

static void capture_spreads_by_events_until_its_origin_ends_it(void **state)
{
    CALL(CALL_CAPTURE_BEGIN, .stream = 80);
    CALL(CALL_LAUNCH, .stream = 81);
    CALL(CALL_EVENT_RECORD, .stream = 80, .event = 90);
    CALL(CALL_STREAM_WAIT_EVENT, .stream = 81, .event = 90);
    whole_call(CALL_CAPTURE_END, ARGUMENTS(.stream = 81), NULL, EXIT(.result = 903));
    enter_call(1, CALL_LAUNCH, 0);
    send_arguments(ARGUMENTS(.stream = 81), NULL);
    SEND(RECORD_GRAPH_NODE, graph_node_record, .node = 7, .thread = 1);
    exit_call(SUCCESS);
    whole_call(CALL_CAPTURE_END, ARGUMENTS(.stream = 80), NULL, EXIT(.result = 904));
    CALL(CALL_STREAM_WAIT_EVENT, .stream = 81, .event = 90);
    CALL(CALL_LAUNCH, .stream = 80);
    assert_rows("SELECT id FROM calls WHERE captured", "3; 4; 6");
    assert_rows("SELECT * FROM graph_nodes", "7|-|6");
}

static void unsound_records_are_counted(void **state)
{
    enter_call(1, CALL_LAUNCH, 0);
    SEND(RECORD_ARGUMENTS, arguments_record, .thread = 1, .pointer_count = UINT32_MAX);
    SEND(RECORD_STACK, stack_record, .key = 1, .depth = 1);
    send_record(RECORD_API, &(api_record){.api = 99}, sizeof(api_record), "no NUL..", 8);
    SEND(RECORD_EXIT, stream_record, .handle = 0);
    SEND(RECORD_ENTER, enter_record, .thread = 1, .api = 99);
    OPERATION(.kind = OP_KIND_COUNT);
    assert_rows("SELECT value FROM meta WHERE key LIKE 'dropped%' ORDER BY key", "5; 1");
    assert_rows("SELECT id, duration_ns FROM call_log", "1|-");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACE_TEST(open_call_is_written_and_then_replaced),
        TRACE_TEST(default_streams_belong_to_context_and_thread),
        TRACE_TEST(first_call_shares_the_context_that_it_made),
        TRACE_TEST(reused_handles_are_new_rows),
        TRACE_TEST(descriptions_fill_in_only_unknown_streams),
        TRACE_TEST(only_pointers_into_live_allocations_are_kept),
        TRACE_TEST(failed_calls_create_and_free_nothing),
        TRACE_TEST(free_spares_a_racing_allocation),
        TRACE_TEST(stream_ordered_memory_is_named_until_it_is_reused),
        TRACE_TEST(unmapping_ends_every_mapping_in_its_range),
        TRACE_TEST(ranges_find_their_allocations),
        TRACE_TEST(reset_ends_its_own_context_only),
        TRACE_TEST(hazards_follow_cudas_rules),
        TRACE_TEST(capture_spreads_by_events_until_its_origin_ends_it),
        TRACE_TEST(unsound_records_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
