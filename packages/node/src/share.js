// A share of a limit, learned from refusals alone. A port of strategies/share.c.
const { Ceiling, calmOf, usOf } = require("./ceiling.js");
const { REQUESTS } = require("./gauge.js");
const { MINUTE_US } = require("./trailing.js");

const MINUTE_KNOWN_S = 50;
const CUT = 1.3;
const CUT_IN_BURSTS = 0.35;
const LEAST_KEPT = 0.66;
const WINDOW_S = 15;
const AGE_A_SHUT_SECOND = 1.65;
const SHALLOW_S = 12;
const SMALLEST_BURST = 3;
const FIRST_ROOT_OF_CAUTION = 0.15;
const FULL_CAUTION_S = 300;
const MOST_OF_LIMIT = 0.95;
const LARGEST_SHARE = 1e12;

const { max, min, sqrt, trunc } = Math;

class Share {
  unit = REQUESTS;
  perS = new Ceiling();
  gapS = 0;
  inBursts = false;
  caution = 0;
  #gauges;
  #isShallow = false;
  #firstBurst = 0;
  #untilFirst = 0;
  #troubledS = 0;
  #leastPerS = 0;
  #fromUs = 0;
  #spanS = 0;

  constructor(gauges) {
    this.#gauges = gauges;
  }

  begin(unit, troubledS, shutUs, openedUs, nowUs) {
    const [openS, shutS] = [(nowUs - openedUs) / 1e6, (openedUs - shutUs) / 1e6];
    const byMinute = troubledS === 0 || troubledS > MINUTE_KNOWN_S;
    this.#fromUs = byMinute ? nowUs - MINUTE_US : openedUs - 1;
    this.#spanS = byMinute ? 60 : sqrt(openS * openS + shutS * shutS);
    this.#leastPerS = unit === this.unit ? LEAST_KEPT * this.perS.value : 0;
    this.unit = unit;
    this.#troubledS = troubledS;
  }

  #gaugeDepth(ageS, nowUs) {
    const requests = this.#gauges[REQUESTS];
    const accepted = requests.sent.total - requests.refused.total;
    if (this.#troubledS === 0) {
      this.#firstBurst = requests.accepted(nowUs, this.#fromUs);
      this.#untilFirst = accepted;
    }
    const isOutrun = accepted - this.#untilFirst + SMALLEST_BURST > this.#firstBurst;
    this.#isShallow ||= requests.isShallow || (this.#troubledS < SHALLOW_S && isOutrun);
    const root = min(1, FIRST_ROOT_OF_CAUTION + ageS / FULL_CAUTION_S);
    this.caution = this.#isShallow && !this.inBursts ? root * root : 1;
  }

  learn(run, nowUs) {
    if (!run.wasProbed) {
      const gauge = this.#gauges[this.unit];
      this.#gaugeDepth(run.ageS, nowUs);
      const size = max(1, gauge.sent.sum(nowUs) / max(1, this.#gauges[REQUESTS].sent.sum(nowUs)));
      const rate = gauge.accepted(nowUs, this.#fromUs) / this.#spanS;
      const cut =
        (this.inBursts ? CUT_IN_BURSTS : CUT * this.caution) / sqrt(1 + (60 * rate) / size);
      this.perS.value = max(this.#leastPerS, rate / (1 + cut));
      this.gapS = this.perS.value > 0 ? size / this.perS.value : 0;
    }
    const beyondS = min(60, run.lengthS + run.hintS) - WINDOW_S;
    this.inBursts ||= run.hintS >= WINDOW_S;
    const ageS = run.ageS + AGE_A_SHUT_SECOND * max(0, beyondS);
    this.perS.calmS = calmOf(this.caution * ageS, this.gapS);
    return this.inBursts && beyondS >= 0;
  }

  spacingUs(costs, nowUs) {
    if (!this.perS.calmS) return 0;
    const { limit } = this.#gauges[this.unit];
    const mostPerS = limit && !this.inBursts ? (MOST_OF_LIMIT * limit) / 60 : Infinity;
    return usOf(min(60, costs[this.unit] / min(this.perS.at(nowUs), mostPerS)));
  }

  fitsAtUs(costs, nowUs) {
    if (!this.inBursts) return nowUs;
    const most = min(LARGEST_SHARE, 60 * this.perS.at(nowUs) + costs[this.unit] / 2);
    return this.#gauges[this.unit].fitsAtUs(trunc(most), costs[this.unit], nowUs);
  }
}

module.exports = { Share };
