// The order of a line: first come, first served, except that a flood leaves every fourth turn to
// calls that come after it. Chat then need not wait for a whole batch, and a batch takes at most a
// third longer. This is self-clocked fair queueing (Golestani, 1994) with two flows.
const GAP_IN_A_BURST_US = 10_000;
const CALLS_IN_A_FLOOD = 50;
const FLOOD_TURNS_IN_A_ROW = 3;

class Order {
  #burst = { calls: 0, lastUs: -Infinity };
  #tickets = 0;
  #sentTurn = 0;
  #otherTurn = 0;

  /** The burst of a call that comes now. */
  burstAt(nowUs) {
    if (nowUs - this.#burst.lastUs > GAP_IN_A_BURST_US) this.#burst = { calls: 0 };
    this.#burst.calls++;
    this.#burst.lastUs = nowUs;
    return this.#burst;
  }

  next(burst) {
    let turn = ++this.#tickets;
    if (burst.calls <= CALLS_IN_A_FLOOD) {
      const fairTurn = Math.max(this.#otherTurn, this.#sentTurn) + FLOOD_TURNS_IN_A_ROW;
      this.#otherTurn = turn = Math.min(turn, fairTurn);
    }
    return { turn, ticket: this.#tickets };
  }

  noteSent(turn) {
    this.#sentTurn = turn;
  }
}

module.exports = { Order };
