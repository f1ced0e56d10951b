// What the process remembers beside its pools: which addresses answer, and which requests have just
// failed, since an SDK or a framework with retries of its own is about to send those again.
const { createHash } = require("node:crypto");

const MOST_ADDRESSES = 1000;
const MOST_FAILURES = 50_000;
// Longer at each repeat, to outlast LangChain's backoff, which doubles from 2 s to 64 s.
const FIRST_KEPT_MS = 10_000;
const LONGEST_KEPT_MS = 70_000;
const LONGEST_HINT_MS = 60_000; // that a framework obeys

const addresses = new Map();
const failures = new Map();

const oldest = (map) => map.keys().next().value;

function noteAddress(origin, hasAnswered) {
  if (addresses.get(origin)) return;
  if (addresses.size >= MOST_ADDRESSES) addresses.delete(oldest(addresses));
  addresses.set(origin, hasAnswered);
}

/** It has been tried, and has never answered. */
const isUnreached = (origin) => addresses.get(origin) === false;

/** A digest, so that no prompt or key is kept. */
function nameOf(request) {
  const hash = () => createHash("sha256").update(request.limitName + request.href);
  return (request.digest ??= hash().update(request.content).digest("base64"));
}

function forget(name) {
  clearTimeout(failures.get(name)?.timer);
  failures.delete(name);
}

function noteFailure(request, failure, hintUs) {
  const name = nameOf(request);
  const repeats = (failures.get(name)?.repeats ?? -1) + 1;
  forget(name);
  if (failures.size >= MOST_FAILURES) forget(oldest(failures));
  const hintMs = Math.min((hintUs ?? 0) / 1e3, LONGEST_HINT_MS);
  const keptMs = Math.min(FIRST_KEPT_MS * 2 ** repeats, LONGEST_KEPT_MS) + hintMs;
  failures.set(name, { ...failure, repeats, timer: setTimeout(forget, keptMs, name).unref() });
}

const lastFailure = (request) => (failures.size ? failures.get(nameOf(request)) : undefined);

function noteSuccess(request) {
  if (failures.size) forget(nameOf(request));
}

module.exports = { isUnreached, lastFailure, noteAddress, noteFailure, noteSuccess };
