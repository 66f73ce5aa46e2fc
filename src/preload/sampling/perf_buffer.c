#include "preload/sampling/perf_buffer.h"

#include "preload/sampling/descriptors.h"

#include <string.h>
#include <sys/mman.h>

enum {
    /* Holds 30 ms of samples, for when the sampler has to wait for a processor. */
    DATA_BYTES = 1 << 18,
    /* The buffers are locked memory, and this many take 16 MiB. */
    MOST_BUFFERS = 64,
};

/* The stack follows, and then the number of its bytes that are valid. */
typedef struct {
    struct perf_event_header header;
    int64_t time_ns;
    uint64_t abi;
    perf_registers registers;
    uint64_t stack_bytes;
} sample_head;

typedef struct {
    struct perf_event_header header;
    uint64_t id, count;
} loss_notice;

static int buffer_count;

static size_t mapped_bytes(void)
{
    return (size_t)getpagesize() + DATA_BYTES;
}

void open_perf_buffer(perf_buffer *buffer, int32_t tid)
{
    *buffer = (perf_buffer){.fd = buffer_count < MOST_BUFFERS ? open_perf_clock(tid) : -1};
    if (buffer->fd < 0)
        return;
    void *page = map_descriptor(buffer->fd, mapped_bytes());
    if (page == MAP_FAILED) {
        close_descriptor(&buffer->fd);
        return;
    }
    buffer->page = page;
    buffer_count++;
}

void close_perf_buffer(perf_buffer *buffer)
{
    if (buffer->page) {
        munmap(buffer->page, mapped_bytes());
        buffer_count--;
    }
    buffer->page = NULL;
    close_descriptor(&buffer->fd);
}

static void copy_out(const perf_buffer *buffer, uint64_t position, void *copy, size_t bytes)
{
    const char *data = (const char *)buffer->page + getpagesize();
    size_t offset = position % DATA_BYTES;
    size_t first = bytes < DATA_BYTES - offset ? bytes : DATA_BYTES - offset;
    memcpy(copy, data + offset, first);
    memcpy((char *)copy + first, data, bytes - first);
}

static void copy_stack(const perf_buffer *buffer, uint64_t position, thread_snapshot *snapshot)
{
    static char stack[PERF_STACK_BYTES];
    uint64_t valid_bytes = 0;
    copy_out(buffer, position + sizeof stack, &valid_bytes, sizeof valid_bytes);
    snapshot->stack = stack;
    snapshot->stack_bytes = valid_bytes < sizeof stack ? valid_bytes : sizeof stack;
    copy_out(buffer, position, stack, snapshot->stack_bytes);
}

static perf_sample sample_of(const sample_head *head)
{
    const perf_registers *from = &head->registers;
    perf_sample sample = {head->time_ns,
                          {.pc = from->pc, .sp = from->sp, .fp = from->fp, .knows_fp = true}};
#ifdef __aarch64__
    sample.snapshot.link = from->link;
#endif
    return sample;
}

bool drain_perf_buffer(perf_buffer *buffer, code_time *sums, int64_t wanted_from_ns,
                       perf_sample *latest)
{
    if (!buffer->page)
        return false;
    uint64_t end = __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE);
    uint64_t position = buffer->page->data_tail, stack_position = 0;
    if (position == end)
        return false;
    refresh_code_map();
    for (sample_head head; position < end; position += head.header.size) {
        copy_out(buffer, position, &head, sizeof head);
        if (!head.header.size)
            break;
        if (head.header.type == PERF_RECORD_LOST) {
            loss_notice loss;
            copy_out(buffer, position, &loss, sizeof loss);
            sums->lost += (int64_t)loss.count;
        } else if (head.header.type == PERF_RECORD_SAMPLE && head.abi == PERF_SAMPLE_REGS_ABI_64 &&
                   head.stack_bytes == PERF_STACK_BYTES) {
            count_code_time(sums, head.registers.pc);
            *latest = sample_of(&head);
            stack_position = position + sizeof head;
        }
    }
    if (stack_position && latest->time_ns >= wanted_from_ns)
        copy_stack(buffer, stack_position, &latest->snapshot);
    __atomic_store_n(&buffer->page->data_tail, end, __ATOMIC_RELEASE);
    return stack_position;
}
