#include "application.h"

#include "feed.h"

#include "cuwhy/settings.h"
#include "writer/clock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define FILE_BYTES (RING_CONTROL_BYTES + RING_DATA_BYTES)

static ring_control *current;

static uint64_t *word_at(uint64_t position)
{
    return (uint64_t *)((char *)current + RING_CONTROL_BYTES + position % RING_DATA_BYTES);
}

static void wait_for_space(uint64_t bytes)
{
    while (current->head + bytes - current->tail > RING_DATA_BYTES &&
           current->writer_state == WRITER_RUNNING)
        sleep_ns(MILLISECOND);
}

uint64_t *reserve(uint64_t bytes)
{
    wait_for_space(bytes);
    return word_at(atomic_fetch_add(&current->head, bytes));
}

static void add_to_ring(const void *record)
{
    const uint64_t *words = record;
    uint64_t bytes = RECORD_BYTES(words[0]);
    wait_for_space(bytes);
    if (current->writer_state != WRITER_RUNNING)
        return;
    uint64_t head = current->head;
    for (uint64_t offset = 0; offset < bytes; offset += sizeof *words)
        *word_at(head + offset) = *words++;
    current->head = head + bytes;
}

static void become_writer(int ring, writer_options options)
{
    const char *build = getenv("CUWHY_BUILD");
    char *path = format_string("%s/lib/" WRITER_FROM_LIBDIR, build ? build : "$CUWHY_BUILD");
    dup2(ring, WRITER_RING_FD);
    setenv(SETTING_OUTPUT, options.output, true);
    if (options.manifest) {
        dup2(open(options.manifest, O_WRONLY | O_CREAT | O_APPEND, 0600), WRITER_MANIFEST_FD);
        setenv(RUN_MANIFEST_VARIABLE, options.manifest, true);
        setenv(RUN_STARTED_VARIABLE, format_string("%" PRId64, now_ns(CLOCK_REALTIME)), true);
    }
    if (options.file_size_limit)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){options.file_size_limit, options.file_size_limit});
    execl(path, path, NULL);
    current->writer_state = WRITER_FAILED;
    _exit(1);
}

application start_application(writer_options options)
{
    application app = {.descriptor = memfd_create("ring", 0)};
    assert_int_equal(ftruncate(app.descriptor, FILE_BYTES), 0);
    assert_int_equal(fcntl(app.descriptor, F_SETLK, &(struct flock){.l_type = F_WRLCK, .l_len = 1}),
                     0);
    current = app.control =
        mmap(NULL, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, app.descriptor, 0);
    assert_ptr_not_equal(current, MAP_FAILED);
    *current =
        (ring_control){.magic = RING_MAGIC, .origin_ns = ORIGIN_NS, .pid = PID, .program = "app"};
    app.writer = fork();
    assert_true(app.writer >= 0);
    if (!app.writer)
        become_writer(app.descriptor, options);
    while (current->writer_state == WRITER_STARTING)
        sleep_ns(MILLISECOND);
    record_sink = add_to_ring;
    define_apis();
    return app;
}

static writer_state wait_for_writer(application app)
{
    int status = 0;
    assert_int_equal(waitpid(app.writer, &status, 0), app.writer);
    assert_true(WIFEXITED(status));
    writer_state state = app.control->writer_state;
    munmap(app.control, FILE_BYTES);
    return state;
}

writer_state exit_normally(application app)
{
    app.control->closing = true;
    writer_state state = wait_for_writer(app);
    close(app.descriptor);
    return state;
}

writer_state die(application app)
{
    close(app.descriptor);
    return wait_for_writer(app);
}
