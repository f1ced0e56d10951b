// A share of a limit, learned from refusals alone. A port of strategies/share.c.
const { Ceiling, calmOf, gapOf, usOf } = require("./ceiling.js");
const { REQUESTS } = require("./gauge.js");
const { WINDOW_S } = require("./pause.js");
const { MINUTE_US } = require("./trailing.js");

const MINUTE_KNOWN_S = 45;
const CUT = 0.6;
const LONGEST_SHUT_S = 70;
const PEAK_FADES_S = 2000;
const FADING_ENDS_S = 1200;
const PEAK_OF_A_SERVICE = 3;
const CLAIM_BY_HEADERS = 0.8;
const BOOSTED_CALLS_A_S = 0.4;
const SHALLOW_S = 12;
const SMALLEST_BURST = 3;
const LARGEST_SHARE = 1e12;
const LONGEST_WAIT_S = 9;
const SHORT_WAIT_S = 2.5;
const LONG_WAIT_S = 5;
const WAITS_OF_GRACE = 4;
const WAITS_FOR_CAUTION = 3;
const STANDING_OF_A_SERVICE = 3;
const AGE_AN_EXCESS_CAUTION_S = 350;
// The least grace, the least age for full caution, the most caution, a spread's gaps, and the least
// share of the peak.
const DEEP = [0, 5, 1.3, 5.5, 0.35];
const SHALLOW = [0, 70, 1.2, 3, 0.65];
const SHALLOW_WITH_LONG_WAITS = [0, 0, 1.2, 3, 0.65];
const WINDOW = [75, 160, 1, 1.4, 0.5];

const { max, min, sqrt, trunc } = Math;

class Share {
  unit = REQUESTS;
  perS = new Ceiling();
  isWindow = false;
  #inRounds = false;
  #gapS = 0;
  #gauges;
  #isShallow = false;
  #waitS = 0;
  #firstBurst = 0;
  #untilFirst = 0;
  #troubledS = 0;
  #peakPerMinute = 0;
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
    const fadingS = max(0, min(FADING_ENDS_S, troubledS) - this.#troubledS);
    this.#peakPerMinute /= 1 + fadingS / PEAK_FADES_S;
    this.unit = unit;
    this.#troubledS = troubledS;
  }

  noteService(ageUs) {
    const { sent, refused } = this.#gauges[REQUESTS];
    const perMinute = (60 * (sent.total - refused.total)) / (60 + ageUs / 1e6);
    this.#peakPerMinute = max(this.#peakPerMinute, PEAK_OF_A_SERVICE * perMinute);
  }

  #noteDepth(nowUs) {
    const requests = this.#gauges[REQUESTS];
    const accepted = requests.sent.total - requests.refused.total;
    if (this.#troubledS === 0) {
      this.#firstBurst = requests.accepted(nowUs, this.#fromUs);
      this.#untilFirst = accepted;
    }
    const isOutrun = accepted - this.#untilFirst + SMALLEST_BURST > this.#firstBurst;
    this.#isShallow ||= requests.isShallow || (this.#troubledS < SHALLOW_S && isOutrun);
  }

  #countRate(caution, leastOfPeak, nowUs) {
    const [gauge, requests] = [this.#gauges[this.unit], this.#gauges[REQUESTS]];
    const size = max(1, gauge.sent.sum(nowUs) / max(1, requests.sent.sum(nowUs)));
    const rate = gauge.accepted(nowUs, this.#fromUs) / this.#spanS;
    const cut = (CUT * caution) / sqrt(1 + (60 * rate) / size);
    const peak = (this.#peakPerMinute = max(this.#peakPerMinute, requests.accepted(nowUs)));
    this.perS.value = max(rate / (1 + cut), (leastOfPeak * size * peak) / 60);
    this.perS.boost = max(0, BOOSTED_CALLS_A_S * size - this.perS.value);
    this.#gapS = gapOf(max(peak, (60 * this.perS.value) / size));
  }

  get #kind() {
    if (this.isWindow) return WINDOW;
    if (!this.#isShallow) return DEEP;
    return this.#waitS > LONG_WAIT_S ? SHALLOW_WITH_LONG_WAITS : SHALLOW;
  }

  /** Gives the spread to add to the pause. */
  learn(run, setsNoBound, nowUs) {
    this.#inRounds = run.hintS >= WINDOW_S;
    this.isWindow ||= this.#inRounds;
    const hasHint = run.saidS > 0 && run.standing <= STANDING_OF_A_SERVICE;
    this.#waitS = hasHint ? min(LONGEST_WAIT_S, max(this.#waitS, run.saidS)) : LONGEST_WAIT_S;
    if (!run.wasProbed) this.#noteDepth(nowUs);
    const [leastGraceS, leastFullS, mostCaution, spreadGaps, leastOfPeak] = this.#kind;
    const graceS = max(leastGraceS, WAITS_OF_GRACE * (this.#waitS - SHORT_WAIT_S));
    const fullS = max(leastFullS, WAITS_FOR_CAUTION * this.#waitS);
    const shutS = run.saidS === 0 && run.standing === 1 ? min(60, run.lengthS) : 0;
    let ageS = max(0, run.ageS + shutS - graceS);
    const caution = min(mostCaution, ageS / fullS);
    ageS = max(ageS, AGE_AN_EXCESS_CAUTION_S * (caution - 1));
    if (!run.wasProbed) this.#countRate(caution, leastOfPeak, nowUs);
    setsNoBound ||= run.lengthS > LONGEST_SHUT_S;
    this.perS.calmS = setsNoBound ? 0 : calmOf(ageS, this.#gapS, caution);
    return spreadGaps * this.#gapS * min(1, (run.ageS + run.lengthS) / fullS);
  }

  #perSAt(atUs) {
    const { own, limit, remaining, isShallow, windowed } = this.#gauges[this.unit];
    const part = own / max(1, own, limit - remaining);
    const claim = max(CLAIM_BY_HEADERS * limit * part, windowed ? 0 : remaining);
    return max(this.perS.at(atUs), isShallow ? 0 : claim / 60);
  }

  spacingUs(costs, nowUs) {
    if (!this.perS.calmS || this.#inRounds) return 0;
    const perS = this.#perSAt(nowUs);
    return usOf(perS ? min(60, costs[this.unit] / perS) : 60);
  }

  fitsAtUs(costs, nowUs) {
    if (!this.isWindow) return nowUs;
    const [gauge, cost] = [this.#gauges[this.unit], costs[this.unit]];
    const roundUs = nowUs - ((nowUs - this.perS.sinceUs) % MINUTE_US);
    const perS = this.#perSAt(this.#inRounds ? roundUs : nowUs);
    const most = trunc(min(LARGEST_SHARE, 60 * perS + cost / 2));
    if (!this.#inRounds) return gauge.fitsAtUs(most, cost, nowUs);
    const used = gauge.sent.sum(nowUs, roundUs - 1);
    return used && used + cost > most ? roundUs + MINUTE_US : nowUs;
  }
}

module.exports = { Share };
