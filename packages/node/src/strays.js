// Tells a run of failures from strays. A port of strategies/strays.c.
const PRIORS = {
  refusal: { firstCount: 0.07, mostRate: 0.1, mostTrusted: 4 },
  overload: { firstCount: 1.5, mostRate: 0.37, mostTrusted: 4 },
  timeout: { firstCount: 0.07, mostRate: 0.1, mostTrusted: 4 },
};
const FIRST_REQUESTS = 3.7;
const STRAYS_TO_KNOW = 1.3;
const MEMORY_MINUTES = 3;
const MEMORY_REQUESTS = 3000;
const MISTAKE_MINUTES = 1.25;
const MISTAKE_MINUTES_A_REQUEST = 0.02;
const MISTAKE_CALMS = 4;
const RATE_A_CALM_S = 0.001;
const WEIGHT_OF_AN_OLD_STREAK = 0.1;
const FAILURES_KEPT = 256;
const SETTLING_US = 1e6;
const ODDS_OF_A_LIMIT = 2000;
const UNHELD_BACKLOG_S = 1;
const LEAST_HEAVY_RATE = 0.2;
const PASSES_THAT_END_A_SPELL = 25;
const FIRST_PASSES = 5;
const FIRST_LATE_PASSES = 15;
const LATE_US = 100e6;
const LATE_BACKLOG_S = 90;
const RATE_THAT_NO_PACE_CURES = 0.4;
const RECENT_OF_AN_OVERLOAD = 0.7;
const MOST_RECENT = 0.78;
const RECENT_REQUESTS = 60;
const ODDS_OF_AN_OVERLOAD = 2.5;

const { max, min } = Math;

class Spell {
  failed = 0;
  passed = 0;
  passedBefore = 0;
  after = 0;
  unsettledUs = 0;
  isProven = false;
  unheldRate = 0;
  streaks = 0;
  recent = 0;
  mayBeOverload = false;
  sinceUs = 0;
  lateFailed = 0;
  lateRequests = 0;

  get lateRate() {
    return this.lateFailed / (this.lateRequests + FIRST_LATE_PASSES);
  }

  get heavyRate() {
    const afterSuccess = this.streaks / (this.passed + FIRST_PASSES);
    const overall = this.failed / (this.failed + this.passed + FIRST_PASSES);
    const likeness = min(afterSuccess, overall) / max(afterSuccess, overall);
    const squared = likeness * likeness;
    const earlyRate = max(this.unheldRate, afterSuccess * squared * squared);
    const rate = max(this.mayBeOverload ? 0 : earlyRate, min(afterSuccess, this.lateRate));
    return rate > LEAST_HEAVY_RATE && this.recent < MOST_RECENT ? rate : 0;
  }
}

class Strays {
  heavyRate = 0;
  #prior;
  #spell = new Spell();
  #failures = new Array(FAILURES_KEPT).fill(0);
  #lastFailed = 0;
  #count = 0;
  #requests = 0;
  #inDoubt = 0;
  #doubt = 0;
  #trusted = 0;
  #nextTrusted = 0;

  constructor(trouble) {
    this.#prior = PRIORS[trouble];
  }

  #hasFailed(number) {
    return number > 0 && this.#failures[number % FAILURES_KEPT] === number;
  }

  #isStreakProof(number) {
    const { failed, passed, passedBefore, streaks } = this.#spell;
    const weight = number < this.#lastFailed ? 1 : WEIGHT_OF_AN_OLD_STREAK;
    let [length, odds] = [0, 1 / (1 + streaks * weight)];
    while (this.#hasFailed(number + 1)) number++;
    while (this.#hasFailed(number - length)) length++;
    const others = max(0, failed - length);
    const rate = (others + 1) / (others + passed + passedBefore + 2);
    while (length--) odds /= rate;
    return odds >= ODDS_OF_A_LIMIT;
  }

  /** True if holding back has cured nothing. */
  noteFailure(number, mayBeHeavy, nowUs, backlogS) {
    let passed = number - this.#lastFailed - 1;
    let newStreaks = (number > 1 && !this.#hasFailed(number - 1)) - this.#hasFailed(number + 1);
    this.#lastFailed = max(number, this.#lastFailed);
    this.#failures[number % FAILURES_KEPT] = number;
    if (passed > PASSES_THAT_END_A_SPELL && nowUs >= this.#spell.unsettledUs) {
      [this.#spell, passed, newStreaks] = [new Spell(), 0, 0];
      Object.assign(this.#spell, { passedBefore: PASSES_THAT_END_A_SPELL, after: number - 1 });
    }
    const spell = this.#spell;
    if (passed < 0) spell.unsettledUs = nowUs + SETTLING_US;
    if (!spell.failed++) spell.sinceUs = nowUs;
    spell.after = min(spell.after, number - 1);
    spell.passed = this.#lastFailed - spell.after - spell.failed;
    if (mayBeHeavy) spell.streaks = max(0, spell.streaks + newStreaks);
    spell.isProven = this.#isStreakProof(number);
    const weight = max(0, 1 + min(0, passed) / (2 * RECENT_REQUESTS));
    const requests = min(RECENT_REQUESTS, max(0, passed + 1));
    spell.recent += (weight - requests * spell.recent) / RECENT_REQUESTS;
    spell.mayBeOverload ||= spell.recent > RECENT_OF_AN_OVERLOAD;
    spell.mayBeOverload ||= spell.failed > ODDS_OF_AN_OVERLOAD * (spell.passed + FIRST_PASSES);
    if (backlogS < UNHELD_BACKLOG_S) spell.unheldRate = (spell.streaks - 1) / (spell.passed + 2);
    if (nowUs - spell.sinceUs > LATE_US && backlogS > LATE_BACKLOG_S) {
      if (mayBeHeavy) spell.lateFailed++;
      spell.lateRequests += requests;
    }
    this.heavyRate = spell.heavyRate;
    return min(this.heavyRate, spell.lateRate) > RATE_THAT_NO_PACE_CURES;
  }

  areARun(number, perMinute, calmS, needsProof) {
    const { firstCount, mostRate, mostTrusted } = this.#prior;
    let gap = max(1, number - this.#lastFailed);
    if (gap > 1) {
      this.#count += this.#inDoubt;
      this.#inDoubt = 0;
    }
    const kept = min(1, max(MEMORY_REQUESTS, MEMORY_MINUTES * perMinute) / (this.#requests + gap));
    this.#count *= kept;
    this.#requests = kept * (this.#requests + gap);
    if (this.#trusted && !this.heavyRate) {
      this.#trusted--;
      return true;
    }
    const most = max(mostRate, min(LEAST_HEAVY_RATE, RATE_A_CALM_S * calmS));
    const rate = min(most, (this.#count + firstCount) / (this.#requests + FIRST_REQUESTS));
    const odds = this.heavyRate ? min(2 * this.heavyRate, (1 + this.heavyRate) / 2) : 2 * rate;
    const isLate = number < this.#lastFailed;
    while (isLate && gap < PASSES_THAT_END_A_SPELL && !this.#hasFailed(number - gap)) gap++;
    this.#doubt = this.#doubt ? min(1, this.#doubt * gap * odds) : 1;
    const minutes =
      MISTAKE_MINUTES + (MISTAKE_CALMS * calmS) / 60 + MISTAKE_MINUTES_A_REQUEST * perMinute;
    const isProven = this.#spell.isProven || this.#spell.mayBeOverload;
    if (this.#doubt === 1 || (needsProof && !isProven) || this.#doubt * minutes * perMinute > 1) {
      if (!this.heavyRate) this.#inDoubt++;
      return false;
    }
    this.#doubt = this.#inDoubt = 0;
    this.#trusted = this.#count > STRAYS_TO_KNOW ? 0 : this.#nextTrusted;
    this.#nextTrusted = min(mostTrusted, 2 * this.#trusted + 2);
    return true;
  }
}

module.exports = { Strays };
