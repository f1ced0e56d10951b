const SECOND_US = 1e6;
const MINUTE_US = 60e6;

/** The amounts of the last 60 s. */
class Trailing {
  #entries = [];
  #held = 0;
  total = 0; // ever added

  add(nowUs, amount) {
    if (!amount) return;
    this.#entries.push({ timeUs: nowUs, amount });
    this.#held += amount;
    this.total += amount;
  }

  sum(nowUs) {
    while (this.#entries[0]?.timeUs <= nowUs - MINUTE_US) {
      this.#held -= this.#entries.shift().amount;
    }
    return this.#held;
  }

  /** When `amount` more would keep the sum within `limit`, or else the minute would be empty. */
  fitsAtUs(nowUs, limit, amount) {
    let excess = this.sum(nowUs) - Math.max(0, limit - amount);
    let fitsUs = nowUs;
    for (const leaving of this.#entries) {
      if (excess <= 0) break;
      excess -= leaving.amount;
      fitsUs = leaving.timeUs + MINUTE_US;
    }
    return fitsUs;
  }
}

module.exports = { MINUTE_US, SECOND_US, Trailing };
