// How many calls may be in flight. A port of strategies/permits.c.
const { SECOND_US, Trailing } = require("./trailing.js");

const FIRST_PERMITS = 16;
const PERMITS_A_SECOND = 100;
const SHARE_OF_TIMEOUT = 0.4;
const FIRST_PERIOD = 10;
const PERIOD_GROWTH = 4;
const LONGEST_PERIOD = 150;

const { max, min } = Math;

class Permits {
  answers = new Trailing();
  quickestUs = 0; // until the first answer
  timeoutUs = 0; // until a call has timed out
  capacity = 0; // until one is met
  metUs = 0;
  successes = 0; // since then
  period = 0;

  allowed(nowUs, ageUs, timeoutUs) {
    const quickestS = (this.quickestUs || ageUs) / SECOND_US;
    const timeoutS = (this.timeoutUs || timeoutUs) / SECOND_US;
    const perS = this.answers.sum(nowUs) / max(1, min(60, ageUs / SECOND_US));
    const most = max(
      this.timeoutUs ? 1 : FIRST_PERMITS + PERMITS_A_SECOND * quickestS,
      perS * max(SHARE_OF_TIMEOUT * timeoutS, 2 * quickestS),
    );
    if (!this.capacity) return most;
    const periods = max(this.successes, (nowUs - this.metUs) / SECOND_US) / this.period;
    return min(most, this.capacity + periods * periods * periods * periods);
  }

  noteAnswer(nowUs, tookUs) {
    this.quickestUs = min(this.quickestUs || Infinity, max(1, tookUs));
    this.successes++;
    this.answers.add(nowUs, 1);
  }

  noteCapacity(nowUs, held) {
    if (!this.capacity) {
      this.period = FIRST_PERIOD;
    } else if (this.successes >= this.period) {
      this.period = min(LONGEST_PERIOD, PERIOD_GROWTH * this.period);
    }
    this.capacity = held;
    this.metUs = nowUs;
    this.successes = 0;
  }
}

module.exports = { Permits };
