/* A GPU context serves one queue: a stream, or one stream of one captured graph, since graphs from the same
 * stream may be replayed side by side. Frameworks do not say when a stream or a graph ends, so CUDA is asked,
 * and the context then moves to another queue. None is ever destroyed, as that would wait. */
#include "contexts.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* Learning when a stream is idle costs each call an event, so the first few keep their contexts for good. */
enum { KEPT_STREAMS = 8 };

typedef struct queue {
    enum { DEFAULT_STREAM, OTHER_STREAM, GRAPH } kind;
    int device;
    stream_handle stream;
    uint64_t id; /* of the stream or the capture: CUDA reuses a handle even while its old work runs */
} queue;

typedef struct pooled_context {
    struct pooled_context *next;
    tm_context *context;
    queue queue;
    bool marks_work;
    void *last_work;         /* an event, recorded after each call if marks_work */
    atomic_bool graph_lives; /* for GRAPH */
    bool is_lent;
    int waiters;
} pooled_context;

static pooled_context *pool; /* grows at its head */
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t context_returned = PTHREAD_COND_INITIALIZER;

static bool serves(const pooled_context *entry, const queue *wanted) {
    return entry->queue.kind == wanted->kind && entry->queue.stream == wanted->stream &&
           entry->queue.id == wanted->id;
}

static bool has_finished(const pooled_context *entry, const queue *wanted) {
    if (entry->queue.kind == GRAPH)
        return !entry->graph_lives;
    return entry->marks_work && driver.cuEventQuery(entry->last_work) == 0;
}

static pooled_context *take(bool (*suits)(const pooled_context *, const queue *), const queue *wanted) {
    pthread_mutex_lock(&pool_lock);
    pooled_context *entry = pool;
    while (entry && (entry->is_lent || entry->waiters || entry->queue.device != wanted->device ||
                     !suits(entry, wanted)))
        entry = entry->next;
    if (entry)
        entry->is_lent = true;
    pthread_mutex_unlock(&pool_lock);
    return entry;
}

static void put_back(pooled_context *entry) {
    pthread_mutex_lock(&pool_lock);
    entry->is_lent = false;
    if (entry->waiters)
        pthread_cond_broadcast(&context_returned);
    pthread_mutex_unlock(&pool_lock);
}

static outcome add_to_pool(const queue *wanted, pooled_context **added) {
    pooled_context *entry = calloc(1, sizeof *entry);
    if (!entry)
        return (outcome){TM_ERROR_OUT_OF_MEMORY, NULL, "no host memory for a context"};
    outcome made = from_library(tm_context_create_cuda(wanted->device, wanted->stream, &entry->context));
    if (made.status == TM_OK)
        made = DRIVER(cuEventCreate, &entry->last_work, EVENT_WITHOUT_TIMING);
    if (made.status != TM_OK) {
        tm_context_destroy(entry->context);
        free(entry);
        return made;
    }
    entry->is_lent = true;
    pthread_mutex_lock(&pool_lock);
    entry->next = pool;
    *added = pool = entry;
    pthread_mutex_unlock(&pool_lock);
    return SUCCESS;
}

/* CUDA calls this once the graph, its executable copies and their launches have all ended. */
static void note_end_of_graph(void *entry) {
    ((pooled_context *)entry)->graph_lives = false;
}

static outcome tie_to_graph(pooled_context *entry, void *graph) {
    void *tie;
    TRY(DRIVER(cuUserObjectCreate, &tie, entry, note_end_of_graph, 1, DESTROY_WITHOUT_SYNC));
    entry->graph_lives = true;
    return DRIVER(cuGraphRetainUserObject, graph, tie, 1, MOVE_REFERENCE);
}

static outcome start_serving(const queue *wanted, void *graph, pooled_context **entry) {
    static atomic_ullong streams_served;
    TRY(enter_device(wanted->device));
    int mode = CAPTURE_MODE_RELAXED; /* or asking about an event would spoil any thread's capture */
    (void)driver.cuThreadExchangeStreamCaptureMode(&mode); /* fails only for an unknown mode */
    *entry = take(has_finished, wanted);
    outcome started = *entry ? SUCCESS : add_to_pool(wanted, entry);
    if (*entry) {
        (*entry)->queue = *wanted;
        (*entry)->marks_work = wanted->kind == OTHER_STREAM && ++streams_served > KEPT_STREAMS;
        started = wanted->kind == GRAPH ? tie_to_graph(*entry, graph) : SUCCESS;
        if (started.status != TM_OK)
            put_back(*entry);
    }
    (void)driver.cuThreadExchangeStreamCaptureMode(&mode);
    leave_device();
    return started;
}

static outcome lend(const queue *wanted, void *graph, context_loan *loan) {
    loan->source = take(serves, wanted);
    if (!loan->source)
        TRY(start_serving(wanted, graph, &loan->source));
    loan->context = loan->source->context;
    (void)tm_context_set_stream(loan->context, wanted->stream); /* fails only without a context */
    return SUCCESS;
}

static outcome lend_for_stream(int device, stream_handle stream, context_loan *loan) {
    queue wanted = {GRAPH, device, stream};
    int capture;
    void *graph = NULL;
    TRY(DRIVER(cuStreamGetCaptureInfo_v2, stream, &capture, &wanted.id, &graph, NULL, NULL));
    if (capture == CAPTURE_HAS_FAILED)
        return (outcome){TM_ERROR_CUDA, NULL, "an earlier CUDA call has spoiled this stream's graph capture"};
    if (capture != CAPTURE_IS_ACTIVE) {
        unsigned long long id;
        TRY(DRIVER(cuStreamGetId, stream, &id));
        wanted = (queue){OTHER_STREAM, device, stream, id};
    }
    return lend(&wanted, graph, loan);
}

outcome borrow_context(int device, stream_handle stream, context_loan *loan) {
    loan->source = NULL;
    if (device == HOST) /* it has no workspace, and costs one malloc */
        return from_library(tm_context_create_cpu(&loan->context));
    if ((uintptr_t)stream <= 1) /* NULL or cudaStreamLegacy, which cannot be captured */
        return lend(&(queue){DEFAULT_STREAM, device}, NULL, loan);
    TRY(enter_device(device));
    outcome lent = lend_for_stream(device, stream, loan);
    if (lent.status != TM_OK)
        leave_device();
    return lent;
}

/* A host context ends with its call, so the first bad index that one met is kept for the next wait. */
static char host_report[512];

static outcome keep_host_report(tm_context *context) {
    const outcome report = from_library(tm_synchronize(context));
    if (report.status == TM_OK)
        return report;
    pthread_mutex_lock(&pool_lock);
    if (!*host_report)
        snprintf(host_report, sizeof host_report, "%s", report.message);
    pthread_mutex_unlock(&pool_lock);
    return report;
}

/* Needs the pool's lock. */
static outcome take_host_report(void) {
    static _Thread_local char taken[sizeof host_report];
    snprintf(taken, sizeof taken, "%s", host_report);
    *host_report = '\0';
    return *taken ? (outcome){TM_ERROR_ASSERTION, NULL, taken} : SUCCESS;
}

outcome return_context(const context_loan *loan) {
    pooled_context *entry = loan->source;
    if (!entry) {
        const outcome report = keep_host_report(loan->context);
        tm_context_destroy(loan->context);
        return report;
    }
    outcome marked = SUCCESS;
    if (entry->marks_work)
        marked = DRIVER(cuEventRecord, entry->last_work, entry->queue.stream);
    if (entry->queue.kind != DEFAULT_STREAM)
        leave_device();
    put_back(entry);
    return marked;
}

/* The context's stream may be gone, so this waits for the whole device. */
static outcome wait_for(const pooled_context *entry) {
    TRY(enter_device(entry->queue.device));
    outcome waited = from_driver("cuCtxSynchronize", driver.cuCtxSynchronize());
    leave_device();
    TRY(waited);
    TRY(from_library(tm_context_set_stream(entry->context, NULL)));
    return from_library(tm_synchronize(entry->context));
}

outcome wait_for_contexts(void) {
    outcome waited = SUCCESS;
    pthread_mutex_lock(&pool_lock);
    for (pooled_context *entry = pool; entry && waited.status == TM_OK; entry = entry->next) {
        entry->waiters++;
        while (entry->is_lent)
            pthread_cond_wait(&context_returned, &pool_lock);
        entry->waiters--;
        entry->is_lent = true;
        pthread_mutex_unlock(&pool_lock);
        waited = wait_for(entry);
        put_back(entry);
        pthread_mutex_lock(&pool_lock);
    }
    waited = waited.status == TM_OK ? take_host_report() : waited;
    pthread_mutex_unlock(&pool_lock);
    return waited;
}
