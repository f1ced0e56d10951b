// The `adaptive` policy as a pure state machine, in whole microseconds. It is a port of
// strategies/adaptive.c, which gives the reason for each rule and constant. test/replay.js holds
// the two to the same decisions, so keep the order of the arithmetic.
const { usOf } = require("./ceiling.js");
const { Gauge, REQUESTS, TOKENS } = require("./gauge.js");
const { FailureRun } = require("./pause.js");
const { Permits } = require("./permits.js");
const { Share } = require("./share.js");
const { Strays } = require("./strays.js");
const { MINUTE_US, SECOND_US } = require("./trailing.js");

const MAX_ATTEMPTS = 11;
const FIRST_BACKOFF_US = SECOND_US / 2;
const LONGEST_BACKOFF_US = 8 * SECOND_US;
const CATCH_UP_US = 50_000;

const BURST = 50;
const REFUSALS_FOR_DEAD_QUOTA = 3;
const USAGES_AVERAGED = 16;
const PATIENCES_FOR_TIMEOUTS = 3;
const FLOOD_S = 0.135;
const USUAL_SIZE_MARGIN = 1.2;
const PATIENCE_US = 10 * MINUTE_US;
const QUOTA_PROBE_US = 4 * SECOND_US;
const MOMENT_US = 10_000;
const MOST_BACKLOG_S = 200;
const LEAST_BACKLOG_S = -40;
const WEIGHT_OF_IDLE = 0.45;
const ATTEMPTS_OF_A_BLIP = 6;
const BACKLOG_AN_ATTEMPT_S = 4;
const BACKLOG_FOR_TRUST_S = 1.3;
const BACKLOG_FOR_EVEN_PACE_S = 135;

const WHY_PAUSED = {
  refusal: "a pause after 429s",
  overload: "a pause after server errors",
  timeout: "a pause after timeouts",
};
const WHY_NO_ROOM = ["room under the limit on requests", "room under the limit on tokens"];

const { max, min, round, trunc } = Math;
const giveUp = (reason) => ({ action: "give up", reason });
const wait = (untilUs, why) => ({ action: "wait", untilUs, why });
const byTrouble = (make) =>
  Object.fromEntries(Object.keys(WHY_PAUSED).map((trouble) => [trouble, make(trouble)]));

/** Null for a success. Waiting can cure a conflict, and the troubles of WHY_PAUSED. */
function failureOf({ status, complete, timedOut, code, hasOutput }) {
  if (complete && status >= 200 && status < 300) return null;
  if (status === 429) return code === "quota" || code === "too_large" ? code : "refusal";
  if (hasOutput) return "final";
  if (status < 300 || status === 408 || status >= 500) return timedOut ? "timeout" : "overload";
  return status === 409 ? "conflict" : "final";
}

class Policy {
  #given;
  #gauges = [new Gauge(), new Gauge()];
  #requests = this.#gauges[REQUESTS];
  #estimated = 0;
  #used = 0;
  #usages = 0;
  #quickestS = Infinity;
  #inFlight = 0;
  #newestSuccess = 0;
  #floodUs = 0;
  #slotUs = 0;
  #pausedUntilUs = 0;
  #sentBeforePause = byTrouble(() => 0);
  #strays = byTrouble((trouble) => new Strays(trouble));
  #isTesting = false;
  #quotaRefusalsInARow = 0;
  #askedUs = 0;
  #heldUntilUs = 0;
  #backlogS = 0;
  #lesson = this.#noLesson();

  constructor({ rpm = 0, tpm = 0 } = {}) {
    this.#given = [rpm, tpm];
  }

  /** May the call at the head of the line go? */
  admit(call, job) {
    this.#noteBacklog(call);
    const step = this.#decide(call, job);
    this.#heldUntilUs = step.action === "wait" ? step.untilUs : call.nowUs;
    return step;
  }

  /** Sees the end of every admitted attempt, good or bad. */
  observe(call, job, reply) {
    const headers = [reply.requests, reply.tokens];
    const costs = [1, job.tokens];
    this.#inFlight--;
    this.#gauges.forEach((gauge, unit) => {
      const isFree = unit === TOKENS ? reply.status >= 300 : reply.status === 429;
      if (isFree) gauge.refund(job.marks[unit], call.nowUs, costs[unit]);
      gauge.read(headers[unit], job.marks[unit], call.sentUs, call.nowUs);
    });
    const failure = failureOf(reply);
    const hintUs = failure ? max(0, reply.hintUs ?? 0) : 0;
    if (failure === "quota" || hintUs > PATIENCE_US) {
      this.#quotaRefusalsInARow++;
      return;
    }
    if (call.sentUs >= this.#floodUs) this.#quotaRefusalsInARow = 0;
    if (!failure) this.#onSuccess(call, job, reply);
    else if (failure in WHY_PAUSED) this.#onTrouble(call, job, reply, failure, hintUs);
  }

  /** An attempt has failed: is there to be another, and when? */
  retry({ nowUs, attempts, random }, job, reply) {
    const failure = failureOf(reply);
    const isLasting = failure === "quota" || failure === "too_large";
    const isTold = reply.shouldRetry && reply.status >= 300 && !isLasting;
    const passes = failure === "conflict" || failure in WHY_PAUSED;
    if (!(isTold ? reply.shouldRetry === 1 : passes)) return giveUp("final");
    if (reply.hintUs > PATIENCE_US) return giveUp("hint");
    const mostUs = min(LONGEST_BACKOFF_US, FIRST_BACKOFF_US * 2 ** (attempts - 1));
    const backoffUs = mostUs - mostUs / 4 + trunc(random() * (mostUs / 4));
    return wait(nowUs + (reply.hintUs > 0 ? reply.hintUs : backoffUs));
  }

  stats(nowUs) {
    const { share, permits } = this.#lesson;
    const finite = (value) => (value < Infinity ? value : null);
    const pace = finite(round(60 * share.perS.at(nowUs)));
    return {
      headerRpm: this.#requests.limit || null,
      headerTpm: this.#gauges[TOKENS].limit || null,
      learnedRpm: share.unit === REQUESTS ? pace : null,
      learnedTpm: share.unit === TOKENS ? pace : null,
      mostInFlight: finite(max(1, trunc(permits.most.at(nowUs)))),
    };
  }

  #noLesson() {
    const [run, share, permits] = [new FailureRun(), new Share(this.#gauges), new Permits()];
    return { isScarce: false, firstUs: {}, run, share, permits };
  }

  #noteBacklog({ nowUs, queuedUs }) {
    if (!this.#requests.sent.total) {
      this.#askedUs = this.#heldUntilUs = nowUs;
      this.#slotUs = this.#pausedUntilUs = nowUs - MINUTE_US;
    }
    const idleUs = max(0, queuedUs - max(this.#heldUntilUs, this.#pausedUntilUs));
    const heldS = min(MOST_BACKLOG_S, this.#backlogS + (nowUs - this.#askedUs - idleUs) / 1e6);
    this.#backlogS = max(LEAST_BACKLOG_S, heldS - WEIGHT_OF_IDLE * (idleUs / 1e6));
    this.#askedUs = nowUs;
    if (idleUs && this.#backlogS <= 0) this.#lesson = this.#noLesson();
  }

  #correctedTokens(estimate) {
    const error = (this.#used - this.#estimated) * min(1, estimate / max(1, this.#estimated));
    return trunc(min(2 * estimate, estimate + error));
  }

  #fitsAtUs(nowUs, unit, cost) {
    const [gauge, given] = [this.#gauges[unit], this.#given[unit]];
    const readyUs = gauge.readyUs(nowUs, cost);
    if (readyUs > nowUs) {
      this.#lesson.isScarce = true;
      if (!gauge.windowed) this.#slotUs = max(this.#slotUs, nowUs);
    }
    if (!given || cost > given) return readyUs;
    if (unit === TOKENS) return max(readyUs, gauge.fitsAtUs(given, cost, nowUs));
    return max(readyUs, gauge.sent.fitsAtUs(nowUs, given, cost));
  }

  #floodDueUs(nowUs) {
    const { run, share } = this.#lesson;
    const isProbing = run.isOn && !(share.perS.calmS > 0 && !share.inBursts);
    if (this.#inFlight < (isProbing ? 1 : BURST)) return nowUs;
    const sent = this.#requests.sent.sum(nowUs, isProbing ? this.#pausedUntilUs - 1 : undefined);
    const growthS = isProbing ? max(FLOOD_S, run.tookS) : FLOOD_S;
    return sent ? this.#floodUs + usOf(growthS / sent) : nowUs;
  }

  /** A step to wait, or null once the turn is taken. */
  #takeTurn(costs, nowUs) {
    const { isScarce, share } = this.#lesson;
    const lastUs = max(this.#slotUs, nowUs - MINUTE_US);
    const isEven = this.#backlogS >= BACKLOG_FOR_EVEN_PACE_S;
    const turnsUs = this.#gauges.flatMap((gauge, unit) =>
      isScarce && nowUs < gauge.sharedUntilUs && (isEven || !gauge.windowed)
        ? gauge.turnUs(lastUs, nowUs, costs[unit])
        : [],
    );
    if (turnsUs.length) {
      const dueUs = max(lastUs, ...turnsUs);
      if (dueUs > nowUs) return wait(dueUs, "its share of a key that others use");
      this.#slotUs = max(dueUs, nowUs - CATCH_UP_US);
      return null;
    }
    const dueUs = lastUs + share.spacingUs(costs, nowUs);
    const readyUs = max(dueUs, share.fitsAtUs(costs, nowUs));
    if (readyUs > nowUs) {
      return wait(min(readyUs, share.perS.nextLookUs(nowUs)), "the rate that 429s have taught");
    }
    this.#slotUs = dueUs;
    return null;
  }

  #decide({ nowUs, queuedUs, tokens }, job) {
    const { run, permits } = this.#lesson;
    const quotaIsDead = this.#quotaRefusalsInARow >= REFUSALS_FOR_DEAD_QUOTA;
    if (quotaIsDead && nowUs < this.#floodUs + QUOTA_PROBE_US) return giveUp("quota");
    if (nowUs < this.#pausedUntilUs) {
      const patienceUs = PATIENCE_US * (run.trouble === "timeout" ? PATIENCES_FOR_TIMEOUTS : 1);
      if (nowUs - max(run.sinceUs, queuedUs) > patienceUs) return giveUp("outage");
      return wait(this.#pausedUntilUs, WHY_PAUSED[run.trouble]);
    }
    if (!this.#isTesting && this.#inFlight && this.#inFlight + 1 > permits.most.at(nowUs)) {
      return wait(permits.most.nextLookUs(nowUs), "fewer calls in flight at a full server");
    }
    const costs = [1, this.#correctedTokens(tokens)];
    for (const [unit, why] of WHY_NO_ROOM.entries()) {
      const untilUs = this.#fitsAtUs(nowUs, unit, costs[unit]);
      if (untilUs <= nowUs) continue;
      if (unit === REQUESTS || job.stoodAside) return wait(untilUs, why);
      if (nowUs === queuedUs) return wait(min(untilUs, nowUs + MOMENT_US), why);
      job.stoodAside = true;
      return { action: "step aside", untilUs, why };
    }
    const floodUs = this.#floodDueUs(nowUs);
    if (floodUs > nowUs) return wait(floodUs, "its turn in a large burst");
    const step = this.#isTesting ? null : this.#takeTurn(costs, nowUs);
    if (step) return step;
    job.followsItself = job.marks?.[REQUESTS].total === this.#requests.sent.total;
    job.marks = this.#gauges.map((gauge, unit) => gauge.spend(nowUs, costs[unit]));
    job.tokens = costs[TOKENS];
    job.ahead = this.#inFlight++;
    this.#floodUs = max(floodUs, queuedUs, nowUs - CATCH_UP_US);
    this.#isTesting = false;
    return { action: "send" };
  }

  #beginRun(nowUs, job, { code, requests, tokens }, trouble) {
    const lesson = this.#lesson;
    const number = job.marks[REQUESTS].total;
    const showsNoRoom =
      (requests.limit > 0 && requests.remaining < 1) ||
      (tokens.limit >= job.tokens && tokens.remaining < job.tokens);
    const namesLimit =
      trouble === "refusal" && (code === "slow_down" || code === "token_limit" || showsNoRoom);
    const perMinute = this.#requests.sent.sum(nowUs);
    this.#isTesting =
      !(namesLimit && this.#backlogS >= BACKLOG_FOR_TRUST_S) &&
      (job.followsItself || !this.#strays[trouble].areARun(number, perMinute));
    if (this.#isTesting) return false;
    const troubledS = (nowUs - (lesson.firstUs[trouble] ||= nowUs)) / 1e6;
    if (trouble === "refusal") {
      const unit = code === "token_limit" && job.tokens ? TOKENS : lesson.share.unit;
      lesson.share.begin(unit, troubledS, lesson.run.sinceUs, this.#pausedUntilUs, nowUs);
      lesson.share.inBursts &&= namesLimit || !requests.limit;
      lesson.isScarce = true;
    }
    const ageS = max(0, min(this.#backlogS, troubledS));
    const start = { trouble, isOn: true, first: number, last: number, sinceUs: nowUs, ageS };
    lesson.run = new FailureRun(start);
    return true;
  }

  #extendRun({ nowUs, sentUs, attempts, random }, job, hintUs, isNews) {
    const { run, share, permits } = this.#lesson;
    run.last = max(run.last, job.marks[REQUESTS].total);
    run.tookS = (nowUs - sentUs) / 1e6;
    run.lengthS = (nowUs - run.sinceUs) / 1e6;
    run.failures++;
    const part = this.#used ? min(1, (USUAL_SIZE_MARGIN * this.#used) / max(1, job.tokens)) : 1;
    const isUsual = part === 1 && !job.followsItself;
    if (run.trouble === "refusal" && isUsual && attempts > ATTEMPTS_OF_A_BLIP) {
      this.#backlogS = max(this.#backlogS, BACKLOG_AN_ATTEMPT_S * (attempts - ATTEMPTS_OF_A_BLIP));
    }
    const provenS = share.inBursts ? run.ageS : 0;
    run.weigh(part * (hintUs / 1e6), provenS, this.#requests.sent.sum(nowUs), -this.#backlogS);
    const savesCredit = run.trouble === "refusal" && share.learn(run, nowUs);
    if (run.trouble === "timeout") {
      permits.noteTimeout(run, job.ahead);
    } else if (run.trouble === "overload" && isNews) {
      permits.noteOverload(run, job.ahead, this.#requests.accepted(nowUs));
    }
    if (isNews) this.#sentBeforePause[run.trouble] = this.#requests.sent.total;
    const pauseS = isNews ? run.pauseS(share.caution * share.gapS, random()) : run.hintS;
    if (pauseS > 0) this.#pausedUntilUs = max(this.#pausedUntilUs, nowUs + usOf(pauseS));
    if (run.trouble === "refusal") {
      share.perS.sinceUs = this.#pausedUntilUs;
      this.#slotUs = savesCredit ? run.sinceUs : this.#pausedUntilUs;
    } else {
      permits.most.sinceUs = this.#pausedUntilUs;
    }
  }

  #onTrouble(call, job, reply, trouble, hintUs) {
    const { run } = this.#lesson;
    const number = job.marks[REQUESTS].total;
    if (trouble === "timeout" && number < this.#newestSuccess) return;
    const isNews = number > this.#sentBeforePause[trouble];
    const goesOn = run.isOn && run.trouble === trouble && (!isNews || number <= run.last + 1);
    run.wasProbed ||= goesOn && isNews;
    if (goesOn || (isNews && this.#beginRun(call.nowUs, job, reply, trouble))) {
      this.#extendRun(call, job, hintUs, isNews);
      if (reply.code === "slow_down") this.#lesson.share.perS.calmS = 0;
    }
    this.#strays[trouble].lastFailed = max(number, this.#strays[trouble].lastFailed);
  }

  #onSuccess(call, job, reply) {
    const { run, permits } = this.#lesson;
    const tookS = max(1, call.nowUs - call.sentUs) / 1e6;
    this.#newestSuccess = max(this.#newestSuccess, job.marks[REQUESTS].total);
    run.isOn &&= this.#newestSuccess <= this.#sentBeforePause[run.trouble];
    this.#quickestS = min(this.#quickestS, tookS);
    permits.noteAnswer(job.ahead, tookS, this.#quickestS);
    if (!reply.usedTokens) return;
    this.#usages = min(USAGES_AVERAGED, this.#usages + 1);
    this.#used += (reply.usedTokens - this.#used) / this.#usages;
    this.#estimated += (call.tokens - this.#estimated) / this.#usages;
  }
}

module.exports = { MAX_ATTEMPTS, Policy };
