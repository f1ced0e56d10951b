// How many calls may be in flight. A port of strategies/permits.h.
const { Ceiling, calmOf, gapOf } = require("./ceiling.js");

const SHARE_OF_TIMEOUT = 0.5;
const SPREAD_GAPS = 2.6;
const FULL_CAUTION_S = 40;

const { max, min } = Math;

class Permits {
  most = new Ceiling();
  #timeoutS = 0;

  /** Gives the spread to add to the pause. */
  noteOverload(run, ahead, perMinute) {
    const gapS = gapOf(perMinute);
    const calmS = calmOf(run.ageS, gapS, min(1, run.ageS / FULL_CAUTION_S));
    this.most = new Ceiling(ahead, 0, ahead ? calmS : 0);
    this.#timeoutS = 0;
    if (run.hasArrivals && run.lengthS > FULL_CAUTION_S) return 0;
    return SPREAD_GAPS * gapS * min(1, (run.ageS + run.lengthS) / FULL_CAUTION_S);
  }

  noteTimeout(run, ahead) {
    const most = run.wasProbed ? 1 : ahead * SHARE_OF_TIMEOUT;
    this.most = new Ceiling(max(1, this.#timeoutS ? min(this.most.value, most) : most), 0, Infinity);
    this.#timeoutS = run.tookS;
  }

  noteAnswer(ahead, tookS, quickestS) {
    if (!this.#timeoutS) return;
    const aimS = quickestS + SHARE_OF_TIMEOUT * max(0, this.#timeoutS - quickestS);
    const fits = ((ahead + 1) * aimS) / tookS;
    this.most.value += (fits - this.most.value) / max(1, this.most.value);
  }
}

module.exports = { Permits };
