// The `adaptive` policy as a pure state machine, in whole microseconds. It is a port of
// strategies/adaptive.c and setback.c, which give the reason for each rule and constant. test/replay.js holds
// the two to the same decisions, so keep the order of the arithmetic.
const { Backlog } = require("./backlog.js");
const { usOf } = require("./ceiling.js");
const { Gauge, REQUESTS, TOKENS } = require("./gauge.js");
const { FailureRun, WINDOW_S } = require("./pause.js");
const { Permits } = require("./permits.js");
const { QUOTA_PROBE_US, Quota } = require("./quota.js");
const { Share } = require("./share.js");
const { Strays } = require("./strays.js");
const { MINUTE_US, SECOND_US } = require("./trailing.js");

const MAX_ATTEMPTS = 11;
const FIRST_BACKOFF_US = SECOND_US / 2;
const LONGEST_BACKOFF_US = 8 * SECOND_US;
const CATCH_UP_US = 50_000;

const BURST = 50;
const USAGES_AVERAGED = 16;
const PATIENCES_FOR_TIMEOUTS = 3;
const FAILURES_A_WITNESS = 8;
const PAUSES_ASIDE = 6;
const TURNS_GIVEN_UP = 32;
const SMALL_CALLS_IN_ROOM = 4;
const LAST_RETRY = 10;
const FLOOD_S = 0.135;
const FLOOD_A_BACKLOG_S = 0.025;
const BACKLOG_FOR_SLOW_FLOOD_S = 120;
const LARGE_SIZE = 1.3;
const PATIENCE_US = 10 * MINUTE_US;
const FIRST_TRUST_US = SECOND_US / 2;
const DOUBLINGS_A_TRUST = 3;
const MOST_TRUST = 4;
const PASSES_OF_A_BAD_PROMPT = 3;
const MOMENT_US = 10_000;
const LAST_WAIT_US = 20 * SECOND_US;
const BACKLOG_FOR_TRUST_S = 1.3;
const BACKLOG_FOR_DOUBT_S = 30;
const HINT_OF_A_STRAY_S = 2;
const LEAST_SPAN_S = 10;
const MOST_RUNS_ON_TRUST = 4;
const LEAST_CALM_S = 20;
const CALM_IN_VAIN_S = 20;
const BACKLOG_FOR_EVEN_PACE_S = 290;
const BACKLOG_FOR_RESERVE_S = 160;
const GUESS_A_BACKLOG = 0.4;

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

/** Null for a success. Waiting may cure a conflict, a quota, and the troubles of WHY_PAUSED. */
function failureOf({ status, complete, timedOut, code, hasOutput }) {
  if (complete && status >= 200 && status < 300) return null;
  if (status === 429) return code === "quota" || code === "too_large" ? code : "refusal";
  if (hasOutput) return "final";
  if (status < 300 || status === 408 || status >= 500) return timedOut ? "timeout" : "overload";
  return status === 409 ? "conflict" : "final";
}

const passes = (failure) => failure === "conflict" || failure === "quota" || failure in WHY_PAUSED;
const isBadPrompt = (job) => job.timesPassed >= PASSES_OF_A_BAD_PROMPT;

class Policy {
  #given;
  #gauges = [new Gauge(), new Gauge()];
  #requests = this.#gauges[REQUESTS];
  #estimated = 0;
  #used = 0;
  #usages = 0;
  #callsAToken = 0;
  #quickestS = Infinity;
  #startedUs = 0;
  #inFlight = 0;
  #firstBurst = 0;
  #witness = 0;
  #curedUntilUs = 0;
  #witnessAhead = 0;
  #hasReply = false;
  #newestSuccess = 0;
  #floodUs = 0;
  #slotUs = 0;
  #pausedUntilUs = 0;
  #trust = 0;
  #overdrawnUs = 0;
  #sentBeforePause = byTrouble(() => 0);
  #strays = byTrouble((trouble) => new Strays(trouble));
  #named = new Strays("refusal");
  #isTesting = false;
  #quota = new Quota();
  #backlog = new Backlog();
  #lesson = this.#noLesson();

  constructor({ rpm = 0, tpm = 0 } = {}) {
    this.#given = [rpm, tpm];
  }

  /** May the call at the head of the line go? */
  admit(call, job) {
    if (!this.#requests.sent.total) {
      this.#startedUs = this.#backlog.askedUs = this.#backlog.heldUntilUs = call.nowUs;
      this.#slotUs = this.#pausedUntilUs = call.nowUs - MINUTE_US;
    }
    if (this.#backlog.noteCall(call, this.#pausedUntilUs) && !this.#lesson.run.isOn) {
      this.#lesson = this.#noLesson();
    }
    const { run } = this.#lesson;
    run.hasArrivals ||= call.queuedUs > run.sinceUs && this.#backlog.isArrival(call);
    if (!call.attempts) job.beganUs = call.queuedUs;
    const step = this.#decide(call, job);
    this.#backlog.heldUntilUs = step.action === "wait" ? step.untilUs : call.nowUs;
    return step;
  }

  /** Sees the end of every admitted attempt, good or bad. */
  observe(call, job, reply) {
    const headers = [reply.requests, reply.tokens];
    const costs = [1, job.tokens];
    if (!isBadPrompt(job)) this.#inFlight--;
    const failure = failureOf(reply);
    this.#hasReply = true;
    if (!passes(failure)) this.#backlog.endedUs = call.nowUs;
    const isMinor = this.#gauges.some((gauge, unit) => gauge.isMinor(headers[unit], call.nowUs));
    this.#gauges.forEach((gauge, unit) => {
      const isFree = unit === TOKENS ? reply.status >= 300 : reply.status === 429;
      if (isFree) gauge.refund(job.marks[unit], call.nowUs, costs[unit]);
      if (unit === REQUESTS || !failure || this.#usages || reply.code === "token_limit") {
        gauge.read(headers[unit], job.marks[unit], call.sentUs, call.nowUs);
      }
    });
    const hintUs = failure ? max(0, reply.hintUs ?? 0) : 0;
    if (failure === "quota" || hintUs > PATIENCE_US) {
      const number = job.marks[REQUESTS].total;
      const holdsEarlier = this.#inFlight > 0 && number > this.#quota.refusals + 1;
      const mayReturn = (this.#newestSuccess > 0 || holdsEarlier) && hintUs <= PATIENCE_US;
      this.#quota.noteRefusal(number, call.tokens, mayReturn, call.nowUs);
      return;
    }
    this.#quota.noteOtherReply(job.marks[REQUESTS].total);
    if (failure === "refusal") {
      if (isMinor) return;
      if (hintUs || reply.requests.limit > 0 || reply.tokens.limit > 0) {
        this.#trust = min(MOST_TRUST, max(0, this.#trust + job.overdraws) + 1);
      }
    }
    const isStray = failure === "refusal" && !hintUs && this.#lesson.share.isWindow;
    const trouble = isStray ? "overload" : failure;
    if (!failure) this.#onSuccess(call, job, reply);
    else if (trouble in WHY_PAUSED) this.#onTrouble(call, job, reply, trouble, hintUs);
  }

  /** An attempt has failed: is there to be another, and when? */
  retry({ nowUs, attempts, random }, job, reply) {
    const failure = failureOf(reply);
    if (failure === "quota" ? this.#quota.isSpent : failure === "too_large") return giveUp("final");
    const isTold = reply.shouldRetry && reply.status >= 300;
    if (!(isTold ? reply.shouldRetry === 1 : passes(failure))) return giveUp("final");
    if (reply.hintUs > PATIENCE_US) return giveUp("hint");
    const mostUs = min(LONGEST_BACKOFF_US, FIRST_BACKOFF_US * 2 ** (attempts - 1));
    const backoffUs = mostUs - mostUs / 4 + trunc(random() * (mostUs / 4));
    const isLast = attempts >= LAST_RETRY && !isBadPrompt(job);
    const leastUs = failure === "refusal" && isLast ? LAST_WAIT_US : 0;
    return wait(nowUs + max(leastUs, reply.hintUs > 0 ? reply.hintUs : backoffUs));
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
    const flags = { isScarce: false, limitIsNamed: false };
    return { ...flags, runsOnTrust: 0, firstUs: {}, run, share, permits };
  }

  #correctedTokens(estimate) {
    const error = (this.#used - this.#estimated) * min(1, estimate / max(1, this.#estimated));
    return trunc(min(2 * estimate, estimate + error));
  }

  #trustsUntilUs({ queuedUs }) {
    const fromUs = max(queuedUs, this.#overdrawnUs);
    if (this.#trust > 0) return fromUs + FIRST_TRUST_US * 2 ** (DOUBLINGS_A_TRUST * this.#trust);
    return fromUs + trunc(FIRST_TRUST_US / (1 - this.#trust));
  }

  #fitsAtUs(call, unit, cost) {
    const { nowUs } = call;
    const [gauge, given] = [this.#gauges[unit], this.#given[unit]];
    let readyUs = gauge.readyUs(nowUs, cost);
    this.#lesson.isScarce ||= readyUs > nowUs;
    readyUs = min(readyUs, this.#trustsUntilUs(call));
    if (readyUs > nowUs && !gauge.windowed) this.#slotUs = max(this.#slotUs, nowUs);
    if (!given || cost > given) return readyUs;
    if (unit === TOKENS) return max(readyUs, gauge.fitsAtUs(given, cost, nowUs));
    return max(readyUs, gauge.sent.fitsAtUs(nowUs, given, cost));
  }

  #waitForTokens({ nowUs, queuedUs }, job, tokens, untilUs) {
    const why = WHY_NO_ROOM[TOKENS];
    if (this.#trust <= 0 && !this.#given[TOKENS]) return wait(untilUs, why);
    const othersMayFit = tokens * this.#callsAToken > LARGE_SIZE || this.#backlog.seconds < 0;
    job.turnsGivenUp ??= 0;
    if (job.turnsGivenUp >= (othersMayFit ? TURNS_GIVEN_UP : 1)) return wait(untilUs, why);
    if (nowUs === queuedUs) return wait(min(untilUs, nowUs + MOMENT_US), why);
    job.turnsGivenUp++;
    const lookUs = nowUs + max(FIRST_TRUST_US, nowUs - queuedUs);
    return { action: "step aside", untilUs: min(untilUs, lookUs), why };
  }

  #hasOutlastedPatience({ nowUs }, job) {
    const { run } = this.#lesson;
    const patienceUs = PATIENCE_US * (run.trouble === "timeout" ? PATIENCES_FOR_TIMEOUTS : 1);
    return nowUs - max(run.sinceUs, job.beganUs) > patienceUs;
  }

  #waitOutPause(call, job) {
    const { run } = this.#lesson;
    if (this.#hasOutlastedPatience(call, job)) return giveUp("outage");
    const step = wait(this.#pausedUntilUs, WHY_PAUSED[run.trouble]);
    if (run.trouble === "refusal" || !job.metError || job.pausesAside >= PAUSES_ASIDE) return step;
    if (!run.hasArrivals) job.pausesAside++;
    return { ...step, action: "step aside" };
  }

  #floodDueUs(isExcused, nowUs) {
    const { run, share } = this.#lesson;
    const isPaced = share.perS.calmS > FLOOD_S && !share.isWindow;
    const isProbing = run.isOn && !isPaced && !isExcused;
    const isScarce =
      (this.#lesson.isScarce && !isPaced) || this.#gauges.some((gauge) => gauge.mayRunOut(nowUs));
    const atOnce = this.#firstBurst > BURST ? trunc(this.#firstBurst / BURST) : BURST;
    if (this.#inFlight < (isProbing || isScarce ? 1 : atOnce)) return nowUs;
    const restarts = isProbing || (isScarce && !share.isWindow);
    const sent = this.#requests.sent.sum(nowUs, restarts ? this.#pausedUntilUs - 1 : undefined);
    const growthS = max(
      max(FLOOD_S, isProbing ? run.tookS : 0) / (run.trouble === "refusal" ? run.standing : 1),
      isScarce ? FLOOD_A_BACKLOG_S * (this.#backlog.seconds - BACKLOG_FOR_SLOW_FLOOD_S) : 0,
    );
    return sent ? this.#floodUs + usOf(growthS / sent) : nowUs;
  }

  /** A step to wait, or null once the turn is taken. */
  #takeTurn(call, costs) {
    const { nowUs } = call;
    const { isScarce, share } = this.#lesson;
    const lastUs = max(this.#slotUs, nowUs - MINUTE_US);
    const spacedUs = lastUs + share.spacingUs(costs, nowUs);
    const readyUs = max(spacedUs, share.fitsAtUs(costs, nowUs));
    if (readyUs > nowUs) {
      return wait(min(readyUs, share.perS.nextLookUs(nowUs)), "the rate that 429s have taught");
    }
    const latestUs = lastUs + usOf(GUESS_A_BACKLOG * (1 + max(0, this.#backlog.seconds)));
    const haste = max(1, BACKLOG_FOR_RESERVE_S / (1 + max(0, this.#backlog.seconds)));
    const isEven = this.#backlog.seconds >= BACKLOG_FOR_EVEN_PACE_S;
    const emptyUs = min(latestUs, this.#trustsUntilUs(call));
    const turnsUs = this.#gauges.flatMap((gauge, unit) =>
      isScarce && nowUs < gauge.sharedUntilUs && (isEven || !(gauge.windowed || share.isWindow))
        ? min(gauge.remaining ? latestUs : emptyUs, gauge.turnUs(lastUs, nowUs, costs[unit], haste))
        : [],
    );
    const dueUs = max(spacedUs, ...turnsUs);
    if (dueUs > nowUs) return wait(dueUs, "its share of a key that others use");
    this.#slotUs = turnsUs.length ? max(dueUs, nowUs - CATCH_UP_US) : dueUs;
    return null;
  }

  #decide(call, job) {
    const { nowUs, tokens } = call;
    const { run, permits } = this.#lesson;
    const probeUs = this.#floodUs + QUOTA_PROBE_US;
    if (probeUs > nowUs && this.#quota.holds(tokens)) {
      if (this.#quota.isSpent && !this.#inFlight) return giveUp("quota");
      return wait(probeUs, "a spent quota to come back");
    }
    if (!this.#hasReply && !job.isCounted) {
      job.isCounted = true;
      if (this.#firstBurst++) return { action: "step aside", untilUs: nowUs };
    }
    const costs = [1, this.#correctedTokens(tokens)];
    const isPaused = nowUs < this.#pausedUntilUs;
    const isSmall = SMALL_CALLS_IN_ROOM * costs[TOKENS] < run.room;
    const isLastChance = !call.attempts && this.#hasOutlastedPatience(call, job);
    const slipsPast = isPaused && (isSmall || isBadPrompt(job) || isLastChance);
    const isExcused = (!job.metError && run.excused > 0) || slipsPast;
    if (isPaused && !isExcused) return this.#waitOutPause(call, job);
    const isBound = !this.#isTesting && !isBadPrompt(job);
    if (isBound && this.#inFlight && this.#inFlight + 1 > permits.most.at(nowUs)) {
      return wait(permits.most.nextLookUs(nowUs), "fewer calls in flight at a full server");
    }
    for (const [unit, why] of WHY_NO_ROOM.entries()) {
      const untilUs = this.#fitsAtUs(call, unit, costs[unit]);
      if (untilUs <= nowUs) continue;
      if (unit === REQUESTS) return wait(untilUs, why);
      return this.#waitForTokens(call, job, costs[unit], untilUs);
    }
    const floodUs = this.#floodDueUs(isExcused, nowUs);
    if (floodUs > nowUs) {
      const isShort = this.#lesson.isScarce || run.isOn;
      return wait(floodUs, isShort ? "its turn while room is scarce" : "its turn in a large burst");
    }
    const step = this.#isTesting || slipsPast ? null : this.#takeTurn(call, costs);
    return step ?? this.#send(call, job, costs, floodUs);
  }

  #send(call, job, costs, floodUs) {
    const { nowUs, queuedUs } = call;
    job.timesPassed ??= 0;
    if (job.failedAlone && this.#newestSuccess > job.marks[REQUESTS].total) job.timesPassed++;
    job.overdraws = this.#gauges.some(
      (gauge, unit) =>
        gauge.readyUs(nowUs, costs[unit]) > nowUs ||
        (nowUs < gauge.sharedUntilUs && !gauge.remaining),
    );
    if (job.overdraws) {
      this.#trust--;
      this.#overdrawnUs = nowUs;
    }
    job.followsItself = job.marks?.[REQUESTS].total === this.#requests.sent.total;
    job.marks = this.#gauges.map((gauge, unit) => gauge.spend(nowUs, costs[unit]));
    job.pausesAside = 0;
    if (!call.attempts) job.firstNumber = job.marks[REQUESTS].total;
    if (!job.metError) {
      this.#witness = job.marks[REQUESTS].total;
      this.#witnessAhead = this.#backlog.isArrival(call) ? Infinity : this.#inFlight;
    }
    job.tokens = costs[TOKENS];
    const averaged = min(USAGES_AVERAGED, job.marks[REQUESTS].total);
    this.#callsAToken += (1 / max(1, job.tokens) - this.#callsAToken) / averaged;
    job.ahead = this.#inFlight;
    if (!isBadPrompt(job)) this.#inFlight++;
    this.#floodUs = max(floodUs, queuedUs, nowUs - CATCH_UP_US);
    this.#isTesting = false;
    return { action: "send" };
  }

  #runsOnTrust(nowUs) {
    const { runsOnTrust, run, share } = this.#lesson;
    return max(0, runsOnTrust - (nowUs - run.sinceUs) / 1e6 / (LEAST_CALM_S + share.perS.calmS));
  }

  /** A failed attempt, as the policy reads it. */
  #readSetback(nowUs, job, { code, requests, tokens }, trouble, hintS) {
    const isNews = job.marks[REQUESTS].total > this.#sentBeforePause[trouble];
    const setback = { trouble, code, hintS, isNews, hasHeaders: requests.limit > 0 };
    if (trouble !== "refusal") return setback;
    const noRequests = requests.limit > 0 && requests.remaining < 1;
    const noTokens = tokens.limit >= job.tokens && tokens.remaining < job.tokens;
    const takesWord = this.#lesson.run.isOn || this.#runsOnTrust(nowUs) < MOST_RUNS_ON_TRUST;
    const namesLimit =
      noRequests || noTokens || code === "slow_down" || (code === "token_limit" && takesWord);
    const isCertain =
      this.#backlog.seconds >= 0 &&
      (noRequests ||
        (noTokens && tokens.remaining < LARGE_SIZE * this.#used) ||
        (this.#lesson.share.isWindow && hintS >= WINDOW_S));
    const room = noTokens && !noRequests ? tokens.remaining : 0;
    return { ...setback, namesLimit, isCertain, room };
  }

  #straysOf({ trouble, namesLimit }) {
    return namesLimit ? this.#named : this.#strays[trouble];
  }

  #beginRun({ nowUs }, job, setback) {
    const { trouble, code, hintS, namesLimit, isCertain, hasHeaders } = setback;
    const lesson = this.#lesson;
    const number = job.marks[REQUESTS].total;
    const byTokens = code === "token_limit" && job.tokens > 0;
    const perMinute = max(this.#firstBurst, this.#requests.sent.sum(nowUs));
    const isDoubted = lesson.limitIsNamed || !lesson.firstUs[trouble];
    const isUnproven = trouble === "refusal" && isDoubted && !namesLimit && hintS < WINDOW_S;
    const isOnTrust = isUnproven && hintS > HINT_OF_A_STRAY_S && !this.#sentBeforePause[trouble];
    const needsProof = isUnproven && !isOnTrust;
    const [strays, { calmS }] = [this.#straysOf(setback), lesson.share.perS];
    this.#isTesting =
      !isCertain &&
      !(namesLimit && this.#backlog.seconds >= BACKLOG_FOR_TRUST_S) &&
      (job.followsItself || !strays.areARun(number, perMinute, calmS, needsProof));
    if (this.#isTesting) return false;
    lesson.runsOnTrust = byTokens && !namesLimit ? 0 : this.#runsOnTrust(nowUs) + !!namesLimit;
    const firstUs = lesson.firstUs[trouble] || nowUs;
    lesson.firstUs[trouble] = isOnTrust ? 0 : firstUs;
    let troubledS = (nowUs - firstUs) / 1e6;
    if (trouble === "overload" && lesson.isScarce) {
      troubledS = 0;
    } else if (trouble === "refusal") {
      const unit = byTokens ? TOKENS : lesson.share.unit;
      lesson.share.begin(unit, troubledS, lesson.run.sinceUs, this.#pausedUntilUs, nowUs);
      lesson.share.isWindow &&= namesLimit || !hasHeaders;
      lesson.isScarce = true;
      lesson.limitIsNamed ||= namesLimit;
      if (this.#backlog.seconds < 0) lesson.share.noteService(nowUs - this.#startedUs);
    }
    const ageS = max(0, min(this.#backlog.seconds, troubledS));
    const start = { first: number, last: number, sinceUs: nowUs, unexplainedUs: nowUs, ageS };
    start.hasArrivals = this.#backlog.seconds < 0;
    start.excused = trouble === "overload" ? BURST : 0;
    lesson.run = new FailureRun({ trouble, isOn: true, ...start });
    return true;
  }

  #addToRun({ nowUs, sentUs, attempts }, job, { hintS, isCertain, room = 0 }) {
    const { run } = this.#lesson;
    run.last = max(run.last, job.marks[REQUESTS].total);
    run.tookS = (nowUs - sentUs) / 1e6;
    run.lengthS = max(0, nowUs - run.unexplainedUs) / 1e6;
    run.saidS = hintS;
    run.room = room;
    run.failures++;
    if (run.trouble === "timeout") this.#backlog.seconds = max(this.#backlog.seconds, run.tookS);
    else if (!job.followsItself) this.#backlog.noteFailure(attempts);
    const spanS = min(60, max(LEAST_SPAN_S, (nowUs - this.#startedUs) / 1e6));
    run.weigh(isCertain, (this.#requests.sent.sum(nowUs) * 60) / spanS, -this.#backlog.seconds);
  }

  /** Gives the spread to add to the pause. */
  #learnFromRun(nowUs, job, { trouble, code, isNews, namesLimit }) {
    const { run, share, permits } = this.#lesson;
    if (trouble === "refusal") {
      const rises = code === "slow_down";
      const mayBeExplained = namesLimit && !rises && this.#backlog.seconds < BACKLOG_FOR_DOUBT_S;
      const isExplained = mayBeExplained && this.#gauges[share.unit].isOursAlone(nowUs);
      const spreadS = share.learn(run, rises || isExplained, nowUs);
      return isExplained ? 0 : spreadS;
    }
    if (trouble === "timeout") permits.noteTimeout(run, job.ahead);
    else if (isNews) return permits.noteOverload(run, job.ahead, this.#requests.accepted(nowUs));
    return 0;
  }

  #pauseLine({ nowUs, sentUs, random }, isNews, spreadS) {
    const { run, share, permits } = this.#lesson;
    if (run.trouble === "overload" && !run.hasArrivals && sentUs >= this.#pausedUntilUs) {
      run.excused = max(run.excused, Math.floor(run.failures / FAILURES_A_WITNESS));
    }
    if (isNews) this.#sentBeforePause[run.trouble] = this.#requests.sent.total;
    const pauseS = isNews ? run.pauseS(spreadS, random()) : run.hintS;
    if (pauseS > 0) this.#pausedUntilUs = max(this.#pausedUntilUs, nowUs + usOf(pauseS));
    if (run.hintS >= WINDOW_S) run.unexplainedUs = this.#pausedUntilUs;
    if (run.trouble === "refusal") share.perS.sinceUs = this.#slotUs = this.#pausedUntilUs;
    else permits.most.sinceUs = this.#pausedUntilUs;
  }

  #onTrouble(call, job, reply, trouble, hintUs) {
    const { run } = this.#lesson;
    const number = job.marks[REQUESTS].total;
    job.failedAlone = !hintUs;
    if (hintUs) job.timesPassed = 0;
    const isTooLargeToday = hintUs > MINUTE_US && job.tokens * this.#callsAToken > LARGE_SIZE;
    let isOwnFault = reply.status === 500 || isBadPrompt(job) || isTooLargeToday;
    if (trouble !== "refusal") {
      if (number === this.#witness) this.#witness = 0;
      isOwnFault ||= job.metError && this.#witness > 0 && job.ahead <= this.#witnessAhead;
      if (run.excused && run.isOn && !job.metError) run.excused--;
      job.metError = true;
    }
    if (isOwnFault || (trouble !== "refusal" && number < this.#newestSuccess)) return;
    if (reply.code === "slow_down") {
      this.#backlog.seconds = max(this.#backlog.seconds, BACKLOG_FOR_TRUST_S);
    }
    const setback = this.#readSetback(call.nowUs, job, reply, trouble, hintUs / 1e6);
    const isInVain = call.attempts >= PASSES_OF_A_BAD_PROMPT && call.nowUs >= this.#curedUntilUs;
    const wasPassed = this.#newestSuccess > job.firstNumber;
    if (trouble === "refusal" && isInVain && wasPassed && !setback.namesLimit) return;
    const [{ isNews }, strays] = [setback, this.#straysOf(setback)];
    const isNext = number <= run.last + 1 && !strays.heavyRate;
    const goesOn = run.isOn && run.trouble === trouble && (!isNews || isNext);
    run.wasProbed ||= goesOn && isNews;
    if (goesOn || (isNews && this.#beginRun(call, job, setback))) {
      job.failedAlone = false;
      this.#addToRun(call, job, setback);
      this.#pauseLine(call, isNews, this.#learnFromRun(call.nowUs, job, setback));
    }
    const mayBeHeavy = trouble === "refusal" && !setback.namesLimit;
    if (strays.noteFailure(number, mayBeHeavy, call.nowUs, this.#backlog.seconds)) {
      const { perS } = this.#lesson.share;
      perS.calmS = min(perS.calmS, CALM_IN_VAIN_S);
    }
  }

  #onSuccess(call, job, reply) {
    const { run, permits } = this.#lesson;
    const tookS = max(1, call.nowUs - call.sentUs) / 1e6;
    this.#newestSuccess = max(this.#newestSuccess, job.marks[REQUESTS].total);
    this.#firstBurst = 0;
    if (call.attempts > 1) this.#curedUntilUs = call.nowUs + PATIENCE_US;
    if (job.overdraws) this.#trust = min(this.#trust, 0);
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
