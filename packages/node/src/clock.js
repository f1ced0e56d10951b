// The real clock, and signals that end with it.
const { setMaxListeners } = require("node:events");

const LONGEST_TIMER_MS = 2 ** 31 - 1;

const clockUs = () => Math.round(performance.now() * 1e3);

/** A timer's delay, in whole milliseconds. */
const msUntil = (us) => Math.min(Math.max(1, Math.ceil((us - clockUs()) / 1e3)), LONGEST_TIMER_MS);

/** The SDKs tell a timeout from other failures by the words "timed out". */
const timeoutError = (what, ms) =>
  new DOMException(`${what} timed out after ${ms} ms`, "TimeoutError");

/** Returns the function that stops listening. A whole batch may share one signal. */
function onAbort(signal, listener) {
  if (signal instanceof EventTarget) setMaxListeners(0, signal);
  signal?.addEventListener("abort", listener, { once: true });
  return () => signal?.removeEventListener("abort", listener);
}

/** Runs `work(signal)`, with a signal that also aborts at the deadline. */
async function withDeadline({ signal: callers, deadlineMs, deadlineUs }, work) {
  callers?.throwIfAborted();
  if (deadlineUs === Infinity) return work(callers);
  const ending = new AbortController();
  const expire = () => ending.abort(timeoutError("The call", deadlineMs));
  if (deadlineUs <= clockUs()) expire();
  const timer = setTimeout(expire, msUntil(deadlineUs));
  const unlisten = onAbort(callers, () => ending.abort(callers.reason));
  let outcome;
  try {
    return (outcome = await work(ending.signal));
  } finally {
    clearTimeout(timer);
    if (!outcome?.isOpen) unlisten();
  }
}

module.exports = { LONGEST_TIMER_MS, clockUs, msUntil, onAbort, timeoutError, withDeadline };
