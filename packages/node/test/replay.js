// Replays what tests/vectors/record_adaptive.c prints, and demands the same decisions and draws.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { Policy } from "../src/policy.js";

// By the numbers of include/retrylab.h.
const ACTIONS = ["send", "wait", "", "step aside", "give up"];
const REASONS = { 1: "outage", 2: "final", 3: "hint", 5: "quota" };
const CODES = [null, "request_limit", "token_limit", "slow_down", "quota", "too_large"];

const wrap = (bits) => BigInt.asUintN(64, bits);
let stream;

/** retrylab_uniform */
function random() {
  let bits = (stream = wrap(stream + 0x9e3779b97f4a7c15n));
  bits = wrap((bits ^ (bits >> 30n)) * 0xbf58476d1ce4e5b9n);
  bits = wrap((bits ^ (bits >> 27n)) * 0x94d049bb133111ebn);
  return Number((bits ^ (bits >> 31n)) >> 11n) * 2 ** -53;
}

function stateOf(states, number, make) {
  if (!states.has(number)) states.set(number, make());
  return states.get(number);
}

function stepOf({ action, reason, untilUs }) {
  const details = { wait: { untilUs }, "step aside": { untilUs }, "give up": { reason: REASONS[reason] } };
  return { action: ACTIONS[action], ...details[ACTIONS[action]] };
}

const replyOf = (reply) => ({
  ...reply,
  complete: reply.ending === 0,
  timedOut: reply.ending === 2,
  hasOutput: reply.outputTokens > 0,
  code: CODES[reply.code],
});

const policies = new Map();
const jobs = new Map();
let count = 0;
for await (const line of createInterface({ input: process.stdin })) {
  const record = JSON.parse(line.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase()));
  const policy = stateOf(policies, record.process, () => new Policy(record));
  const call = { ...record.call, random };
  const job = stateOf(jobs, record.job, Object);
  stream = BigInt(record.random);
  const step = policy[record.event](call, job, record.reply && replyOf(record.reply));
  delete step?.why;
  const expected = { step: record.step && stepOf(record.step), stream: BigInt(record.randomAfter) };
  count++;
  assert.deepEqual({ line, count, step, stream }, { line, count, ...expected });
}
console.log(count);
