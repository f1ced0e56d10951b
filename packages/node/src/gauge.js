// Our picture of one limit, from our traffic and the rate headers. A port of strategies/gauge.c,
// which gives the reason for each rule and constant.
const { MINUTE_US, SECOND_US, Trailing } = require("./trailing.js");

const RESET_SLACK_US = 2 * SECOND_US;
const ROUNDING = 1000;
const SHARED_FOR_US = 2 * MINUTE_US;
const LEAST_SLIDING_RESET_US = MINUTE_US - RESET_SLACK_US;
const BUCKET_GAIN = 4;
const FIXED_GAIN = 0.65;
const SLIDING_GAIN = 1.6;
const SLIDING_YIELD = 0.3;
const SMALL_BUCKET = 0.25;

const { max, min, sqrt, trunc } = Math;

class Gauge {
  sent = new Trailing();
  refused = new Trailing();
  limit = 0; // until there is a header
  windowed = false; // seen to refill more slowly than a bucket
  newestTotal = 0;
  headerUs = 0;
  resetUs = 0;
  remaining = 0;
  own = 0;
  others = 0;
  sharedUntilUs = 0;
  capacity = 0;
  level = 0;
  levelUs = 0;

  get isShared() {
    return this.headerUs < this.sharedUntilUs && this.capacity > SMALL_BUCKET * this.limit;
  }

  get #refillPerUs() {
    return this.windowed ? 0 : this.limit / MINUTE_US;
  }

  #refill(nowUs) {
    this.level = min(this.capacity, this.level + this.#refillPerUs * (nowUs - this.levelUs));
    this.levelUs = nowUs;
  }

  /** When `cost` fits, if nobody else sends. */
  readyUs(nowUs, cost) {
    this.#refill(nowUs);
    const shortBy = min(cost, this.capacity) - this.level;
    if (!this.limit || cost > this.limit || shortBy <= 0) return nowUs;
    if (!this.windowed) return nowUs + 1 + trunc(shortBy / this.#refillPerUs);
    return this.sent.fitsAtUs(nowUs, this.limit, cost);
  }

  #sharedPerMinute(renewed) {
    const { limit, own } = this;
    const root = sqrt(own / limit);
    const share = root * (this.windowed ? sqrt(root) : 1) * (renewed ? limit : this.remaining);
    const leftUs = this.resetUs - this.headerUs;
    if (!this.windowed) return BUCKET_GAIN * share;
    if (!renewed && leftUs < LEAST_SLIDING_RESET_US) {
      return (FIXED_GAIN * share * 60) / max(1, leftUs / SECOND_US);
    }
    return own * (1 - (SLIDING_YIELD * this.others) / limit) + SLIDING_GAIN * share;
  }

  /** When our next request is due on a shared key, after one of `cost` at `sentUs`. */
  turnUs(sentUs, cost) {
    if (!this.isShared) return sentUs;
    const renewed = sentUs >= this.resetUs;
    const minutes = min(1, cost / max(1, this.#sharedPerMinute(renewed)));
    const turnUs = sentUs + trunc(minutes * MINUTE_US);
    return renewed ? turnUs : min(turnUs, this.resetUs);
  }

  /** Returns where the request stands in our own traffic, to read its reply's headers against. */
  spend(nowUs, cost) {
    this.sent.add(nowUs, cost);
    this.level -= cost;
    return { total: this.sent.total, trailing: this.sent.sum(nowUs) };
  }

  read(header, mark, sentUs, nowUs) {
    const { limit, resetUs } = header;
    if (limit <= 0 || mark.total < this.newestTotal) return;
    let remaining = max(0, min(header.remaining, limit));
    const rounding = remaining % ROUNDING === 0 && limit > 10 * ROUNDING ? ROUNDING / 2 : 0;
    remaining -= rounding;
    this.windowed ||= (resetUs - RESET_SLACK_US) / MINUTE_US > (limit - remaining) / limit;
    this.limit = limit;
    this.newestTotal = mark.total;
    this.headerUs = sentUs;
    this.resetUs = nowUs + resetUs;
    this.remaining = remaining;
    this.own = max(1, mark.trailing - this.refused.sum(nowUs));
    const whenFull = max(1, remaining + (resetUs / MINUTE_US) * limit);
    this.capacity = this.windowed ? limit : min(limit, whenFull);
    this.others = max(0, trunc(this.capacity) - remaining - 2 * rounding - mark.trailing);
    const sentSince = this.sent.total - mark.total;
    if (this.others > sentSince) this.sharedUntilUs = sentUs + SHARED_FOR_US;
    this.level = remaining - sentSince;
    this.levelUs = sentUs;
    this.#refill(nowUs);
  }

  /** What was sent and not refused in the last 60 s. */
  accepted(nowUs) {
    return max(0, this.sent.sum(nowUs) - this.refused.sum(nowUs));
  }
}

module.exports = { Gauge };
