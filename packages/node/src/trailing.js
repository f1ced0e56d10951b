// The amounts of the last 60 s. A port of strategies/trailing.h.
const SECOND_US = 1e6;
const MINUTE_US = 60e6;

/** How many of the rising `values` are at most `most`. */
function countUpTo(values, most) {
  let low = 0;
  for (let high = values.length; low < high;) {
    const middle = (low + high) >> 1;
    if (values[middle] <= most) low = middle + 1;
    else high = middle;
  }
  return low;
}

class Trailing {
  total = 0; // ever added
  #timesUs = [];
  #totals = [0]; // before each entry, and after the last

  add(nowUs, amount) {
    if (!amount) return;
    this.#timesUs.push(nowUs);
    this.#totals.push((this.total += amount));
    const old = countUpTo(this.#timesUs, nowUs - MINUTE_US);
    if (2 * old <= this.#timesUs.length) return;
    this.#timesUs.splice(0, old);
    this.#totals.splice(0, old);
  }

  sum(nowUs, fromUs = -Infinity) {
    return this.total - this.#totals[countUpTo(this.#timesUs, Math.max(fromUs, nowUs - MINUTE_US))];
  }

  /** When `amount` more would keep the sum within `limit`, or else the minute would be empty. */
  fitsAtUs(nowUs, limit, amount) {
    const room = Math.max(0, limit - amount);
    if (this.sum(nowUs) <= room) return nowUs;
    return this.#timesUs[countUpTo(this.#totals, this.total - room - 1) - 1] + MINUTE_US;
  }
}

module.exports = { MINUTE_US, SECOND_US, Trailing };
