// Whether a quota is spent. A port of strategies/quota.h.
const { MINUTE_US, SECOND_US } = require("./trailing.js");

const REFUSALS_FOR_PROBING = 3;
const QUOTA_PROBE_US = 4 * SECOND_US;
const QUOTA_PATIENCE_US = 5 * MINUTE_US;

class Quota {
  isSpent = false;
  #refusals = 0;
  #lastRefused = 0;
  #sinceUs = 0;

  noteRefusal(number, mayReturn, nowUs) {
    if (!this.#refusals++) this.#sinceUs = nowUs;
    this.#lastRefused = Math.max(this.#lastRefused, number);
    this.isSpent = !mayReturn || nowUs - this.#sinceUs >= QUOTA_PATIENCE_US;
  }

  noteOtherReply(number) {
    if (number > this.#lastRefused) this.#refusals = 0;
  }

  probeUs(sentUs, nowUs) {
    return this.#refusals >= REFUSALS_FOR_PROBING ? sentUs + QUOTA_PROBE_US : nowUs;
  }
}

module.exports = { Quota };
