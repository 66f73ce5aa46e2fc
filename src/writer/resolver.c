#include "writer/resolver.h"

static void resolve(code_location *location)
{
    module *file = location->file;
    if (file && !file->for_stacks) {
        file->for_stacks = binary_open(file->path);
        file->build_id = binary_build_id(file->for_stacks);
    }
    /* A return address belongs to whatever follows the call, which may be another line. */
    if (file)
        location->frames = binary_frames(file->for_stacks, location->offset - 1);
    else
        PUSH(location->frames, (source_frame){0});
    atomic_store(&location->resolved, true);
}

static code_location *take(resolver *worker)
{
    pthread_mutex_lock(&worker->lock);
    while (!worker->first && !worker->stopping)
        pthread_cond_wait(&worker->changed, &worker->lock);
    code_location *location = worker->stopping ? NULL : worker->first;
    if (location)
        worker->first = location->next_queued;
    pthread_mutex_unlock(&worker->lock);
    return location;
}

static void *work(void *worker)
{
    for (code_location *location; (location = take(worker));)
        resolve(location);
    return NULL;
}

void resolver_start(resolver *worker)
{
    binaries_stay_local();
    *worker = (resolver){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    worker->threaded = !pthread_create(&worker->thread, NULL, work, worker);
}

void resolver_submit(resolver *worker, code_location *location)
{
    if (!worker->threaded) {
        resolve(location);
        return;
    }
    pthread_mutex_lock(&worker->lock);
    *(worker->first ? &worker->last->next_queued : &worker->first) = location;
    worker->last = location;
    pthread_cond_signal(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
}

void resolver_stop(resolver *worker)
{
    pthread_mutex_lock(&worker->lock);
    worker->stopping = true;
    pthread_cond_signal(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    if (worker->threaded)
        pthread_join(worker->thread, NULL);
}
