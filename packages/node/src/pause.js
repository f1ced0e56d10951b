// How long the line waits during a run of failures. A port of strategies/pause.c.
const { LONGEST_GAP_S } = require("./ceiling.js");

const CALLS_A_UNIT = 215;
const FREE_AT_START_S = 5;
const STANDING_A_SECOND = 0.3;
const HINT_GROWTH = 6;
const FIRST_PAUSE_UNITS = 1.1;
const SHARE_OF_RUN = 0.2;
const LONGEST_PAUSE_S = 10;
const SPREAD_GAPS = 1.7;
const SPREAD_A_SECOND = 3;

const { max, min } = Math;

class FailureRun {
  trouble = "refusal"; // or "overload" or "timeout"
  isOn = false;
  wasProbed = false;
  first = 0;
  last = 0;
  failures = 0;
  sinceUs = 0;
  ageS = 0;
  tookS = 0;
  lengthS = 0;
  hintS = 0;
  #unitS = 0;
  #standing = 1;

  constructor(start) {
    Object.assign(this, start);
  }

  weigh(hintS, provenS, perMinute, freeS) {
    const earned = STANDING_A_SECOND * max(0, freeS - FREE_AT_START_S);
    this.#standing = this.trouble === "timeout" ? 1 : 1 + earned;
    this.#unitS = min(1, CALLS_A_UNIT / max(1, perMinute)) / this.#standing;
    let believedS = this.#unitS + provenS;
    const passed = this.last - this.first + 1 - this.failures;
    for (let left = max(1, this.failures - passed); left && believedS < hintS; left--) {
      believedS *= HINT_GROWTH;
    }
    this.hintS = min(hintS, believedS);
  }

  pauseS(gapS, chance) {
    const { ageS, hintS, lengthS } = this;
    const firstS = hintS ? 0 : FIRST_PAUSE_UNITS * this.#unitS;
    const ownS = min(LONGEST_PAUSE_S, firstS + SHARE_OF_RUN * lengthS);
    const spreadS = min(SPREAD_GAPS * min(LONGEST_GAP_S, gapS), SPREAD_A_SECOND * (lengthS + ageS));
    return max(hintS, (0.5 + chance) * ownS) + ((0.25 + chance) * spreadS) / this.#standing;
  }
}

module.exports = { FailureRun };
