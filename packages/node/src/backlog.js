// The evidence that the policy learns by. A port of strategies/backlog.h.
const MOST_BACKLOG_S = 350;
const MOST_CREDIT_S = 150;
const WEIGHT_OF_IDLE = 0.8;
const WEIGHT_OF_CREDIT = 6;
const ATTEMPTS_OF_A_BLIP = 4;
const BACKLOG_AN_ATTEMPT_S = 4;
const MOST_FROM_ATTEMPTS_S = 20;

const { max, min } = Math;

class Backlog {
  seconds = 0; // below 0, a service's credit
  askedUs = 0;
  heldUntilUs = 0;
  endedUs = 0;

  isArrival({ attempts, queuedUs }) {
    return !attempts && queuedUs > this.endedUs + 1000;
  }

  /** True if the line had emptied, and no backlog is left. */
  noteCall(call, pausedUntilUs) {
    const idleUs = max(0, call.queuedUs - max(this.heldUntilUs, pausedUntilUs));
    const heldS = min(MOST_BACKLOG_S, this.seconds + (call.nowUs - this.askedUs - idleUs) / 1e6);
    const freeS = idleUs / 1e6 - max(0, heldS) / WEIGHT_OF_IDLE;
    this.askedUs = call.nowUs;
    if (!idleUs || freeS < 0) {
      this.seconds = heldS - WEIGHT_OF_IDLE * (idleUs / 1e6);
      return false;
    }
    const weight = call.attempts ? -1 : this.isArrival(call) ? WEIGHT_OF_CREDIT : 0;
    this.seconds = max(-MOST_CREDIT_S, min(0, min(0, heldS) - weight * freeS));
    return true;
  }

  noteFailure(attempts) {
    const addedS = BACKLOG_AN_ATTEMPT_S * (attempts - ATTEMPTS_OF_A_BLIP);
    this.seconds = max(this.seconds, min(MOST_FROM_ATTEMPTS_S, this.seconds + addedS));
  }
}

module.exports = { Backlog };
