#include "sim/engine/run.h"

void jobs_prepare(struct run *run) {
    const struct stack *stack = run->traffic.stack;
    int64_t endpoints = (int64_t)run->traffic.endpoint_count;
    int64_t bytes = (int64_t)(sizeof(struct job) + stack->depth * sizeof(struct call_state));
    for (size_t level = 0; level < stack->depth; level++) {
        bytes = round_up(bytes, POOL_ALIGNMENT);
        run->state_offsets[level] = (size_t)bytes;
        int64_t each = round_up((int64_t)stack->layers[level].strategy->job_size, POOL_ALIGNMENT);
        run->state_strides[level] = level == stack->route_level ? (size_t)each : 0;
        bytes += each * (level == stack->route_level ? endpoints : 1);
    }
    run->visits_offset = (size_t)bytes;
    bytes += stack_routes(stack) || stack->hedge_after_us
                 ? endpoints * (int64_t)sizeof(struct visit)
                 : 0;
    run->jobs.item_bytes = (size_t)round_up(bytes, POOL_ALIGNMENT);
    run->strategy_seed = random_derive(run->traffic.seed, STREAM_STRATEGY);
}

APART HOT struct job *job_start(struct run *run, struct process *process, int64_t due_us,
                                size_t row) {
    const struct workload *workload = run->traffic.workload;
    struct job *job = pool_take(&run->jobs);
    job->process = process;
    job->alarm.kind = ALARM_JOB;
    job->state = JOB_BETWEEN_CALLS;
    job->steps = 0;
    job->deadline_us = workload->deadline_us == UNSET ? NEVER_US : due_us + workload->deadline_us;
    job->random = random_derive(run->strategy_seed, (uint64_t)process->next_job);
    job->end = (struct job_end){.due_us = due_us,
                                .began_us = run->now_us,
                                .last_cause = CAUSE_NOT_SENT,
                                .reason = RETRYLAB_DEADLINE};
    job->request.attempt = 0;
    job->request.ignores_rate_headers = !run->traffic.stack->may_read_rate_headers;
    workload_request(workload, run->traffic.seed, process->next_job, row, &job->request);
    job->request.job += run->traffic.first_job;
    job_move(run, job, 0);
    job->calls_done = 0;
    process->next_job += workload->processes;
    process->busy++;
    return job;
}

APART HOT void job_finish(struct run *run, struct job *job) {
    invariant(job->state != JOB_ENDED, "every job ends once");
    invariant(!job->in_flight, "every attempt is accounted for");
    job->state = JOB_ENDED;
    job->end.ended_us = run->now_us;
    tally_job(run->traffic.tally, &job->request, &job->end, job->calls_done);
    job->process->busy--;
    job->alarm.order = 0;
    pool_give_back(&run->jobs, job);
}
