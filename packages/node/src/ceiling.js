// A bound that lifts once failures stop. A port of strategies/ceiling.h.
const CALM_SCALE = 11;
const LONGEST_GAP_S = 12;

const { max, min, sqrt, trunc } = Math;
const usOf = (seconds) => trunc(1e6 * seconds);
const gapOf = (callsPerMinute) => 60 / max(60 / LONGEST_GAP_S, callsPerMinute);
const calmOf = (ageS, gapS, caution) => CALM_SCALE * sqrt(ageS * caution * sqrt(gapS)) * caution;

class Ceiling {
  sinceUs = 0;

  /** With no calm period, it is no bound. */
  constructor(value = 0, boost = 0, calmS = 0) {
    this.value = value;
    this.boost = boost;
    this.calmS = calmS;
  }

  at(nowUs) {
    if (!this.calmS) return Infinity;
    const periods = max(0, nowUs - this.sinceUs) / 1e6 / this.calmS;
    const growth = periods * periods * periods * periods;
    return this.value * (1 + growth) + this.boost * growth * growth;
  }

  nextLookUs(nowUs) {
    return nowUs + 10_000 + usOf(min(60, this.calmS) / 8);
  }
}

module.exports = { Ceiling, calmOf, gapOf, usOf };
