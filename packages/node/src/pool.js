// A pool: its line, and each call's attempts.
const { setTimeout: sleep } = require("node:timers/promises");
const { clockUs, withDeadline } = require("./clock.js");
const { Line, NotSentError, publish } = require("./line.js");
const { checkOptions } = require("./options.js");
const { MAX_ATTEMPTS } = require("./policy.js");
const { CANCELLED, describe, readReply, succeeded } = require("./reply.js");

const SDK_BACKOFFS_MS = [400, 800];

// These members are not for users.
const CALL = Symbol("call");
const IDLE_US = Symbol("idleUs");
const MOST_ATTEMPTS = Symbol("mostAttempts");

/** What an SDK's error says of the reply. */
function replyOfError(error) {
  if (typeof error?.status === "number") {
    // OpenAI's SDK keeps the body's `error`, and Anthropic's the whole body.
    return readReply(error.status, new Headers(error.headers), error.error?.error ?? error.error);
  }
  const kind = error?.constructor?.name;
  if (kind === "APIConnectionTimeoutError") return { ...readReply(0), timedOut: true };
  return kind === "APIConnectionError" ? readReply(0) : CANCELLED;
}

class Adaptive {
  #line;
  #wasAnswered = false; // under `run`, which knows no address

  constructor(options = {}) {
    checkOptions("Adaptive", options, ["maxAttempts", "rpm", "tpm"]);
    const { maxAttempts = MAX_ATTEMPTS, rpm = 0, tpm = 0 } = options;
    this[MOST_ATTEMPTS] = maxAttempts;
    this.#line = new Line({ rpm, tpm });
  }

  stats() {
    return { host: null, model: null, ...this.#line.stats() };
  }

  async run(send, tokens = 0, options = {}) {
    checkOptions("run", { tokens }, ["tokens"]);
    checkOptions("run", options, ["deadlineMs", "maxAttempts", "priority", "signal"]);
    const { deadlineMs = Infinity, maxAttempts = this[MOST_ATTEMPTS], priority } = options;
    const deadlineUs = clockUs() + deadlineMs * 1e3;
    const attempt = async (signal) => {
      try {
        const { answer, headers } = await send(signal);
        this.#wasAnswered = true;
        return { reply: readReply(200, new Headers(headers)), answer };
      } catch (error) {
        const reply = replyOfError(error);
        this.#wasAnswered ||= reply.status !== 0 && reply !== CANCELLED;
        const isUnreached = reply.status === 0 && !this.#wasAnswered;
        return { reply: isUnreached ? CANCELLED : reply, error, isUnreached };
      }
    };
    // What has never answered gets the attempts of an SDK with its defaults.
    const attempts = async (signal) => {
      const terms = { tokens: Math.ceil(tokens), priority, signal, deadlineUs };
      for (let made = 0; ; made++) {
        const outcome = await this[CALL](attempt, { ...terms, maxAttempts: maxAttempts - made });
        const waitMs = outcome.isUnreached && made + 1 < maxAttempts && SDK_BACKOFFS_MS[made];
        if (!waitMs || clockUs() + waitMs * 1e3 > deadlineUs) return outcome;
        await sleep(waitMs, undefined, { signal }).catch(() => signal.throwIfAborted());
      }
    };
    const signal = options.signal ?? new AbortController().signal;
    const outcome = await withDeadline({ signal, deadlineMs, deadlineUs }, attempts);
    if ("error" in outcome) throw outcome.error;
    return outcome.answer;
  }

  get [IDLE_US]() {
    return this.#line.idleUs;
  }

  /**
   * Makes attempts until one is final, and resolves to its outcome. `attempt` never rejects, and
   * resolves to an outcome with the `reply` for the policy.
   */
  async [CALL](attempt, terms) {
    const { signal, deadlineUs, maxAttempts, tokens, skipsLine } = terms;
    const { host = null, model = null, priority = 0 } = terms;
    const call = { job: {}, attempts: 0, sentUs: 0, tokens };
    Object.assign(call, { host, model, priority, signal, skipsLine });
    let outcome;
    const giveUp = (why) => publish("give up", call, { why, status: outcome?.reply.status ?? 0 });
    try {
      for (let untilUs; ;) {
        const isAdmitted = await this.#line.admit(call, untilUs);
        outcome = await attempt(signal);
        if (!isAdmitted) return { ...outcome, isUnreached: true };
        const reply = signal?.aborted ? CANCELLED : outcome.reply;
        const hasFailed = reply !== CANCELLED && !succeeded(reply);
        const mayRetry = hasFailed && !reply.hasOutput && call.attempts < maxAttempts;
        const step = this.#line.release(call, reply, mayRetry);
        if ("error" in outcome) signal?.throwIfAborted();
        if (!hasFailed) return outcome;
        untilUs = step?.action === "wait" ? step.untilUs : clockUs();
        const end = endOf(step, reply, untilUs > deadlineUs);
        if (end) {
          giveUp(`${describe(reply)}, and ${end}`);
          return outcome;
        }
        call.why = `a retry after ${describe(reply)}`;
        const waitMs = Math.max(0, Math.round((untilUs - clockUs()) / 1e3));
        publish("retry", call, { why: step.why ?? describe(reply), status: reply.status, waitMs });
      }
    } catch (error) {
      // A caller's own reason for aborting could hold anything.
      giveUp(
        error instanceof NotSentError ? error.message : "it was cancelled, or ran out of time",
      );
      // The server's own last word tells the caller more than ours would.
      if (outcome && error instanceof NotSentError) return outcome;
      throw error;
    }
  }
}

/** Why a failed attempt is the last, if it is. */
function endOf(step, reply, isLate) {
  if (!step) return reply.hasOutput ? "its output had begun" : "no attempts are left";
  if (step.action !== "give up") return isLate && "a retry would come after the deadline";
  return step.reason === "hint" ? "the wait asked for is too long" : "waiting cannot cure it";
}

module.exports = { Adaptive, CALL, IDLE_US, MOST_ATTEMPTS };
