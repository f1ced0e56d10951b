// The `adaptive` policy as a pure state machine, in whole microseconds. It is a port of
// strategies/adaptive.c, which gives the reason for each rule and constant. test/replay.js holds
// the two to the same decisions, so keep the order of the arithmetic.
const { Gauge } = require("./gauge.js");
const { Permits } = require("./permits.js");
const { Share } = require("./share.js");
const { Strays } = require("./strays.js");
const { MINUTE_US, SECOND_US } = require("./trailing.js");

const MAX_ATTEMPTS = 11;
const PATIENCE_US = 10 * MINUTE_US;
const LONGEST_BACKOFF_US = 30 * SECOND_US;
const CATCH_UP_US = 50_000;

const FIRST_PER_S = 3;
const SCORE_FOR_OUTAGE = 5;
const MOST_SCORE = 9;
const SCORE_OFF_A_SUCCESS = 2;
const SENT_A_RARE_REFUSAL = 16;
const FEWEST_TO_LEARN_FROM = 4;
const REFUSALS_FOR_DEAD_QUOTA = 3;
const TEST_US = 200_000;
const LOOK_AGAIN_US = 250_000;
const FIRST_AGE_S = 3;
const LONGEST_PROBE_GAP_US = 4 * SECOND_US;
const LONGEST_SPREAD_S = 20;
const SLOWED_GROWTH_S = 10;

const REQUESTS = 0;
const TOKENS = 1;
const OVERLOADS = [0, 500, 502, 503, 504, 529];
const CURABLE = ["limit", "overload", "request timeout"];

const { max, min, trunc } = Math;
const uniformUs = (call, leastUs, mostUs) => leastUs + trunc(call.random() * (mostUs - leastUs));
const giveUp = (reason) => ({ action: "give up", reason });
const waitUntil = (untilUs) => ({ action: "wait", untilUs });

/** Null for a success. Waiting can cure those in CURABLE. */
function failureOf({ status, complete, code, hasOutput }) {
  if (status >= 200 && status < 300) {
    if (complete) return null;
    return hasOutput ? "final" : "overload";
  }
  if (status === 429) return code === "quota" || code === "too_large" ? code : "limit";
  if (status === 408) return "request timeout";
  return OVERLOADS.includes(status) ? "overload" : "final";
}

class Policy {
  #gauges = [new Gauge(), new Gauge()];
  #startedUs;
  #slotUs = -MINUTE_US; // when the last request was due
  #pausedUntilUs = 0;
  #slowedUntilUs = 0;
  #unit = REQUESTS; // of the share
  #share = new Share();
  #cutUs = -1;
  #cutsInARow = 0;
  #strays = new Strays();
  #isTesting = false; // the next request goes at once, to see whether it is refused too
  #heldFromUs = 0; // by a hint that may be a stray's
  #heldUntilUs = 0;
  #permits = new Permits();
  #overloadScore = 0;
  #outageSinceUs = 0;
  #probeUs = 0;
  #quotaRefusalsInARow = 0;

  /** May the call at the head of the line go? */
  admit(call, job) {
    const { nowUs } = call;
    this.#startedUs ??= nowUs;
    const quotaIsDead = this.#quotaRefusalsInARow >= REFUSALS_FOR_DEAD_QUOTA;
    if (quotaIsDead && nowUs < this.#slotUs + LONGEST_PROBE_GAP_US) return giveUp("quota");
    if (this.#inOutage && nowUs - max(this.#outageSinceUs, call.queuedUs) > PATIENCE_US) {
      return giveUp("outage");
    }
    if (this.#pausedUntilUs - nowUs > PATIENCE_US) return giveUp("hint");
    if (call.inFlight + 1 > this.#permits.allowed(nowUs, nowUs - this.#startedUs, call.timeoutUs)) {
      const grows = !this.#permits.quickestUs || this.#permits.capacity;
      return grows ? waitUntil(nowUs + LOOK_AGAIN_US) : { action: "park" };
    }
    const costs = [1, call.tokens];
    const pacedUs = this.#isTesting ? nowUs : this.#pacedUs(nowUs, costs);
    let dueUs = max(this.#pausedUntilUs, this.#probeUs, pacedUs);
    if (max(dueUs, nowUs) >= this.#heldFromUs) dueUs = max(dueUs, this.#heldUntilUs);
    const readyUs = max(dueUs, ...this.#gauges.map((gauge, i) => gauge.readyUs(nowUs, costs[i])));
    if (readyUs > nowUs) return waitUntil(readyUs);
    job.marks = this.#gauges.map((gauge, i) => gauge.spend(nowUs, costs[i]));
    job.inFlight = call.inFlight + 1;
    job.followsCut = this.#slotUs <= this.#cutUs;
    if (!this.#isTesting) this.#slotUs = max(dueUs, call.queuedUs, nowUs - CATCH_UP_US);
    this.#isTesting = false;
    if (this.#inOutage) this.#awaitNextProbe(call);
    return { action: "send" };
  }

  /** Sees the end of every admitted attempt, good or bad. */
  observe(view, job, reply) {
    const call = { ...view, job };
    const failure = failureOf(reply);
    const headers = [reply.requests, reply.tokens];
    const costs = [1, call.tokens];
    this.#gauges.forEach((gauge, i) => {
      gauge.read(headers[i], call.job.marks[i], call.sentUs, call.nowUs);
      if (reply.status === 429) gauge.refused.add(call.nowUs, costs[i]);
    });
    if (failure === "quota") this.#quotaRefusalsInARow++;
    else if (call.sentUs >= this.#slotUs) this.#quotaRefusalsInARow = 0;
    if (reply.timedOut) {
      this.#permits.timeoutUs = max(this.#permits.timeoutUs, call.nowUs - call.sentUs);
    }
    if (!failure) this.#onSuccess(call);
    else if (failure === "limit") this.#onRefusal(call, reply);
    else if (failure === "overload") this.#onOverload(call);
  }

  /** An attempt has ended: is there to be another, and when? */
  retry(call, job, reply) {
    if (!CURABLE.includes(failureOf(reply))) return giveUp("final");
    const { hintUs } = reply;
    if (hintUs > PATIENCE_US) return giveUp("hint");
    if (hintUs !== null) return waitUntil(call.nowUs + uniformUs(call, hintUs, hintUs + SECOND_US));
    const ceilingUs = min(LONGEST_BACKOFF_US, SECOND_US * 2 ** (call.attempts - 1));
    return waitUntil(call.nowUs + uniformUs(call, 0, ceilingUs));
  }

  stats() {
    return {};
  }

  get #inOutage() {
    return this.#overloadScore >= SCORE_FOR_OUTAGE;
  }

  #pacedUs(nowUs, costs) {
    const growthS = nowUs < this.#slowedUntilUs ? SLOWED_GROWTH_S : 1;
    const spacingS = max(
      1 / (FIRST_PER_S + this.#gauges[REQUESTS].accepted(nowUs) / growthS),
      this.#share.spacingS(this.#slotUs, costs[this.#unit]),
    );
    const turnsUs = this.#gauges.map((gauge, i) => gauge.turnUs(this.#slotUs, costs[i]));
    return max(this.#slotUs + trunc(spacingS * 1e6), ...turnsUs);
  }

  #awaitNextProbe(call) {
    const lastedUs = call.nowUs - this.#outageSinceUs;
    const gapUs = min(LONGEST_PROBE_GAP_US, SECOND_US / 2 + trunc(lastedUs / 2));
    this.#probeUs = call.nowUs + uniformUs(call, trunc(gapUs / 2), gapUs);
  }

  #learnShare(call, unit, fresh) {
    const gauge = this.#gauges[unit];
    let accepted = gauge.accepted(call.nowUs);
    let requests = this.#gauges[REQUESTS].accepted(call.nowUs);
    const knownS = (this.#pausedUntilUs - this.#startedUs) / SECOND_US;
    if (requests < FEWEST_TO_LEARN_FROM && knownS < 60) return;
    const refusals = this.#gauges[REQUESTS].refused.sum(call.nowUs);
    const isRare = !this.#share.perS || SENT_A_RARE_REFUSAL * refusals <= requests;
    if (isRare && accepted && accepted < gauge.limit) {
      requests = trunc((requests * gauge.limit) / accepted);
      accepted = gauge.limit;
    }
    if (!requests) {
      requests = 1;
      accepted = unit === TOKENS ? call.tokens : 1;
    }
    if (unit !== this.#unit) this.#share = new Share();
    this.#unit = unit;
    this.#share.cut(accepted, requests, knownS, fresh);
    if (fresh) {
      const spreadUs = trunc(min(LONGEST_SPREAD_S, this.#share.gapS) * 1e6);
      this.#pausedUntilUs += uniformUs(call, trunc(spreadUs / 4), 2 * spreadUs);
    }
    this.#share.sinceUs = this.#pausedUntilUs;
  }

  #isLimit(call, { code, requests, tokens }) {
    const { marks, followsCut } = call.job;
    const saysWhy =
      code === "slow_down" ||
      (requests.limit > 0 && requests.remaining < 1) ||
      (tokens.limit > 0 && tokens.remaining < call.tokens);
    const isLarge =
      this.#share.perS > 0 && call.tokens * marks[REQUESTS].trailing > marks[TOKENS].trailing;
    if (saysWhy || ((followsCut || isLarge) && !this.#strays.areKnown)) return true;
    const spanS = min(60, FIRST_AGE_S + (call.nowUs - this.#startedUs) / SECOND_US);
    const sent = this.#gauges[REQUESTS].sent.sum(call.nowUs);
    return this.#strays.meetLimit(marks[REQUESTS].total, (sent * 60) / spanS);
  }

  #onDoubt(call, hintUs) {
    this.#isTesting = true;
    if (!this.#strays.areKnown) {
      this.#heldFromUs = call.nowUs + TEST_US;
      this.#heldUntilUs = call.nowUs + min(hintUs, MINUTE_US);
    } else if (this.#strays.inDoubt === 1) {
      this.#share.doubt();
    }
  }

  #onRefusal(call, reply) {
    const hinted = reply.hintUs > 0;
    const fresh = call.sentUs > this.#cutUs;
    if (fresh && !this.#isLimit(call, reply)) {
      this.#onDoubt(call, hinted ? reply.hintUs : 0);
      return;
    }
    this.#isTesting = false;
    if (fresh) {
      this.#cutsInARow++;
      this.#cutUs = call.nowUs;
    }
    const pauseUs = hinted ? reply.hintUs : SECOND_US << min(this.#cutsInARow, 4);
    this.#pausedUntilUs = max(this.#pausedUntilUs, call.nowUs + pauseUs);
    if (reply.code === "slow_down") {
      this.#slowedUntilUs = call.nowUs + MINUTE_US;
    } else if (!this.#gauges.some((gauge) => gauge.isShared)) {
      this.#learnShare(call, reply.code === "token_limit" ? TOKENS : REQUESTS, fresh);
    }
  }

  #onOverload(call) {
    const wasInOutage = this.#inOutage;
    this.#overloadScore = min(MOST_SCORE, this.#overloadScore + 1);
    if (this.#inOutage) {
      this.#permits.noteCapacity(call.nowUs, call.inFlight);
    } else if (2 * call.job.inFlight <= this.#permits.capacity) {
      this.#permits.capacity = 0;
    }
    if (wasInOutage || !this.#inOutage) return;
    this.#outageSinceUs = call.nowUs;
    this.#awaitNextProbe(call);
  }

  #onSuccess(call) {
    this.#overloadScore = max(0, this.#overloadScore - SCORE_OFF_A_SUCCESS);
    this.#probeUs = 0;
    this.#permits.noteAnswer(call.nowUs, call.nowUs - call.sentUs);
    if (call.job.marks[REQUESTS].total > this.#strays.lastRefused) this.#heldUntilUs = 0;
    if (call.sentUs > this.#cutUs) this.#cutsInARow = 0;
  }
}

module.exports = { MAX_ATTEMPTS, PATIENCE_US, Policy };
