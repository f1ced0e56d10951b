// The `fetch` that an SDK is given.
//
// The SDK's own retries stay on, for the requests that pass us by and for a renewed token. So each
// failure of ours is either final, and marked so, or left to the SDK.
const { LONGEST_TIMER_MS, clockUs, withDeadline } = require("./clock.js");
const { exchange } = require("./exchange.js");
const { NotSentError } = require("./line.js");
const { isUnreached, lastFailure, noteAddress, noteFailure, noteSuccess } = require("./memory.js");
const { checkOptions } = require("./options.js");
const { CALL, MOST_ATTEMPTS } = require("./pool.js");
const { CANCELLED, succeeded } = require("./reply.js");
const { readInference } = require("./request.js");
const { notePriority, sharedPool } = require("./shared.js");
const { takeSdkTimeoutMs, watchTimers } = require("./timeout.js");

const OPTIONS = [
  "deadlineMs",
  "timeoutMs",
  "maxAttempts",
  "rpm",
  "tpm",
  "priority",
  "pool",
  "fetch",
];
const SDK_RETRIES = 2;
const SDK_FIRST_SLEEP_US = 0.5e6;
const SDK_SLEEPS_US = 1.5e6;
const STALE_AFTER_US = 60e6;

/** As a response, the SDK raises it as the provider's own error, and not as a broken connection. */
const errorResponse = (status, type, message, headers) =>
  Response.json({ type: "error", error: { type, code: type, message } }, { status, headers });

/** An SDK sleeps before it retries what is thrown. Near a deadline, its retries are used up first. */
function raise(error, { sdkRetries }, deadlineUs) {
  const isLate = clockUs() + SDK_SLEEPS_US > deadlineUs;
  if (!isLate || (sdkRetries ?? SDK_RETRIES) === SDK_RETRIES) throw error;
  return errorResponse(408, "timeout", error.message, { "retry-after-ms": "1" });
}

/** The outcome of the pool's last attempt, or one that stands for it. */
async function attempts(request, send, pool, terms) {
  const { origin, host, model, charge } = request;
  async function attempt(signal) {
    const outcome = await exchange(send, signal, charge, terms);
    if (!("error" in outcome) || signal?.aborted) return outcome;
    noteAddress(origin, false);
    return isUnreached(origin) ? { ...outcome, reply: CANCELLED, isUnreached: true } : outcome;
  }
  const skipsLine = () => isUnreached(origin);
  const call = (signal) =>
    pool[CALL](attempt, { ...terms, host, model, tokens: charge.tokens, skipsLine, signal });
  try {
    return await withDeadline(terms, call);
  } catch (error) {
    if (!(error instanceof NotSentError)) return { error, reply: CANCELLED };
    return { response: errorResponse(429, "insufficient_quota", error.message), reply: CANCELLED };
  }
}

async function infer(request, send, options, terms) {
  const { deadlineMs = Infinity, priority } = options;
  const enteredUs = clockUs();
  const before = lastFailure(request);
  const resent = request.sdkRetries > 0 ? before : undefined;
  const deadlineUs = resent?.deadlineUs ?? enteredUs + deadlineMs * 1e3;
  if (resent?.error) {
    noteFailure(request, resent);
    return raise(resent.error, request, deadlineUs);
  }
  const pool = options.pool ?? sharedPool(request, options, terms.timeoutMs);
  const mostAttempts = options.maxAttempts ?? pool[MOST_ATTEMPTS];
  const isRepeat = Boolean(before?.wasGivenUp);
  Object.assign(terms, {
    deadlineMs,
    deadlineUs,
    priority,
    maxAttempts: isRepeat ? 1 : mostAttempts,
  });
  const { response, error, reply, isUnreached } = await attempts(request, send, pool, terms);

  if (succeeded(reply)) noteSuccess(request);
  if (succeeded(reply) || terms.signal?.aborted) return response ?? Promise.reject(error);
  const isInTime = clockUs() + (reply.hintUs ?? SDK_FIRST_SLEEP_US) < deadlineUs;
  const sdkMayRetry = isInTime && (request.sdkRetries ?? 0) + 1 < mostAttempts;
  const isLeftToSdk = sdkMayRetry && (isRepeat || isUnreached);
  const failure = { deadlineUs, wasGivenUp: isRepeat || !isUnreached };
  if (!response) {
    noteFailure(request, isLeftToSdk ? failure : { ...failure, error });
    return isLeftToSdk ? Promise.reject(error) : raise(error, request, deadlineUs);
  }
  if (response.ok) return response; // a stream, which carries its own error
  const { status, headers } = response;
  if (status >= 500 || [408, 409, 429].includes(status))
    noteFailure(request, failure, reply.hintUs);
  // A token or a signature may have expired in line. The SDK's retry gets a new one.
  const isStale = (status === 401 || status === 403) && clockUs() - enteredUs > STALE_AFTER_US;
  if (isStale || !isLeftToSdk) headers.set("x-should-retry", String(isStale && sdkMayRetry));
  return response;
}

function adaptive(options = {}) {
  checkOptions("adaptive", options, OPTIONS);
  options = { ...options };
  if (options.pool && (options.rpm || options.tpm)) {
    throw new TypeError("rpm and tpm belong to the pool: give them to new Adaptive({ rpm, tpm })");
  }
  notePriority(options.priority);
  watchTimers();

  async function adaptiveFetch(input, init) {
    const fetch = options.fetch ?? globalThis.fetch;
    const request = readInference(input, init);
    if (!request) return fetch(input, init);
    const sdkTimeoutMs = request.sdkRetries === undefined ? undefined : takeSdkTimeoutMs();
    const streamTimeoutMs = options.timeoutMs;
    const timeoutMs =
      sdkTimeoutMs > streamTimeoutMs ? streamTimeoutMs : (sdkTimeoutMs ?? streamTimeoutMs);
    async function send(signal) {
      const response = await fetch(input, { ...init, signal });
      noteAddress(request.origin, true);
      return response;
    }
    return new Promise((deliver, reject) => {
      const terms = { signal: init.signal, timeoutMs, streamTimeoutMs, deliver };
      infer(request, send, options, terms).then(deliver, reject);
    });
  }

  if (options.timeoutMs === undefined) return { fetch: adaptiveFetch };
  return {
    fetch: adaptiveFetch,
    timeout: Math.min(Math.ceil(options.timeoutMs), LONGEST_TIMER_MS),
  };
}

module.exports = { adaptive };
