// How long the line waits during a run of failures. A port of strategies/pause.h.
const WINDOW_S = 15;
const CALLS_A_UNIT = 170;
const STANDING_A_SECOND = 0.8;
const HINT_GROWTH = 7;
const FIRST_PAUSE_UNITS = 1.1;
const SHARE_OF_RUN = 0.3;
const LONGEST_PAUSE_S = 7;
const EDGE_S = 2;
const AGE_FOR_TURNS_S = 240;
const SDK_WAITS = 10;
const WAIT_WITHOUT_HINT_S = 4.5;
const SPREAD_AN_AGE = 0.2;
const SPREAD_A_LATE_SECOND = 3;

const { max, min } = Math;

class FailureRun {
  trouble = "refusal"; // or "overload" or "timeout"
  isOn = false;
  wasProbed = false;
  hasArrivals = false;
  excused = 0;
  room = 0;
  first = 0;
  last = 0;
  failures = 0;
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

  weigh(isCertain, perMinute, creditS) {
    const hasCredit = this.wasProbed ? this.trouble === "refusal" : this.trouble !== "timeout";
    this.standing = hasCredit ? 1 + STANDING_A_SECOND * max(0, creditS) : 1;
    const unitS = min(1, CALLS_A_UNIT / max(1, perMinute));
    this.unitS = unitS / this.standing;
    let believedS = isCertain ? this.saidS : this.unitS;
    const passed = this.last - this.first + 1 - this.failures;
    let left = max(1, this.failures - passed);
    while (left-- > 0 && believedS < this.saidS) believedS *= 1 + HINT_GROWTH / this.standing;
    const isRoundedUp = this.saidS === 1 && !isCertain;
    if (this.hasArrivals && this.trouble !== "refusal") believedS = unitS;
    this.hintS = min(isRoundedUp ? (1 + unitS) / 2 : this.saidS, believedS);
  }

  pauseS(spreadS, chance) {
    const { hintS, saidS, standing } = this;
    if (hintS >= WINDOW_S) {
      return max(hintS, min(60, hintS + EDGE_S)) + (this.ageS > AGE_FOR_TURNS_S ? chance : 0);
    }
    const firstS = saidS ? 0 : FIRST_PAUSE_UNITS * this.unitS;
    const ownS = min(LONGEST_PAUSE_S, firstS + SHARE_OF_RUN * (this.lengthS / standing));
    const ageS = this.ageS + this.lengthS;
    const leastWaitS = !saidS || this.hasArrivals ? WAIT_WITHOUT_HINT_S : 0;
    const lateS = ageS - SDK_WAITS * max(leastWaitS, saidS);
    if (this.hasArrivals && lateS < 0) {
      return max(hintS, (0.5 + chance) * min(ownS, FIRST_PAUSE_UNITS));
    }
    const mostS = 1 + SPREAD_AN_AGE * ageS + SPREAD_A_LATE_SECOND * max(0, lateS);
    return max(hintS, (0.5 + chance) * ownS) + (0.25 + chance) * min(mostS, spreadS / standing);
  }
}

module.exports = { FailureRun, WINDOW_S };
