// The `adaptive` policy as a pure state machine, in whole microseconds. It is a port of
// strategies/adaptive.c, which gives the reason for each rule and constant. test/replay.js holds
// the two to the same decisions, so keep the order of the arithmetic.
import { Gauge } from "./gauge.js";
import { Share } from "./share.js";
import { MINUTE_US, SECOND_US } from "./trailing.js";

export const MAX_ATTEMPTS = 10;
export const PATIENCE_US = 10 * MINUTE_US;
const LONGEST_BACKOFF_US = 30 * SECOND_US;
const CATCH_UP_US = 50_000;

const FIRST_PER_S = 3;
const FIRST_PERMITS = 16;
const PERMITS_A_SUCCESS = 4;
const SCORE_FOR_OUTAGE = 5;
const MOST_SCORE = 9;
const SCORE_OFF_A_SUCCESS = 2;
const UNHINTED_FOR_LIMIT = 3;
const SENT_A_STRAY_REFUSAL = 8;
const FEWEST_TO_LEARN_FROM = 4;
const REFUSALS_FOR_DEAD_QUOTA = 3;
const SUCCESSES_TO_TEST_CAPACITY = 150;
const LONGEST_PROBE_GAP_US = 4 * SECOND_US;
const LONGEST_SPREAD_S = 6;
const SLOWED_GROWTH_S = 10;

const REQUESTS = 0;
const TOKENS = 1;
const OVERLOADS = [0, 408, 500, 502, 503, 504, 529];

const { max, min, trunc } = Math;
const uniformUs = (call, leastUs, mostUs) => leastUs + trunc(call.random() * (mostUs - leastUs));
const giveUp = (reason) => ({ action: "give up", reason });
const waitUntil = (untilUs) => ({ action: "wait", untilUs });

/** Null for a success. Waiting can cure a "limit" or an "overload", but no other failure. */
function failureOf({ status, complete, code, hasOutput }) {
  if (status >= 200 && status < 300) {
    if (complete) return null;
    return hasOutput ? "final" : "overload";
  }
  if (status === 429) return code === "quota" || code === "too_large" ? code : "limit";
  return OVERLOADS.includes(status) ? "overload" : "final";
}

export class Policy {
  #gauges = [new Gauge(), new Gauge()];
  #startedUs;
  #slotUs = -MINUTE_US; // when the last request was due
  #lastTokens = 0;
  #pausedUntilUs = 0;
  #slowedUntilUs = 0;
  #unit = REQUESTS; // of the share
  #share = new Share();
  #cutUs = -1;
  #cutsInARow = 0;
  #lastRefused = 0;
  #refusedInARow = 0;
  #capacity = 0; // calls that the server takes at once; 0: no limit was met
  #successes = 0;
  #overloadScore = 0;
  #outageSinceUs = 0;
  #probeUs = 0;
  #quotaRefusalsInARow = 0;

  /** May the call at the head of the line go? */
  admit(call) {
    const { nowUs, job } = call;
    this.#startedUs ??= nowUs;
    const quotaIsDead = this.#quotaRefusalsInARow >= REFUSALS_FOR_DEAD_QUOTA;
    if (quotaIsDead && nowUs < this.#slotUs + LONGEST_PROBE_GAP_US) return giveUp("quota");
    if (this.#inOutage && nowUs - max(this.#outageSinceUs, call.queuedUs) > PATIENCE_US) {
      return giveUp("outage");
    }
    if (this.#pausedUntilUs - nowUs > PATIENCE_US) return giveUp("hint");
    if (call.inFlight + 1 > this.#permits) return { action: "park" };
    const costs = [1, call.tokens];
    const dueUs = max(this.#pausedUntilUs, this.#probeUs, this.#pacedUs(nowUs));
    const readyUs = max(dueUs, ...this.#gauges.map((gauge, i) => gauge.readyUs(nowUs, costs[i])));
    if (readyUs > nowUs) return waitUntil(readyUs);
    job.marks = this.#gauges.map((gauge, i) => gauge.spend(nowUs, costs[i]));
    job.inFlight = call.inFlight + 1;
    this.#slotUs = max(dueUs, call.queuedUs, nowUs - CATCH_UP_US);
    this.#lastTokens = call.tokens;
    if (this.#inOutage) this.#awaitNextProbe(call);
    return { action: "send" };
  }

  /** Sees the end of every admitted attempt, good or bad. */
  observe(call, reply) {
    const failure = failureOf(reply);
    const headers = [reply.requests, reply.tokens];
    const costs = [1, call.tokens];
    this.#gauges.forEach((gauge, i) => {
      gauge.read(headers[i], call.job.marks[i], call.sentUs, call.nowUs);
      if (reply.status === 429) gauge.refused.add(call.nowUs, costs[i]);
    });
    if (failure === "quota") this.#quotaRefusalsInARow++;
    else if (call.sentUs >= this.#slotUs) this.#quotaRefusalsInARow = 0;
    if (!failure) this.#onSuccess(call);
    else if (failure === "limit") this.#onLimit(call, reply);
    else if (failure === "overload") this.#onOverload(call);
  }

  /** An attempt has ended: is there to be another, and when? */
  retry(call, reply) {
    if (!["limit", "overload"].includes(failureOf(reply))) return giveUp("final");
    const { hintUs } = reply;
    if (hintUs !== null) return waitUntil(call.nowUs + uniformUs(call, hintUs, hintUs + SECOND_US));
    const ceilingUs = min(LONGEST_BACKOFF_US, SECOND_US * 2 ** (call.attempts - 1));
    return waitUntil(call.nowUs + uniformUs(call, 0, ceilingUs));
  }

  get #inOutage() {
    return this.#overloadScore >= SCORE_FOR_OUTAGE;
  }

  get #permits() {
    const periods = this.#successes / SUCCESSES_TO_TEST_CAPACITY;
    return this.#capacity
      ? this.#capacity + periods * periods * periods * periods
      : FIRST_PERMITS + PERMITS_A_SUCCESS * this.#successes;
  }

  #pacedUs(nowUs) {
    const costs = [1, this.#lastTokens];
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
    if (SENT_A_STRAY_REFUSAL * (refusals - 1) <= requests && accepted && accepted < gauge.limit) {
      requests = trunc((requests * gauge.limit) / accepted);
      accepted = gauge.limit;
    }
    if (unit !== this.#unit) this.#share = new Share();
    this.#unit = unit;
    this.#share.cut(accepted, requests, knownS, fresh);
    if (fresh) {
      const spreadUs = trunc(min(LONGEST_SPREAD_S, this.#share.gapS) * 1e6);
      this.#pausedUntilUs += uniformUs(call, trunc(spreadUs / 4), trunc((spreadUs * 3) / 2));
    }
    this.#share.sinceUs = this.#pausedUntilUs;
  }

  #onLimit(call, reply) {
    const number = call.job.marks[REQUESTS].total;
    this.#refusedInARow = number === this.#lastRefused + 1 ? this.#refusedInARow + 1 : 1;
    this.#lastRefused = number;
    const hinted = reply.hintUs > 0;
    if (!hinted && !this.#cutsInARow && this.#refusedInARow < UNHINTED_FOR_LIMIT) return;
    const fresh = call.sentUs > this.#cutUs;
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
      this.#capacity = call.inFlight;
      this.#successes = 0;
    } else if (2 * call.job.inFlight <= this.#capacity) {
      this.#capacity = 0;
    }
    if (wasInOutage || !this.#inOutage) return;
    this.#outageSinceUs = call.nowUs;
    this.#awaitNextProbe(call);
  }

  #onSuccess(call) {
    this.#overloadScore = max(0, this.#overloadScore - SCORE_OFF_A_SUCCESS);
    this.#probeUs = 0;
    this.#successes++;
    if (call.sentUs > this.#cutUs) this.#cutsInARow = 0;
  }
}
