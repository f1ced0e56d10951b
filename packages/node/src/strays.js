// Tells the 429s of a limit from strays. A port of strategies/strays.c.

const FIRST_STRAYS = 0.3;
const FIRST_REQUESTS = 3;
const MOST_STRAY_RATE = 0.25;
const STRAYS_TO_KNOW = 1.8;
const MEMORY_MINUTES = 5;
const MEMORY_REQUESTS = 600;
const MISTAKE_MINUTES = 1;
const MISTAKE_MINUTES_A_REQUEST = 0.1;
const MOST_TRUSTED = 4;

const { max, min } = Math;

class Strays {
  count = 0; // among `requests`; both fade
  requests = 0;
  lastRefused = 0; // its number among our requests
  inDoubt = 0;
  doubt = 0;
  trusted = 0;
  nextTrusted = 0;

  get areKnown() {
    return this.count > STRAYS_TO_KNOW;
  }

  /** Request `number` was refused, when we were sending `perMinute`. */
  meetLimit(number, perMinute) {
    const gap = max(1, number - this.lastRefused);
    this.lastRefused = max(number, this.lastRefused);
    if (gap > 1) {
      this.count += this.inDoubt;
      this.inDoubt = 0;
    }
    const kept = min(1, max(MEMORY_REQUESTS, MEMORY_MINUTES * perMinute) / (this.requests + gap));
    this.count *= kept;
    this.requests = kept * (this.requests + gap);
    if (this.trusted) {
      this.trusted--;
      return true;
    }
    const rate = min(MOST_STRAY_RATE, (this.count + FIRST_STRAYS) / (this.requests + FIRST_REQUESTS));
    this.doubt = this.doubt > 0 ? min(1, this.doubt * 2 * gap * rate) : 1;
    if (this.doubt * (MISTAKE_MINUTES + MISTAKE_MINUTES_A_REQUEST * perMinute) * perMinute > 1) {
      this.inDoubt++;
      return false;
    }
    this.doubt = 0;
    this.inDoubt = 0;
    this.trusted = this.areKnown ? 0 : this.nextTrusted;
    this.nextTrusted = min(MOST_TRUSTED, 2 * this.trusted + 2);
    return true;
  }
}

module.exports = { Strays };
