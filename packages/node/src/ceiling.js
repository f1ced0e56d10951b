// A bound that lifts once failures stop. A port of strategies/ceiling.h.
const CALM_SCALE = 3.8;
const LONGEST_GAP_S = 8;

const { max, min, sqrt, trunc } = Math;
const usOf = (seconds) => trunc(1e6 * seconds);
const calmOf = (ageS, gapS) =>
  CALM_SCALE * sqrt(ageS * sqrt(ageS * sqrt(min(LONGEST_GAP_S, gapS))));

class Ceiling {
  sinceUs = 0;

  /** With no calm period, it is no bound. */
  constructor(value = 0, calmS = 0) {
    this.value = value;
    this.calmS = calmS;
  }

  at(nowUs) {
    if (!this.calmS) return Infinity;
    const periods = max(0, nowUs - this.sinceUs) / 1e6 / this.calmS;
    return this.value * (1 + periods * periods * periods * periods);
  }

  nextLookUs(nowUs) {
    return nowUs + 10_000 + usOf(min(60, this.calmS) / 8);
  }
}

module.exports = { Ceiling, LONGEST_GAP_S, calmOf, usOf };
