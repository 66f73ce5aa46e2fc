/* Each thread has a list of its pushed ranges, and one more list holds the started ranges that
 * wait. Lock order: the registry, then one list. */
#include "preload/nvtx_ranges.h"

#include "preload/basics.h"
#include "preload/producer.h"
#include "preload/threads.h"
#include "preload/window.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A list this long is a program's leak, and its older half is forgotten. */
enum { FIRST_CAPACITY = 16, MOST_OPEN = 4096, THREAD_ID_SHIFT = 40 };

typedef struct {
    uint64_t id;
    int64_t start_ns;
    const void *domain;
    char *waiting_name; /* NULL once the range has been sent */
    int depth;
} open_range;

typedef struct range_list {
    pthread_mutex_t lock;
    struct range_list *next;
    thread_record thread; /* all zeroes for the started ranges */
    bool thread_is_sent;
    uint64_t last_id;
    open_range *items;
    size_t count, capacity;
} range_list;

static pthread_mutex_t registry = PTHREAD_MUTEX_INITIALIZER;
static range_list started = {.lock = PTHREAD_MUTEX_INITIALIZER}; /* the first of all lists */
static THREAD_LOCAL range_list *pushed;
static pthread_key_t list_key;
static bool has_list_key;

static void remove_ranges(range_list *list, size_t first, size_t count)
{
    if (!count)
        return;
    for (size_t i = first; i < first + count; i++)
        free(list->items[i].waiting_name);
    list->count -= count;
    memmove(list->items + first, list->items + first + count,
            (list->count - first) * sizeof *list->items);
}

static void free_list(void *data)
{
    range_list *list = data, *before = &started;
    pthread_mutex_lock(&registry);
    while (before->next != list)
        before = before->next;
    before->next = list->next;
    pthread_mutex_unlock(&registry);
    pushed = NULL;
    remove_ranges(list, 0, list->count);
    free(list->items);
    free(list);
}

static void before_fork(void)
{
    pthread_mutex_lock(&registry);
    pthread_mutex_lock(&started.lock);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&started.lock);
    pthread_mutex_unlock(&registry);
}

/* The other threads are gone, and their lists may be locked for good. */
static void after_fork_in_child(void)
{
    started.next = pushed;
    if (pushed) {
        pushed->next = NULL;
        describe_this_thread(&pushed->thread);
    }
    after_fork();
}

static void register_handlers(void)
{
    has_list_key = !pthread_key_create(&list_key, free_list);
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

void prepare_ranges(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_handlers);
}

static range_list *list_of_this_thread(void)
{
    range_list *list = pushed ? NULL : calloc(1, sizeof *list);
    if (!list)
        return pushed;
    pthread_mutex_init(&list->lock, NULL);
    describe_this_thread(&list->thread);
    list->last_id = (uint64_t)list->thread.thread << THREAD_ID_SHIFT;
    if (has_list_key)
        pthread_setspecific(list_key, list);
    pthread_mutex_lock(&registry);
    list->next = started.next;
    started.next = pushed = list;
    pthread_mutex_unlock(&registry);
    return list;
}

static void send_beginning(range_list *list, const open_range *range, const char *name)
{
    if (list->thread.thread && !list->thread_is_sent)
        list->thread_is_sent = SEND(RECORD_THREAD, list->thread);
    range_record record = {
        .time_ns = range->start_ns, .id = range->id, .thread = list->thread.thread};
    send_with_text(RECORD_RANGE, &record, offsetof(range_record, name), name);
}

static void send_end(uint64_t id)
{
    if (!is_recording())
        return;
    range_end_record record = {.time_ns = now_ns(), .id = id};
    SEND(RECORD_RANGE_END, record);
}

static bool make_room(range_list *list)
{
    if (list->count == MOST_OPEN)
        remove_ranges(list, 0, MOST_OPEN / 2);
    if (list->count < list->capacity)
        return true;
    size_t capacity = list->capacity ? 2 * list->capacity : FIRST_CAPACITY;
    open_range *items = realloc(list->items, capacity * sizeof *items);
    if (items) {
        list->items = items;
        list->capacity = capacity;
    }
    return items;
}

static open_range *innermost(const range_list *list, const void *domain)
{
    for (size_t i = list->count; i--;)
        if (list->items[i].domain == domain)
            return &list->items[i];
    return NULL;
}

/* Its id is 0 if there was no memory for it. */
static open_range begin(range_list *list, const void *domain, const char *name)
{
    open_range range = {.depth = -1};
    follow_clock();
    pthread_mutex_lock(&list->lock);
    if (make_room(list)) {
        const open_range *outer = innermost(list, domain);
        range = (open_range){++list->last_id, now_ns(), domain, NULL, outer ? outer->depth + 1 : 0};
        if (window_is_open())
            send_beginning(list, &range, name);
        else
            range.waiting_name = strdup(name);
        if (range.waiting_name || list != &started)
            list->items[list->count++] = range;
    }
    pthread_mutex_unlock(&list->lock);
    return range;
}

int push_range(const void *domain, const char *name)
{
    int saved_errno = errno;
    range_list *list = list_of_this_thread();
    int depth = list ? begin(list, domain, name).depth : -1;
    errno = saved_errno;
    return depth;
}

uint64_t start_range(const char *name)
{
    int saved_errno = errno;
    uint64_t id = begin(&started, NULL, name).id;
    errno = saved_errno;
    return id;
}

static void finish(range_list *list, const open_range *range)
{
    if (!range->waiting_name)
        send_end(range->id);
    remove_ranges(list, (size_t)(range - list->items), 1);
}

int pop_range(const void *domain)
{
    range_list *list = pushed;
    if (!list)
        return -1;
    int saved_errno = errno;
    follow_clock();
    pthread_mutex_lock(&list->lock);
    const open_range *range = innermost(list, domain);
    int depth = range ? range->depth : -1;
    if (range)
        finish(list, range);
    pthread_mutex_unlock(&list->lock);
    errno = saved_errno;
    return depth;
}

void end_range(uint64_t id)
{
    int saved_errno = errno;
    follow_clock();
    pthread_mutex_lock(&started.lock);
    size_t after = started.count;
    while (after && started.items[after - 1].id > id)
        after--;
    if (after && started.items[after - 1].id == id)
        finish(&started, &started.items[after - 1]);
    else if (id && id <= started.last_id)
        send_end(id);
    pthread_mutex_unlock(&started.lock);
    errno = saved_errno;
}

void announce_open_ranges(void)
{
    if (!window_is_open())
        return;
    pthread_mutex_lock(&registry);
    for (range_list *list = &started; list; list = list->next) {
        pthread_mutex_lock(&list->lock);
        for (size_t i = 0; i < list->count; i++) {
            open_range *range = &list->items[i];
            if (range->waiting_name)
                send_beginning(list, range, range->waiting_name);
            free(range->waiting_name);
            range->waiting_name = NULL;
        }
        pthread_mutex_unlock(&list->lock);
    }
    pthread_mutex_unlock(&registry);
}
