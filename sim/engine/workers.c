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

static size_t gates_a_process(const struct run *run) {
    return MOST_LAYERS * run->traffic.endpoint_count;
}

/* Where a gate is kept that this place shares: layers above a route have one for all endpoints. */
static size_t owner_of(const struct run *run, size_t place) {
    const struct stack *stack = run->traffic.stack;
    size_t level = place % MOST_LAYERS;
    size_t within = place % gates_a_process(run);
    return (stack->layers[level].settings.shared ? 0 : place - within) +
           (level < stack->route_level ? level : within);
}

void workers_open(struct run *run) {
    run->on_free_worker = fill_workers;
    const struct workload *workload = run->traffic.workload;
    size_t each = gates_a_process(run);
    open_stacks(run);
    run->processes = allocate((size_t)workload->processes, sizeof *run->processes);
    run->gates =
        (struct gate **)allocate((size_t)workload->processes * each, sizeof(struct gate *));
    for (int64_t index = 0; index < workload->processes; index++) {
        run->processes[index] = (struct process){.gates = run->gates + (size_t)index * each,
                                                 .workers = workload_workers_of(workload, index),
                                                 .next_job = index,
                                                 .next_turn = (size_t)index};
    }
    for (size_t place = 0; place < (size_t)workload->processes * each; place++) {
        size_t level = place % MOST_LAYERS;
        if (level >= run->traffic.stack->depth || owner_of(run, place) != place) {
            run->gates[place] = run->gates[owner_of(run, place)];
            continue;
        }
        const struct layer *layer = &run->stacks[place % each / MOST_LAYERS].layers[level];
        struct gate *gate = run->gates[place] = allocate(1, sizeof *gate);
        *gate = (struct gate){
            .alarm.kind = ALARM_GATE,
            .level = level,
            .layer = layer,
            .process = &run->processes[place / each],
            .has_line = layer->strategy->admit || layer->settings.concurrency ||
                        layer->host.budget_bucket || layer->host.breaker_threshold,
            .workers = layer->settings.shared ? larger(0, workload->workers)
                                              : run->processes[place / each].workers,
            .state = allocate(1, layer->strategy->process_size),
        };
    }
}

void workers_close(struct run *run) {
    size_t processes = (size_t)run->traffic.workload->processes;
    for (size_t place = 0; place < processes * gates_a_process(run); place++) {
        struct gate *gate = run->gates[place];
        if (!gate || owner_of(run, place) != place) {
            continue;
        }
        if (gate->layer->strategy->close) {
            gate->layer->strategy->close(gate->state);
        }
        free(gate->state);
        heap_free(&gate->line);
        guards_free(&gate->guards);
        free(gate);
    }
    for (size_t i = 0; i < processes; i++) {
        free(run->processes[i].backlog);
    }
    free((void *)run->gates);
    free(run->stacks);
    free(run->processes);
}
