// The process's own pools, each freed once its policy has forgotten everything.
const { Adaptive, IDLE_US } = require("./pool.js");

const FORGOTTEN_US = 600e6;
const SWEEP_MS = 60_000;

const pools = new Map();
let sweeper;
let hasPriorities = false;

const notePriority = (priority) => (hasPriorities ||= Boolean(priority));

function sweep() {
  for (const [name, { pool }] of pools) if (pool[IDLE_US] > FORGOTTEN_US) pools.delete(name);
  if (!pools.size) sweeper = clearInterval(sweeper);
}

/** Known limits and priorities say that all kinds of call compete for one thing. */
function sharedPool({ limitName, kind, host, model }, { rpm = 0, tpm = 0 }, timeoutMs) {
  // By powers of 4, since a timeout that is what a deadline leaves differs in every call.
  const patience = Math.floor((Math.log2(timeoutMs / 1e3) + 1) / 2);
  const name = `${limitName} ${rpm || tpm || hasPriorities ? [rpm, tpm] : kind + patience}`;
  if (!pools.has(name)) {
    pools.set(name, { host, model, pool: new Adaptive({ rpm, tpm }) });
    sweeper ??= setInterval(sweep, SWEEP_MS).unref();
  }
  return pools.get(name).pool;
}

function stats() {
  sweep();
  return [...pools.values()].map(({ host, model, pool }) => ({ ...pool.stats(), host, model }));
}

module.exports = { notePriority, sharedPool, stats };
