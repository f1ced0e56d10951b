// The order of a line: first come, first served, except that a few calls need not wait behind many
// of another sort, as chat would behind a batch. The sorts are a flood's calls, small ones and the
// rest. Each of the last two may take a turn after every three, or sooner the smaller its calls, and
// saves up unused turns for at most the line's length.
// This is fair queueing by virtual time (Zhang's VirtualClock, 1990).
//
// Where callers give up waiting, the oldest call would go just before it expires, and use the limit
// for nothing. So then the newest goes first (Maurer, "Fail at Scale", 2015). A call that has
// waited longer than any that was given up has a patient caller, and such calls get every other turn.
const GAP_IN_A_BURST_US = 10_000;
const CALLS_IN_A_FLOOD = 50;
const SMALL_CALLS_IN_A_USUAL = 4;
const SIZES_AVERAGED = 64;
const TURNS_BETWEEN = 3;
const WAIT_GIVEN_UP_US = 0.5e6;
const GIVEN_UP_FOR_NEWEST_FIRST = 3;
const GIVEN_UP_REMEMBERED_US = 300e6;
const FRONT_TURN = -Number.MAX_SAFE_INTEGER;

const { max, min } = Math;

class Order {
  #burst = { calls: 0, lastUs: -Infinity };
  #usualTokens = 0;
  #tickets = 0;
  #backTurn = 0;
  #lastTurns = { small: 0, usual: 0 };
  #givenUp = 0;
  #forgetUs = 0;
  #patienceUs = 0;

  /** The burst of a call that comes now. */
  burstAt(nowUs) {
    if (nowUs - this.#burst.lastUs > GAP_IN_A_BURST_US) this.#burst = { calls: 0 };
    this.#burst.calls++;
    this.#burst.lastUs = nowUs;
    return this.#burst;
  }

  noteGivenUp(queuedUs, leftLineUs, nowUs) {
    if (leftLineUs - queuedUs < WAIT_GIVEN_UP_US) return;
    if (nowUs >= this.#forgetUs) this.#givenUp = this.#patienceUs = 0;
    this.#givenUp++;
    this.#patienceUs = max(this.#patienceUs, nowUs - queuedUs);
    this.#forgetUs = nowUs + GIVEN_UP_REMEMBERED_US;
  }

  /** Whether the oldest call is to go to the front, after a call with `sentTurn` has gone. */
  isOverdue(queuedUs, sentTurn, nowUs) {
    return FRONT_TURN < sentTurn && sentTurn < 0 && nowUs - queuedUs > this.#patienceUs;
  }

  next({ burst, tokens }, waiting) {
    const ticket = ++this.#tickets;
    const isHasty = this.#givenUp >= GIVEN_UP_FOR_NEWEST_FIRST && burst.lastUs < this.#forgetUs;
    const isFlood = burst.calls > CALLS_IN_A_FLOOD;
    if (isHasty && !isFlood) return { turn: -burst.lastUs, ticket };
    this.#usualTokens += (tokens - this.#usualTokens) / min(ticket, SIZES_AVERAGED);
    let turn = this.#backTurn + 1;
    if (!isFlood) {
      const isSmall = SMALL_CALLS_IN_A_USUAL * tokens < this.#usualTokens;
      const [sort, weight] = isSmall ? ["small", tokens / this.#usualTokens] : ["usual", 1];
      const nextTurn = this.#lastTurns[sort] + TURNS_BETWEEN * weight;
      const fairTurn = max(nextTurn, this.#backTurn - 2 * waiting);
      turn = this.#lastTurns[sort] = min(turn, fairTurn);
    }
    this.#backTurn = max(this.#backTurn, turn);
    return { turn, ticket };
  }
}

module.exports = { FRONT_TURN, Order };
