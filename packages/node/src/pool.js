// Runs the policy on the real clock: the line of waiting calls, and each call's attempts.
const { setTimeout: sleep } = require("node:timers/promises");
const { MAX_ATTEMPTS, PATIENCE_US, Policy } = require("./policy.js");
const { CANCELLED, readReply } = require("./reply.js");

const LONGEST_TIMER_MS = 2 ** 31 - 1;
const SDK_TIMEOUT_MS = 600_000;
const WHY_NOT_SENT = {
  quota: "the quota is spent",
  outage: `the server has been failing for over ${PATIENCE_US / 1e6} s`,
  hint: `the server asks for a wait of over ${PATIENCE_US / 1e6} s`,
};

const clockUs = () => Math.round(performance.now() * 1e3);

class NotSentError extends Error {
  name = "NotSentError";

  constructor(reason) {
    super(`retrylab did not send the request: ${WHY_NOT_SENT[reason]}`);
    this.reason = reason;
  }
}

function checkDuration(name, ms) {
  if (ms === undefined || (typeof ms === "number" && ms > 0)) return;
  throw new RangeError(`${name} must be a number of milliseconds above 0, not ${ms}`);
}

/** Aborts after `ms`. The SDKs tell a timeout from other failures by the words "timed out". */
function abortAfter(controller, ms, what) {
  const abort = () =>
    controller.abort(new DOMException(`${what} timed out after ${ms} ms`, "TimeoutError"));
  return setTimeout(abort, Math.min(ms, LONGEST_TIMER_MS));
}

/** Calls wait here, oldest first even on a retry, and the policy says when the first may go. */
class Line {
  #policy = new Policy();
  #waiting = [];
  #tickets = 0;
  #inFlight = 0;
  #alarm;

  /** Resolves once the call may be sent. It then holds a permit until `release`. */
  admit(call) {
    const { signal } = call;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const cancel = () => {
        waiter.leave(signal.reason);
        queueMicrotask(() => this.#advance()); // once all calls on the same signal have left
      };
      const waiter = {
        call,
        leave: (error) => {
          this.#waiting.splice(this.#waiting.indexOf(waiter), 1);
          signal.removeEventListener("abort", cancel);
          if (error !== undefined) reject(error);
          else resolve();
        },
      };
      signal.addEventListener("abort", cancel);
      call.queuedUs = clockUs();
      call.ticket ??= this.#tickets++;
      const place = this.#waiting.findLastIndex((other) => other.call.ticket < call.ticket) + 1;
      this.#waiting.splice(place, 0, waiter);
      if (place === 0) this.#advance();
    });
  }

  /** Returns how long to wait before another attempt, or null if there is to be none. */
  release(call, reply) {
    this.#inFlight--;
    const view = this.#view(call, 0);
    this.#policy.observe(view, call.job, reply);
    const step = this.#policy.retry(view, call.job, reply);
    this.#advance();
    return step.action === "wait" ? step.untilUs - view.nowUs : null;
  }

  #view(call, ownPlaces) {
    const inLine = this.#waiting.length - ownPlaces;
    return { ...call, nowUs: clockUs(), inFlight: this.#inFlight, inLine, random: Math.random };
  }

  #advance() {
    clearTimeout(this.#alarm);
    while (this.#waiting.length) {
      const { call, leave } = this.#waiting[0];
      const view = this.#view(call, 1);
      const step = this.#policy.admit(view, call.job);
      if (step.action === "wait") {
        const waitMs = Math.min(Math.ceil((step.untilUs - view.nowUs) / 1e3), LONGEST_TIMER_MS);
        this.#alarm = setTimeout(() => this.#advance(), waitMs);
      }
      if (step.action === "wait" || step.action === "park") return;
      if (step.action === "send") {
        this.#inFlight++;
        call.attempts++;
        call.sentUs = view.nowUs;
      }
      leave(step.action === "give up" ? new NotSentError(step.reason) : undefined);
    }
  }
}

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

/** The method under `run` and `adaptive`, which is not for users. */
const ATTEMPT = Symbol("attempt");

class Adaptive {
  #line = new Line();

  async run(send, tokens = 0, options = {}) {
    if (!(Number.isFinite(tokens) && tokens >= 0)) {
      throw new RangeError(`tokens must be a number from 0 up, not ${tokens}`);
    }
    checkDuration("deadlineMs", options.deadlineMs);
    const attempt = async (signal) => {
      try {
        const { answer, headers } = await send(signal);
        return { reply: readReply(200, new Headers(headers)), answer };
      } catch (error) {
        return { reply: replyOfError(error), error };
      }
    };
    const terms = { ...options, tokens: Math.ceil(tokens), timeoutMs: SDK_TIMEOUT_MS };
    const outcome = await this[ATTEMPT](attempt, terms);
    if ("error" in outcome) throw outcome.error;
    return outcome.answer;
  }

  /**
   * Makes attempts until one is final, and resolves to its outcome. `attempt` never rejects, and
   * resolves to an outcome with the `reply` for the policy.
   */
  async [ATTEMPT](attempt, { tokens, timeoutMs, signal: callers, deadlineMs = Infinity, once }) {
    const ending = new AbortController();
    const { signal } = ending;
    const cancel = () => ending.abort(callers.reason);
    callers?.throwIfAborted();
    callers?.addEventListener("abort", cancel);
    const timer = deadlineMs < Infinity ? abortAfter(ending, deadlineMs, "The call") : undefined;
    const deadlineUs = clockUs() + deadlineMs * 1e3;
    const call = { job: {}, attempts: 0, sentUs: 0, tokens, timeoutUs: timeoutMs * 1e3, signal };
    let outcome;
    try {
      // Time in the line is not counted in `spentUs`.
      for (let spentUs = 0; ; ) {
        await this.#line.admit(call);
        outcome = await attempt(signal);
        const waitUs = this.#line.release(call, signal.aborted ? CANCELLED : outcome.reply);
        if (waitUs === null || once || call.attempts === MAX_ATTEMPTS) break;
        spentUs += clockUs() - call.sentUs + waitUs;
        if (spentUs > PATIENCE_US || clockUs() + waitUs > deadlineUs) break;
        await sleep(Math.ceil(waitUs / 1e3), undefined, { signal });
      }
      if ("error" in outcome) signal.throwIfAborted();
      return outcome;
    } catch (error) {
      signal.throwIfAborted();
      // The server's own last word tells the caller more than ours would.
      if (outcome && error instanceof NotSentError) return outcome;
      throw error;
    } finally {
      clearTimeout(timer);
      if (!outcome?.isOpen) callers?.removeEventListener("abort", cancel);
    }
  }
}

module.exports = { ATTEMPT, Adaptive, LONGEST_TIMER_MS, NotSentError, abortAfter, checkDuration };
