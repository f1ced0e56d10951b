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

const { max, min } = Math;

class Strays {
  lastFailed = 0;
  #prior;
  #count = 0;
  #requests = 0;
  #inDoubt = 0;
  #doubt = 0;
  #trusted = 0;
  #nextTrusted = 0;

  constructor(trouble) {
    this.#prior = PRIORS[trouble];
  }

  areARun(number, perMinute) {
    const { firstCount, mostRate, mostTrusted } = this.#prior;
    const gap = max(1, number - this.lastFailed);
    if (gap > 1) {
      this.#count += this.#inDoubt;
      this.#inDoubt = 0;
    }
    const kept = min(1, max(MEMORY_REQUESTS, MEMORY_MINUTES * perMinute) / (this.#requests + gap));
    this.#count *= kept;
    this.#requests = kept * (this.#requests + gap);
    if (this.#trusted) {
      this.#trusted--;
      return true;
    }
    const rate = min(mostRate, (this.#count + firstCount) / (this.#requests + FIRST_REQUESTS));
    this.#doubt = this.#doubt ? min(1, this.#doubt * 2 * gap * rate) : 1;
    const minutes = MISTAKE_MINUTES + MISTAKE_MINUTES_A_REQUEST * perMinute;
    if (this.#doubt === 1 || this.#doubt * minutes * perMinute > 1) {
      this.#inDoubt++;
      return false;
    }
    this.#doubt = this.#inDoubt = 0;
    this.#trusted = this.#count > STRAYS_TO_KNOW ? 0 : this.#nextTrusted;
    this.#nextTrusted = min(mostTrusted, 2 * this.#trusted + 2);
    return true;
  }
}

module.exports = { Strays };
