// How long the line waits during a run of failures. A port of strategies/pause.c.
const WINDOW_S = 15;
const CALLS_A_UNIT = 170;
const STANDING_A_SECOND = 0.8;
const HINT_GROWTH = 7;
const WAITS_FOR_CAUTION = 3;
const WAIT_WITHOUT_HINT_S = 9;
const FIRST_PAUSE_UNITS = 1.1;
const SHARE_OF_RUN = 0.23;
const LONGEST_PAUSE_S = 9;
const EDGE_S = 2;

const { max, min } = Math;

class FailureRun {
  trouble = "refusal"; // or "overload" or "timeout"
  isOn = false;
  wasProbed = false;
  endsInRetry = false;
  first = 0;
  last = 0;
  failures = 0;
  beside = 0;
  sinceUs = 0;
  unexplainedUs = 0;
  ageS = 0;
  tookS = 0;
  lengthS = 0;
  saidS = 0;
  hintS = 0;
  unitS = 0;
  standing = 1;

  constructor(start) {
    Object.assign(this, start);
  }

  weigh(hintS, isCertain, perMinute, creditS) {
    this.standing = this.trouble === "timeout" ? 1 : 1 + STANDING_A_SECOND * max(0, creditS);
    this.unitS = min(1, CALLS_A_UNIT / max(1, perMinute)) / this.standing;
    let believedS = isCertain ? hintS : this.unitS;
    const passed = this.last - this.first + 1 - this.failures;
    for (let left = max(1, this.failures - passed); left && believedS < hintS; left--) {
      believedS *= 1 + HINT_GROWTH / this.standing;
    }
    this.hintS = min(hintS, believedS);
  }

  caution(ageS, leastS) {
    return min(1, ageS / max(leastS, WAITS_FOR_CAUTION * (this.saidS || WAIT_WITHOUT_HINT_S)));
  }

  pauseS(spreadS, chance) {
    const { hintS, standing } = this;
    const lengthS = this.lengthS / (this.trouble === "refusal" ? standing : 1);
    if (hintS >= WINDOW_S) return max(hintS, min(60, hintS + EDGE_S));
    const firstS = hintS ? 0 : FIRST_PAUSE_UNITS * this.unitS;
    const ownS = min(LONGEST_PAUSE_S, firstS + SHARE_OF_RUN * lengthS);
    return max(hintS, (0.5 + chance) * ownS) + ((0.25 + chance) * spreadS) / standing;
  }
}

module.exports = { FailureRun, WINDOW_S };
