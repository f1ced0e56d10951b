// A rate learned from refusals. A port of strategies/share.c.
const { SECOND_US } = require("./trailing.js");

const HOLD = 0.92;
const LEAST_KEPT = 0.75;
const CALM_A_STRAY = 0.03;
const CALM_S = 40;
const CALM_REQUESTS = 150;
const LONGEST_CALM_S = 260;
const CALM_A_KNOWN_S = 30;

const { max, min } = Math;

class Share {
  perS = 0;
  floorPerS = 0;
  calmS = 0;
  gapS = 0;
  sinceUs = 0;

  cut(accepted, requests, knownS, fresh) {
    if (fresh) this.floorPerS = LEAST_KEPT * this.perS;
    const amount = max(1, accepted);
    this.perS = max(this.floorPerS, (HOLD * amount) / 60);
    this.gapS = amount / max(1, requests) / this.perS;
    this.calmS = min(LONGEST_CALM_S, CALM_S + CALM_REQUESTS * this.gapS, CALM_A_KNOWN_S * knownS);
  }

  /** A stray refusal has come. */
  doubt() {
    this.sinceUs -= Math.trunc(1e6 * CALM_A_STRAY * this.calmS);
  }

  spacingS(sentUs, cost) {
    if (!this.perS) return 0;
    const periods = max(0, sentUs - this.sinceUs) / SECOND_US / this.calmS;
    return min(60, cost / (this.perS * (1 + periods * periods * periods * periods)));
  }
}

module.exports = { Share };
