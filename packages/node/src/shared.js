// The process's own pools, each freed once its policy has forgotten everything.
const { Adaptive, IDLE_US } = require("./pool.js");

const FORGOTTEN_US = 600e6;
const SWEEP_MS = 60_000;

const pools = new Map();
let sweeper;

function sweep() {
  for (const [name, { pool }] of pools) if (pool[IDLE_US] > FORGOTTEN_US) pools.delete(name);
  if (!pools.size) sweeper = clearInterval(sweeper);
}

function sharedPool({ limitName, host, model }, { rpm = 0, tpm = 0 }) {
  const name = `${rpm} ${tpm} ${limitName}`;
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

module.exports = { sharedPool, stats };
