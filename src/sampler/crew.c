#include "sampler/crew.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/thread.h"
#include "base/wakeup.h"

static const int64_t dismissal_patience_ns = NS_PER_S;

static atomic_uint abandoned_crews;

static void free_crew(struct crew *crew)
{
    for (size_t i = 0; i < crew->worker_count; i++) {
        struct worker *worker = &crew->workers[i];
        for (size_t slot = 0; worker->queue && slot < crew->queue_size; slot++)
            frame_free(&worker->queue[slot].frame);
        free(worker->queue);
        frame_free(&worker->devices);
        probe_free(&worker->probe);
    }
    free(crew->workers);
    free((char *)crew->options.sysroot);
    free((char *)crew->options.nvml_library);
    if (crew->descriptor >= 0)
        close(crew->descriptor);
    pthread_cond_destroy(&crew->orders);
    pthread_cond_destroy(&crew->news);
    pthread_cond_destroy(&crew->all_ended);
    pthread_mutex_destroy(&crew->lock);
    free(crew);
}

/* With the lock held. On failure, the workers that did start are told to stop. */
static void start_workers(struct crew *crew, struct source *source, size_t count)
{
    crew->workers = calloc(count, sizeof *crew->workers);
    bool ok = crew->workers != NULL || error_out_of_memory(&crew->error);
    while (ok && crew->worker_count < count) {
        struct worker *worker = &crew->workers[crew->worker_count];
        worker->crew = crew;
        worker->busy_since_ns = clock_steady_ns();
        ok = (probe_init(&worker->probe, source, (int)crew->worker_count, &crew->options, crew->system.simulated) ||
              error_out_of_memory(&crew->error)) &&
             thread_start(&worker->thread, worker_run, worker, &crew->error);
        worker->is_joinable = ok;
        if (ok)
            crew->worker_count++;
        else
            probe_free(&worker->probe);
    }
    crew->stopping |= !ok;
}

/* With the lock held. A thread that has ended keeps its stack until it is joined, which a hung one could put off for
 * ever. */
static void detach_worker(struct worker *worker)
{
    if (worker->is_joinable)
        pthread_detach(worker->thread);
    worker->is_joinable = false;
}

void crew_leave(struct worker *worker)
{
    struct crew *crew = worker->crew;
    if (!crew->stopping)
        detach_worker(worker);
    if (++crew->ended_count == crew->worker_count)
        pthread_cond_signal(&crew->all_ended);
}

/* With the lock held, which a worker that has left does not take again. */
static void await_workers(struct crew *crew)
{
    while (crew->ended_count < crew->worker_count)
        pthread_cond_wait(&crew->all_ended, &crew->lock);
    for (size_t i = 0; i < crew->worker_count; i++) {
        if (crew->workers[i].is_joinable)
            pthread_join(crew->workers[i].thread, NULL);
        crew->workers[i].is_joinable = false;
    }
}

static void *keep(void *argument)
{
    struct crew *crew = argument;
    struct system system = {0};
    struct error error = {0};
    size_t gpu_count = 0;
    struct source *source = crew->kind->open(&crew->options, &system, &gpu_count, &error);

    pthread_mutex_lock(&crew->lock);
    crew->system = system;
    if (!source)
        crew->error = error;
    else if (!crew->stopping)
        start_workers(crew, source, gpu_count);
    crew->opened = true;
    pthread_cond_signal(&crew->news);
    await_workers(crew);
    pthread_mutex_unlock(&crew->lock);

    if (source)
        crew->kind->close(source);

    pthread_mutex_lock(&crew->lock);
    crew->closed = true;
    bool abandoned = crew->abandoned;
    pthread_cond_signal(&crew->news);
    pthread_mutex_unlock(&crew->lock);
    if (abandoned) {
        free_crew(crew);
        abandoned_crews--;
    }
    return NULL;
}

struct crew *crew_create(const struct source_kind *kind, const struct source_options *options, struct error *error)
{
    struct crew *crew = calloc(1, sizeof *crew);
    if (!crew) {
        error_out_of_memory(error);
        return NULL;
    }
    pthread_mutex_init(&crew->lock, NULL);
    condition_init(&crew->orders);
    condition_init(&crew->news);
    condition_init(&crew->all_ended);
    crew->kind = kind;
    crew->patience_ns = dismissal_patience_ns;

    /* The threads may outlive the caller's strings. */
    crew->options = *options;
    crew->options.sysroot = strdup(options->sysroot);
    crew->options.nvml_library = options->nvml_library ? strdup(options->nvml_library) : NULL;
    crew->descriptor = wakeup_open();

    if (crew->descriptor < 0 || !crew->options.sysroot || (options->nvml_library && !crew->options.nvml_library))
        error_from_errno(error, "cannot set up the sampler");
    else if (thread_start(&crew->keeper, keep, crew, error))
        return crew;
    free_crew(crew);
    return NULL;
}

bool crew_is_stalled(const struct worker *worker, int64_t now_ns)
{
    return worker->busy_since_ns != 0 && now_ns - worker->busy_since_ns >= worker->crew->patience_ns;
}

int64_t crew_complete_tick(const struct crew *crew, int64_t now_ns)
{
    int64_t oldest_ns = TIME_NEVER;
    int64_t awaited_ns = TIME_NEVER;
    for (size_t i = 0; i < crew->worker_count; i++) {
        const struct worker *worker = &crew->workers[i];
        if (worker->queued > 0)
            oldest_ns = ns_min(oldest_ns, worker->queue[worker->first].tick_ns);
        else if (worker->selected && !crew_is_stalled(worker, now_ns))
            awaited_ns = ns_min(awaited_ns, worker->next_tick_ns);
    }
    return oldest_ns < awaited_ns ? oldest_ns : TIME_NEVER;
}

/* There is no use in waiting for what is known to hang. */
static bool is_hung(const struct crew *crew, int64_t now_ns)
{
    for (size_t i = 0; i < crew->worker_count; i++)
        if (crew_is_stalled(&crew->workers[i], now_ns))
            return true;
    return !crew->opened;
}

void crew_dismiss(struct crew *crew)
{
    int64_t now_ns = clock_steady_ns();
    pthread_mutex_lock(&crew->lock);
    crew->stopping = true;
    pthread_cond_broadcast(&crew->orders);
    bool waiting = !is_hung(crew, now_ns);
    while (waiting && !crew->closed)
        waiting = condition_wait_until(&crew->news, &crew->lock, now_ns + dismissal_patience_ns);

    bool closed = crew->closed;
    if (!closed) {
        crew->abandoned = true;
        abandoned_crews++;
        pthread_detach(crew->keeper);
        for (size_t i = 0; i < crew->worker_count; i++)
            detach_worker(&crew->workers[i]);
    }
    pthread_mutex_unlock(&crew->lock);
    if (closed) {
        pthread_join(crew->keeper, NULL);
        free_crew(crew);
    }
}

bool crew_any_abandoned(void)
{
    return abandoned_crews > 0;
}

void crew_pop_result(struct worker *worker)
{
    worker->first = (worker->first + 1) % worker->crew->queue_size;
    worker->queued--;
}
