#include "preload/callbacks.h"

#include "cuwhy/settings.h"
#include "preload/activity.h"
#include "preload/call.h"
#include "preload/cubin.h"
#include "preload/cupti_library.h"
#include "preload/graph.h"
#include "preload/kernel_code.h"
#include "preload/launch.h"
#include "preload/managed.h"
#include "preload/producer.h"
#include "preload/rivals.h"
#include "preload/session.h"
#include "preload/stack.h"
#include "preload/window.h"

#include <errno.h>
#include <string.h>

#define SETTING_RUNTIME_CALLBACKS "CUWHY_RUNTIME_CALLBACKS"

enum { CALLBACK_IDS = 2048 };
/* Later than the oldest headers that we build with. */
enum { STATE_DOMAIN = 6, STATE_FATAL_ERROR = 1 };

typedef struct {
    hook *row;
    bool per_thread;
    bool makes_context, allocates_managed;
} entry_point;

static entry_point runtime_entries[CALLBACK_IDS], driver_entries[CALLBACK_IDS];

static CUpti_SubscriberHandle _Atomic subscription;

/* Without the runtime's callbacks, only a driver call's stack tells what the user wrote. */
static bool names_by_stack;

static THREAD_LOCAL bool destroyed_context;

/* Only its end shows whether a release was the last, so its row begins there. The one that the
 * runtime makes at exit is not the application's. */
static void on_release(sighting *seen, const CUpti_CallbackData *data)
{
    if (data->callbackSite == CUPTI_API_EXIT && destroyed_context && activity_is_collected()) {
        seen->context = 0;
        call_enter(seen);
        call_leave(seen, 0);
    }
    destroyed_context = false;
}

static void on_api_call(const entry_point *entry, call_source source,
                        const CUpti_CallbackData *data)
{
    /* Here the driver has started and holds no lock, unlike in a resource callback. */
    if (data->callbackSite == CUPTI_API_ENTER && (entry->makes_context || entry->allocates_managed))
        request_managed_records(entry->makes_context ? MOMENT_CONTEXT : MOMENT_ALLOCATION);
    if (!entry->row || (entry->row->applies && !entry->row->applies(data->functionParams)))
        return;
    sighting seen = {.row = entry->row,
                     .parameters = (void *)data->functionParams,
                     /* For any other call it may be left uninitialised. */
                     .symbol =
                         entry->row->kind == CALL_LAUNCH && data->context ? data->symbolName : NULL,
                     .context = (word)data->context,
                     .correlation = data->correlationId,
                     .source = source,
                     .per_thread = entry->per_thread,
                     .may_be_in_runtime = names_by_stack};
    if (entry->row->is_release)
        on_release(&seen, data);
    else if (data->callbackSite == CUPTI_API_ENTER)
        call_enter(&seen);
    else
        call_leave(&seen, data->functionReturnValue ? *(const int *)data->functionReturnValue : 0);
}

static void send_device_runtime_use(const char *symbol, unsigned use)
{
    device_runtime_record record = {.use = use};
    send_with_text(RECORD_DEVICE_RUNTIME, &record, offsetof(device_runtime_record, symbol), symbol);
}

static const CUpti_CallbackId resource_events[] = {
    CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
    CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
    CUPTI_CBID_RESOURCE_MODULE_LOADED,
    CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
    CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
    CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
    CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED};

/* The driver may hold its locks here: no questions to it, and no flushing. */
static void on_resource(CUpti_CallbackId event, const CUpti_ResourceData *data)
{
    const CUpti_ModuleResourceData *module = data->resourceDescriptor;
    const CUpti_GraphData *graph = data->resourceDescriptor;
    int saved_errno = errno;
    int64_t began = now_ns();
    if (event == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
        count_contexts(1);
    } else if (event == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        count_contexts(-1);
        destroyed_context = true;
        invalidate_handles();
    } else if (event == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
        invalidate_handles();
    } else if (event == CUPTI_CBID_RESOURCE_MODULE_LOADED && module) {
        find_device_runtime_users(module->pCubin, module->cubinSize, send_device_runtime_use);
        kernel_code_keep(module->pCubin, module->cubinSize);
    } else if (event == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED && graph) {
        graph_node_created((word)graph->node);
    } else if (event == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED && graph) {
        graph_node_cloned((word)graph->node, (word)graph->originalNode);
    } else if (event == CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED && graph) {
        graph_nodes_linked((word)graph->node, (word)graph->dependency);
    }
    charge_open_call(now_ns() - began);
    errno = saved_errno;
}

/* CUPTI shuts itself down. The calls that only it saw go missing from here on, and counting one as
 * dropped keeps the analyzer from claims about them. */
static void on_fatal_error(CUptiResult result)
{
    int saved_errno = errno;
    abandon_activity();
    expect_callbacks(false);
    count_dropped_call();
    report_cupti_error("stopped after a fatal error", result);
    errno = saved_errno;
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    (void)unused;
    if (!is_recording() || !data || id >= CALLBACK_IDS)
        return;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        on_api_call(&driver_entries[id], SOURCE_DRIVER, data);
    else if (domain == CUPTI_CB_DOMAIN_RUNTIME_API)
        on_api_call(&runtime_entries[id], SOURCE_RUNTIME, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else if ((int)domain == STATE_DOMAIN && id == STATE_FATAL_ERROR)
        on_fatal_error(*(const CUptiResult *)data);
}

/* By name, since the loaded CUPTI may know calls that our headers did not. */
static void enable_hooked_calls(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                                entry_point *entries)
{
    for (CUpti_CallbackId id = 1; id < CALLBACK_IDS; id++) {
        const char *name = NULL;
        if (cupti.cuptiGetCallbackName(domain, id, &name) || !name)
            continue;
        entries[id].row = find_hook(name, &entries[id].per_thread);
        /* An unknown call of the runtime is seen by the driver calls that it makes. */
        if (!entries[id].row && domain == CUPTI_CB_DOMAIN_DRIVER_API)
            entries[id].row = hook_unknown_call(name);
        entries[id].makes_context = !strcmp(name, "cuDevicePrimaryCtxRetain") ||
                                    !strncmp(name, "cuCtxCreate", strlen("cuCtxCreate"));
        entries[id].allocates_managed = !strcmp(name, "cuMemAllocManaged");
        if (entries[id].row || entries[id].makes_context)
            cupti.cuptiEnableCallback(1, subscriber, domain, id);
    }
}

static void enable_skipped(bool enabled, CUpti_CallbackDomain domain, const entry_point *entries)
{
    CUpti_SubscriberHandle subscriber = subscription;
    for (CUpti_CallbackId id = 1; subscriber && id < CALLBACK_IDS; id++)
        if (entries[id].row && !is_always_kept(entries[id].row->kind))
            cupti.cuptiEnableCallback(enabled, subscriber, domain, id);
}

void enable_skipped_callbacks(bool enabled)
{
    enable_skipped(enabled, CUPTI_CB_DOMAIN_DRIVER_API, driver_entries);
    enable_skipped(enabled, CUPTI_CB_DOMAIN_RUNTIME_API, runtime_entries);
}

void end_subscription(void)
{
    CUpti_SubscriberHandle subscriber = atomic_exchange(&subscription, NULL);
    expect_callbacks(false);
    if (subscriber)
        cupti.cuptiUnsubscribe(subscriber);
}

void attach_cupti(void)
{
    if (rival_collects_activity()) {
        report_cupti_taken("the program's own profiler");
        return;
    }
    if (!load_cupti())
        return;
    send_meta_number("cupti_version", cupti.version);
    hide_cupti_frames(span_around((uintptr_t)cupti.cuptiSubscribe));

    CUpti_SubscriberHandle subscriber;
    CUptiResult result = cupti.cuptiSubscribe(&subscriber, on_callback, NULL);
    if (result) {
        report_cupti_error("cannot subscribe", result);
        return;
    }
    names_by_stack = setting_is_off(SETTING_RUNTIME_CALLBACKS) && !calls_may_be_changed();
    enable_hooked_calls(subscriber, CUPTI_CB_DOMAIN_DRIVER_API, driver_entries);
    if (!names_by_stack && !calls_may_be_changed())
        enable_hooked_calls(subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, runtime_entries);
    for (size_t i = 0; i < COUNT_OF(resource_events); i++)
        cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, resource_events[i]);
    cupti.cuptiEnableCallback(1, subscriber, (CUpti_CallbackDomain)STATE_DOMAIN, STATE_FATAL_ERROR);
    subscription = subscriber;
    expect_callbacks(true);

    if (start_activity())
        send_cupti_status("active", cupti.path);
    request_managed_records(MOMENT_INJECTION);
}
