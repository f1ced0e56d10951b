// Whether a quota is spent. A port of strategies/quota.h.
const { MINUTE_US, SECOND_US } = require("./trailing.js");

const REFUSALS_FOR_PROBING = 3;
const MOST_REFUSALS = 50;
const QUOTA_PROBE_US = 4 * SECOND_US;
const QUOTA_PATIENCE_US = 5 * MINUTE_US;

class Quota {
  isSpent = false;
  refusals = 0;
  #firstRefused = 0;
  #leastTokens = 0;
  #sinceUs = 0;

  noteRefusal(number, tokens, mayReturn, nowUs) {
    if (!this.refusals++) {
      this.#firstRefused = number;
      this.#leastTokens = tokens;
      this.#sinceUs = nowUs;
    }
    this.#leastTokens = Math.min(this.#leastTokens, tokens);
    this.isSpent = !mayReturn || nowUs - this.#sinceUs >= QUOTA_PATIENCE_US;
  }

  noteOtherReply(number) {
    if (number > this.#firstRefused) this.refusals = 0;
  }

  holds(tokens) {
    if (!this.isSpent) return this.refusals >= REFUSALS_FOR_PROBING;
    const needed = Math.min(MOST_REFUSALS, REFUSALS_FOR_PROBING + this.#firstRefused - 1);
    return this.refusals >= needed && tokens >= this.#leastTokens;
  }
}

module.exports = { QUOTA_PROBE_US, Quota };
