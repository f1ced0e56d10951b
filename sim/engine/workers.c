/* The client's processes. Jobs are dealt to them in turn, and wait in a backlog for a worker. */
#include "sim/engine/run.h"

#include "common/memory.h"

#include <stdlib.h>

static void start_job(struct run *run, struct process *process, int64_t due_us, size_t row) {
    if (pool_in_use(&run->jobs) >= MOST_JOBS_IN_PROGRESS) {
        run_fail(run, "has over 5 million jobs in progress at once; set workload.workers");
        return;
    }
    struct job *job = job_start(run, process, due_us, row);
    if (run->now_us < job->deadline_us) {
        call_begin(run, job, 0);
    } else {
        job_finish(run, job);
    }
}

/* A job can end as soon as it starts, which calls this again; the outer loop then goes on. */
static void fill_workers(struct run *run, struct process *process) {
    if (process->filling) {
        return;
    }
    process->filling = true;
    while (process->backlog_first < process->backlog_end && has_free_worker(process) &&
           !run->failed) {
        struct backlog_entry *oldest = &process->backlog[process->backlog_first];
        process->backlog_first += --oldest->count == 0;
        start_job(run, process, oldest->due_us, oldest->row);
    }
    process->filling = false;
}

static void add_to_backlog(struct process *process, int64_t due_us, size_t row) {
    size_t count = process->backlog_end - process->backlog_first;
    size_t last = process->backlog_end - 1;
    if (count && process->backlog[last].due_us == due_us && process->backlog[last].row == row) {
        process->backlog[last].count++;
        return;
    }
    if (process->backlog_first > count) {
        memcpy(process->backlog, process->backlog + process->backlog_first,
               count * sizeof *process->backlog);
        process->backlog_first = 0;
        process->backlog_end = count;
    }
    process->backlog = grow_array(process->backlog, &process->backlog_capacity,
                                  process->backlog_end + 1, sizeof *process->backlog);
    process->backlog[process->backlog_end++] = (struct backlog_entry){due_us, (uint32_t)row, 1};
}

void workers_take_job(struct run *run, int64_t due_us, size_t row) {
    struct process *process = &run->processes[run->next_process];
    if (++run->next_process == run->traffic.workload->processes) {
        run->next_process = 0;
    }
    if (has_free_worker(process)) {
        start_job(run, process, due_us, row);
    } else {
        add_to_backlog(process, due_us, row);
    }
}

static void open_stacks(struct run *run) {
    const struct traffic *traffic = &run->traffic;
    size_t count = stack_routes(traffic->stack) ? traffic->endpoint_count : 1;
    run->stacks = allocate(count, sizeof *run->stacks);
    for (size_t i = 0; i < count; i++) {
        const int64_t *limits = endpoint_limits(&traffic->endpoints[i], traffic->workload)->size;
        run->stacks[i] = *traffic->stack;
        for (size_t level = traffic->stack->route_level; level < traffic->stack->depth; level++) {
            layer_tell_limits(&run->stacks[i].layers[level], limits[LIMIT_RPM], limits[LIMIT_TPM],
                              traffic->workload->processes);
        }
    }
}

static struct gate *open_gate(struct run *run, struct process *process, size_t endpoint,
                              size_t level) {
    const struct layer *layer = &run->stacks[endpoint].layers[level];
    struct gate *gate = allocate(1, sizeof *gate);
    *gate = (struct gate){
        .alarm.kind = ALARM_GATE,
        .level = level,
        .layer = layer,
        .process = process,
        .has_line = layer->strategy->admit || layer->settings.concurrency ||
                    layer->host.budget_bucket || layer->host.breaker_threshold,
        .workers =
            layer->settings.shared ? larger(0, run->traffic.workload->workers) : process->workers,
        .state = allocate(1, layer->strategy->process_size),
        .next = run->gates,
    };
    run->gates = gate;
    return gate;
}

/* A shared layer has one gate for all processes, and a layer above a route one for all endpoints.
 */
static void give_gates(struct run *run, struct process *process) {
    const struct stack *stack = run->traffic.stack;
    process->gates =
        (struct gate **)allocate(run->traffic.endpoint_count * MOST_LAYERS, sizeof(struct gate *));
    for (size_t endpoint = 0; endpoint < run->traffic.endpoint_count; endpoint++) {
        for (size_t level = 0; level < stack->depth; level++) {
            const struct process *owner =
                stack->layers[level].settings.shared ? run->processes : process;
            struct gate *known =
                owner->gates[(level < stack->route_level ? 0 : endpoint) * MOST_LAYERS + level];
            process->gates[endpoint * MOST_LAYERS + level] =
                known ? known : open_gate(run, process, endpoint, level);
        }
    }
}

void workers_open(struct run *run) {
    const struct workload *workload = run->traffic.workload;
    run->on_free_worker = fill_workers;
    open_stacks(run);
    run->processes = allocate((size_t)workload->processes, sizeof *run->processes);
    for (int64_t i = 0; i < workload->processes; i++) {
        run->processes[i] = (struct process){
            .workers = workload_workers_of(workload, i), .next_job = i, .next_turn = (size_t)i};
        give_gates(run, &run->processes[i]);
    }
}

void workers_close(struct run *run) {
    for (struct gate *gate = run->gates, *next; gate; gate = next) {
        next = gate->next;
        if (gate->layer->strategy->close) {
            gate->layer->strategy->close(gate->state);
        }
        free(gate->state);
        heap_free(&gate->line);
        guards_free(&gate->guards);
        free(gate);
    }
    for (int64_t i = 0; i < run->traffic.workload->processes; i++) {
        free((void *)run->processes[i].gates);
        free(run->processes[i].backlog);
    }
    free(run->stacks);
    free(run->processes);
}
