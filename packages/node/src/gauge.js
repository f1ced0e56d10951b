// One limit, as our own traffic and the rate headers show it. A port of strategies/gauge.c.
const { MINUTE_US, SECOND_US, Trailing } = require("./trailing.js");

const REQUESTS = 0;
const TOKENS = 1;

const RESET_SLACK_US = 2 * SECOND_US;
const ROUNDING = 1000;
const SHARED_FOR_US = 2 * MINUTE_US;
const LEAST_SLIDING_RESET_US = MINUTE_US - RESET_SLACK_US;
const BUCKET_GAIN = 2.5;
const REFILL_AS_ROOM = 0.3;
const FIXED_GAIN = 0.85;
const SLIDING_GAIN = 1.7;
const SLIDING_YIELD = 0.23;
const SMALL_BUCKET = 0.25;
const IN_STEP_US = 10 * SECOND_US;
const IN_STEP_MARGIN = 2.2;
const PARTS_IN_DOUBT = 8;

const { max, min, sqrt, trunc } = Math;

class Gauge {
  sent = new Trailing();
  refused = new Trailing();
  limit = 0;
  windowed = false;
  isShallow = false;
  #isQuick = false;
  #lastLimit = 0;
  #mixedUntilUs = 0;
  #longestResetUs = 0;
  sharedUntilUs = 0;
  #newestTotal = 0;
  #headerUs = 0;
  #resetUs = 0;
  remaining = 0;
  own = 0;
  #others = 0;
  #level = 0;
  #levelUs = 0;

  accepted(nowUs, fromUs) {
    return max(0, this.sent.sum(nowUs, fromUs) - this.refused.sum(nowUs, fromUs));
  }

  fitsAtUs(most, cost, nowUs) {
    return this.sent.fitsAtUs(nowUs, most + this.refused.sum(nowUs), cost);
  }

  readyUs(nowUs, cost) {
    if (!cost || cost > this.limit) return nowUs;
    if (this.windowed) return this.#windowReadyUs(nowUs, cost);
    this.#refill(nowUs);
    const shortBy = cost - this.#level;
    const readyUs = shortBy > 0 ? nowUs + 1 + trunc(shortBy / this.#refillPerUs) : nowUs;
    return this.sent.total === this.#newestTotal ? min(readyUs, this.#resetUs) : readyUs;
  }

  isOursAlone(nowUs) {
    const isDeepBucket = this.limit > 0 && !this.windowed && !this.isShallow;
    return isDeepBucket && !this.#others && nowUs >= this.sharedUntilUs;
  }

  mayRunOut(nowUs) {
    if (!this.#others || nowUs >= this.#headerUs + IN_STEP_US) return false;
    const byAll = (this.sent.total - this.#newestTotal) * (this.limit - this.remaining);
    return IN_STEP_MARGIN * (byAll / this.own) > this.remaining;
  }

  turnUs(sentUs, nowUs, cost, haste) {
    const renewed = nowUs >= this.#resetUs;
    let minutes = min(1, cost / max(1, haste * this.#sharedPerMinute(renewed)));
    if (!this.windowed) {
      const root = sqrt(max(cost, this.own) / this.limit);
      const gain = REFILL_AS_ROOM * haste * BUCKET_GAIN * root * this.limit;
      minutes = min(minutes, sqrt(cost / gain));
    }
    const turnUs = sentUs + trunc(minutes * MINUTE_US);
    return renewed ? turnUs : min(turnUs, this.#resetUs);
  }

  /** Returns the request's mark: where it stood in our own traffic. */
  spend(nowUs, cost) {
    this.sent.add(nowUs, cost);
    this.#level -= cost;
    return { total: this.sent.total, trailing: this.sent.sum(nowUs), refused: this.refused.total };
  }

  refund(mark, nowUs, cost) {
    this.refused.add(nowUs, cost);
    if (mark.total > this.#newestTotal) this.#level += cost;
  }

  isMinor({ limit }, nowUs) {
    return limit > 0 && limit < this.limit && nowUs < this.#mixedUntilUs;
  }

  read(header, mark, sentUs, nowUs) {
    const { limit, resetUs } = header;
    if (limit <= 0 || mark.total < this.#newestTotal) return;
    if (this.#lastLimit && limit > this.#lastLimit) this.#mixedUntilUs = nowUs + MINUTE_US;
    this.#lastLimit = limit;
    if (this.isMinor(header, nowUs)) return;
    const remaining = max(0, min(header.remaining, limit));
    const rounding = remaining % ROUNDING === 0 && limit > 10 * ROUNDING ? ROUNDING / 2 : 0;
    const used = limit - remaining + rounding;
    this.windowed ||= (resetUs - RESET_SLACK_US) / MINUTE_US > used / limit;
    const isNear = (2 * resetUs + RESET_SLACK_US) / MINUTE_US < (used - 2 * rounding) / limit;
    this.#isQuick ||= 2 * remaining >= limit && isNear;
    this.#longestResetUs = max(this.#longestResetUs, resetUs);
    this.limit = limit;
    this.#newestTotal = mark.total;
    this.#headerUs = sentUs;
    this.#resetUs = nowUs + resetUs;
    this.remaining = remaining;
    this.own = max(1, mark.trailing - this.refused.sum(nowUs));
    const refilled = remaining + (resetUs / MINUTE_US) * limit;
    const capacity = this.windowed ? limit : min(limit, max(1, refilled));
    this.#others = max(0, trunc(capacity) - remaining - 2 * rounding - mark.trailing);
    const sentSince = this.sent.total - mark.total;
    this.isShallow = capacity <= SMALL_BUCKET * limit;
    if (this.#others > sentSince + trunc(this.own / PARTS_IN_DOUBT) && !this.isShallow) this.sharedUntilUs = nowUs + SHARED_FOR_US;
    this.#level = remaining - max(0, sentSince - (this.refused.total - mark.refused));
    this.#levelUs = sentUs;
    this.#refill(nowUs);
  }

  get #slides() {
    return this.#resetUs - this.#headerUs >= LEAST_SLIDING_RESET_US;
  }

  get #refillPerUs() {
    const spanUs = this.#isQuick ? max(SECOND_US, this.#longestResetUs) : MINUTE_US;
    return this.limit / min(MINUTE_US, spanUs);
  }

  #refill(nowUs) {
    this.#level = min(this.limit, this.#level + this.#refillPerUs * (nowUs - this.#levelUs));
    this.#levelUs = nowUs;
  }

  #windowReadyUs(nowUs, cost) {
    const needed = this.sent.total - this.#newestTotal + cost;
    const shortBy = needed - this.remaining;
    if (shortBy <= 0) return nowUs;
    const freed = cost === 1 ? 0 : this.refused.sum(nowUs);
    let readyUs = this.sent.fitsAtUs(nowUs, this.limit - this.#others + freed, cost);
    if (this.#slides && shortBy <= this.#others) {
      readyUs = min(readyUs, this.#headerUs + trunc((shortBy / this.#others) * MINUTE_US));
    }
    const aloneUs = needed <= this.limit ? nowUs : this.fitsAtUs(this.limit, cost, nowUs);
    return min(readyUs, max(this.#resetUs, aloneUs));
  }

  #sharedPerMinute(renewed) {
    const { limit } = this;
    const root = sqrt(this.own / limit);
    const room = renewed ? limit : this.remaining;
    if (!this.windowed) return BUCKET_GAIN * root * room;
    const eighth = sqrt(sqrt(root));
    if (!renewed && !this.#slides) {
      const leftS = (this.#resetUs - this.#headerUs) / 1e6;
      const claimed = max(this.own, limit - room * (1 - leftS / 60));
      return (((((FIXED_GAIN * this.own) / claimed) * room) / sqrt(eighth)) * 60) / max(1, leftS);
    }
    const kept = this.own * (1 - (SLIDING_YIELD * this.#others) / limit);
    return kept + (((SLIDING_GAIN * this.own) / limit) * room) / eighth;
  }
}

module.exports = { Gauge, REQUESTS, TOKENS };
