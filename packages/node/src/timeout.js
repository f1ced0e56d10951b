// Takes over the timer that an SDK sets around its `fetch`.
//
// That timer would count the time in line, and so drop the end of a large batch. The SDKs neither
// show it to `fetch` nor have a hook before it, and OpenAI's does not even send its length. But
// each sets it last thing before it calls `fetch`, so it is enough to know the newest timer.

const ABORTS = /^(bound abort|\(\) ?=> ?[\w$]+\.abort\(\))$/;

let watched;
let newest;

function apply(original, self, given) {
  const timer = Reflect.apply(original, self, given);
  // After an `await`, the newest timer may be another call's.
  if (!newest) Promise.resolve().then(() => (newest = undefined));
  newest = { timer, callback: given[0], ms: given[1] };
  return timer;
}

/** Wraps the global `setTimeout`, which works as before. */
function watchTimers() {
  if (globalThis.setTimeout === watched) return;
  watched = new Proxy(globalThis.setTimeout, { apply });
  Reflect.set(globalThis, "setTimeout", watched);
}

/** Stops the SDK's timer and returns its length. If it is not found, it just goes on. */
function takeSdkTimeoutMs() {
  const { timer, callback, ms } = newest ?? {};
  if (!ABORTS.test(callback?.name) && !ABORTS.test(callback)) return undefined;
  newest = undefined;
  clearTimeout(timer);
  return ms;
}

module.exports = { takeSdkTimeoutMs, watchTimers };
