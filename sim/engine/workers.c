#include "sim/engine/workers.h"

#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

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

static bool has_free_worker(const struct process *process) {
    return !process->workers || process->busy < process->workers;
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

void workers_take_job(struct workers *workers, struct run *run, int64_t due_us, size_t row) {
    struct process *process = &workers->processes[workers->next_process];
    if (++workers->next_process == run->traffic.workload->processes) {
        workers->next_process = 0;
    }
    if (has_free_worker(process)) {
        start_job(run, process, due_us, row);
    } else {
        add_to_backlog(process, due_us, row);
    }
}

bool workers_can_start(const struct workers *workers) {
    return has_free_worker(&workers->processes[workers->next_process]);
}

static size_t endpoints_routed(const struct run *run) {
    return stack_routes(run->traffic.stack) ? run->traffic.endpoint_count : 1;
}

static void open_stacks(struct workers *workers, const struct run *run) {
    const struct traffic *traffic = &run->traffic;
    workers->stacks = allocate(endpoints_routed(run), sizeof *workers->stacks);
    for (size_t i = 0; i < endpoints_routed(run); i++) {
        struct stack *stack = &workers->stacks[i];
        *stack = *traffic->stack;
        for (size_t level = stack->route_level; level < stack->depth; level++) {
            const struct limits_config *limits =
                endpoint_limits(&traffic->endpoints[i], traffic->workload);
            layer_tell_limits(&stack->layers[level], limits->size[LIMIT_RPM],
                              limits->size[LIMIT_TPM], traffic->workload->processes);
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

void workers_open(struct workers *workers, struct run *run) {
    run->on_free_worker = fill_workers;
    const struct workload *workload = run->traffic.workload;
    size_t each = gates_a_process(run);
    open_stacks(workers, run);
    workers->processes = allocate((size_t)workload->processes, sizeof *workers->processes);
    workers->gates =
        (struct gate **)allocate((size_t)workload->processes * each, sizeof(struct gate *));
    for (int64_t index = 0; index < workload->processes; index++) {
        workers->processes[index] =
            (struct process){.gates = workers->gates + (size_t)index * each,
                             .workers = workload_workers_of(workload, index),
                             .next_job = index,
                             .next_turn = (size_t)index};
    }
    for (size_t place = 0; place < (size_t)workload->processes * each; place++) {
        size_t level = place % MOST_LAYERS;
        if (level >= run->traffic.stack->depth || owner_of(run, place) != place) {
            workers->gates[place] = workers->gates[owner_of(run, place)];
            continue;
        }
        const struct layer *layer = &workers->stacks[place % each / MOST_LAYERS].layers[level];
        struct gate *gate = workers->gates[place] = allocate(1, sizeof *gate);
        *gate = (struct gate){
            .alarm.kind = ALARM_GATE,
            .level = level,
            .layer = layer,
            .process = &workers->processes[place / each],
            .has_line = layer->strategy->admit || layer->settings.concurrency ||
                        layer->host.budget_bucket || layer->host.breaker_threshold,
            .workers = layer->settings.shared ? larger(0, workload->workers)
                                              : workers->processes[place / each].workers,
            .state = allocate(1, layer->strategy->process_size),
        };
    }
}

void workers_close(struct workers *workers, const struct run *run) {
    size_t processes = (size_t)run->traffic.workload->processes;
    for (size_t place = 0; place < processes * gates_a_process(run); place++) {
        struct gate *gate = workers->gates[place];
        if (!gate || owner_of(run, place) != place) {
            continue;
        }
        if (gate->layer->strategy->close) {
            gate->layer->strategy->close(gate->state);
        }
        free(gate->state);
        heap_free(&gate->line);
        budget_free(&gate->budget);
        free(gate);
    }
    for (size_t i = 0; i < processes; i++) {
        free(workers->processes[i].backlog);
    }
    free((void *)workers->gates);
    free(workers->stacks);
    free(workers->processes);
}
