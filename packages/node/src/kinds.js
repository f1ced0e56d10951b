// Trouble is a kind of call's own until many kinds have met it.
//
// Calls on one key and model need not share a fate: a gateway limits each end user, a service tier
// has its own capacity, and a short timeout fails on a healthy server. So while a few kinds have
// lately failed, a new call of any other goes round the line, as it would under the plain SDK.
const { MINUTE_US } = require("./trailing.js");

const REMEMBERED_US = 10 * MINUTE_US; // by when the policy has forgotten everything
const MANY = 50;

class FailedKinds {
  #failedUs = new Map(); // oldest first

  note(kind, { status, timedOut }, nowUs) {
    if (!(status === 408 || status === 429 || status >= 500 || timedOut)) return;
    this.#failedUs.delete(kind);
    this.#failedUs.set(kind, nowUs);
    if (this.#failedUs.size > MANY) this.#failedUs.delete(this.#failedUs.keys().next().value);
  }

  spare(kind, nowUs) {
    for (const [old, failedUs] of this.#failedUs) {
      if (nowUs - failedUs > REMEMBERED_US) this.#failedUs.delete(old);
    }
    const { size } = this.#failedUs;
    return size > 0 && size < MANY && !this.#failedUs.has(kind);
  }
}

module.exports = { FailedKinds };
