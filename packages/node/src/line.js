// Runs the policy on the real clock. Calls wait here by priority, then by their turns, and the
// policy says when the first may go. A retry comes anew.
const { channel } = require("node:diagnostics_channel");
const { clockUs, msUntil, onAbort } = require("./clock.js");
const { FRONT_TURN, Order } = require("./order.js");
const { Policy } = require("./policy.js");

// A call that an outage gives up has been sent, so its caller gets the server's last word.
const WHY_NOT_SENT = {
  quota: "the quota is spent",
  outage: "the server has been failing for over 10 minutes",
};

const diagnostics = channel("retrylab");

function publish(event, { host, model, attempts }, details) {
  if (diagnostics.hasSubscribers) diagnostics.publish({ event, host, model, attempts, ...details });
}

class NotSentError extends Error {
  name = "NotSentError";

  constructor(reason) {
    super(`retrylab did not send the request: ${WHY_NOT_SENT[reason] ?? reason}`);
    this.reason = reason;
  }
}

const viewOf = ({ attempts, queuedUs, sentUs, tokens }) => {
  return { nowUs: clockUs(), attempts, queuedUs, sentUs, tokens, random: Math.random };
};

class Line {
  #policy;
  #queue = [];
  #byAge = new Set(); // the same calls, but for those moved to the front
  #aside = new Set(); // calls that come back to their place at a set time
  #order = new Order();
  #inFlight = 0;
  #alarm;
  #why; // the head waits
  #counts = { sent: 0, refused: 0, retried: 0 };
  #waitedUs = 0;
  #usedUs = clockUs();

  constructor(limits) {
    this.#policy = new Policy(limits);
  }

  /**
   * Resolves to true once the call may be sent, and it must then be released. Resolves to false if
   * it `skipsLine()`, and so is to go without the policy's knowledge. A retry gives `untilUs`.
   */
  admit(call, untilUs) {
    return new Promise((resolve, reject) => {
      call.signal?.throwIfAborted();
      const sinceUs = clockUs();
      let unlisten = null; // until it has to wait
      call.leave = (isAdmitted, error) => {
        call.leave = undefined;
        this.#usedUs = clockUs();
        if (error === undefined) resolve(isAdmitted);
        else reject(error);
        if (!unlisten) return;
        unlisten();
        this.#waitedUs += this.#usedUs - sinceUs;
        const waitMs = Math.round((this.#usedUs - sinceUs) / 1e3);
        if (isAdmitted && call.why) publish("send", call, { why: call.why, waitMs });
      };
      call.burst ??= this.#order.burstAt(sinceUs);
      call.queuedUs = sinceUs;
      if (untilUs > sinceUs) this.#setAside(call, untilUs, true);
      else this.#join(call, true);
      if (!call.leave) return;
      unlisten = onAbort(call.signal, () => this.#cancel(call));
      if (!this.#aside.has(call)) call.why = this.#why;
      // Being counted in a first burst is no wait, and has no reason.
      if (untilUs === undefined && call.why) publish("wait", call, { why: call.why });
    });
  }

  /** Ends an admitted attempt. If `mayRetry`, returns the policy's step for the call. */
  release(call, reply, mayRetry) {
    this.#inFlight--;
    if (reply.status === 429) this.#counts.refused++;
    const view = viewOf(call);
    this.#usedUs = view.nowUs;
    if (call.signal?.aborted) this.#order.noteGivenUp(call.queuedUs, call.sentUs, view.nowUs);
    this.#policy.observe(view, call.job, reply);
    const step = mayRetry ? this.#policy.retry(view, call.job, reply) : undefined;
    this.#advance();
    return step;
  }

  get idleUs() {
    return this.#inFlight + this.#queue.length + this.#aside.size ? 0 : clockUs() - this.#usedUs;
  }

  stats() {
    const [firstAside] = this.#aside;
    return {
      inFlight: this.#inFlight,
      waiting: this.#queue.length + this.#aside.size,
      ...this.#counts,
      waitedMs: Math.round(this.#waitedUs / 1e3),
      waitingFor: (this.#queue.length ? this.#why : firstAside?.why) ?? null,
      ...this.#policy.stats(clockUs()),
    };
  }

  #placeOf({ priority, turn, ticket }) {
    let low = 0;
    for (let high = this.#queue.length; low < high;) {
      const middle = (low + high) >> 1;
      const other = this.#queue[middle];
      const lead = other.priority - priority || turn - other.turn || ticket - other.ticket;
      if (lead > 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  #join(call, isNew) {
    if (isNew) Object.assign(call, this.#order.next(call, this.#queue.length + this.#aside.size));
    const place = this.#placeOf(call);
    this.#queue.splice(place, 0, call);
    this.#byAge.add(call);
    if (place === 0) this.#advance();
  }

  #take(place) {
    const call = place ? this.#queue.splice(place, 1)[0] : this.#queue.shift();
    this.#byAge.delete(call);
    return call;
  }

  #promoteOldest(sentTurn, nowUs) {
    const [oldest] = sentTurn < 0 ? this.#byAge : [];
    if (!oldest || !this.#order.isOverdue(oldest.queuedUs, sentTurn, nowUs)) return;
    this.#take(this.#placeOf(oldest)).turn = FRONT_TURN;
    this.#queue.splice(this.#placeOf(oldest), 0, oldest);
  }

  #setAside(call, untilUs, isRetry) {
    this.#aside.add(call);
    const comeBack = () => {
      this.#aside.delete(call);
      // A timer can fire a little early, and a retry must not come before its hint.
      if (clockUs() < untilUs) return this.#setAside(call, untilUs, isRetry);
      if (isRetry) call.queuedUs = clockUs();
      this.#join(call, isRetry);
    };
    call.timer = setTimeout(comeBack, msUntil(untilUs));
  }

  #cancel(call) {
    this.#order.noteGivenUp(call.queuedUs, clockUs(), clockUs());
    if (this.#aside.delete(call)) {
      clearTimeout(call.timer);
    } else {
      const place = this.#placeOf(call);
      this.#take(place);
      // Later, once all the calls on the same signal have left.
      if (place === 0) queueMicrotask(() => this.#advance());
    }
    call.leave(false, call.signal.reason ?? new DOMException("Aborted", "AbortError"));
  }

  #advance() {
    clearTimeout(this.#alarm);
    while (this.#queue.length) {
      const call = this.#queue[0];
      if (call.skipsLine?.()) {
        this.#take(0).leave(false);
        continue;
      }
      const view = viewOf(call);
      const { action, untilUs, reason, why } = this.#policy.admit(view, call.job);
      if (action === "wait") {
        this.#why = call.why = why;
        this.#alarm = setTimeout(() => this.#advance(), msUntil(untilUs));
        return;
      }
      this.#take(0);
      if (action === "step aside") {
        call.why = why;
        this.#setAside(call, untilUs, false);
      } else if (action === "send") {
        this.#inFlight++;
        this.#counts.sent++;
        if (call.attempts++) this.#counts.retried++;
        call.sentUs = view.nowUs;
        call.leave(true);
        this.#promoteOldest(call.turn, view.nowUs);
      } else {
        call.leave(false, new NotSentError(reason));
      }
    }
  }
}

module.exports = { Line, NotSentError, publish };
