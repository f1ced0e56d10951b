// How many calls may be in flight. A port of strategies/permits.c.
const { Ceiling, calmOf } = require("./ceiling.js");

const SHARE_OF_TIMEOUT = 0.5;

const { max, min } = Math;

class Permits {
  most = new Ceiling();
  #timeoutS = 0;

  noteOverload(run, ahead, perMinute) {
    this.most = new Ceiling(ahead, ahead ? calmOf(run.ageS, 60 / max(1, perMinute)) : 0);
    this.#timeoutS = 0;
  }

  noteTimeout(run, ahead) {
    const most = run.wasProbed ? 1 : ahead * SHARE_OF_TIMEOUT;
    this.most = new Ceiling(max(1, this.#timeoutS ? min(this.most.value, most) : most), Infinity);
    this.#timeoutS = run.tookS;
  }

  noteAnswer(ahead, tookS, quickestS) {
    if (!this.#timeoutS) return;
    const aimS = quickestS + SHARE_OF_TIMEOUT * max(0, this.#timeoutS - quickestS);
    const fits = ((ahead + 1) * aimS) / tookS;
    this.most.value += (fits - this.most.value) / max(1, this.most.value);
  }
}

module.exports = { Permits };
