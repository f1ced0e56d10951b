// The `fetch` that an SDK is given.
const { exchange, finalResponse } = require("./exchange.js");
const { ATTEMPT, Adaptive, LONGEST_TIMER_MS, NotSentError, checkDuration } = require("./pool.js");
const { parseJson } = require("./reply.js");
const { estimateTokens } = require("./tokens.js");

const TIMEOUT_MS = 300_000;
const SDK_RETURNS_WITHIN_MS = 10_000; // its longest backoff is 8 s
const KEY_HEADERS = ["authorization", "x-api-key", "api-key"];
const COUNTS_TOKENS = /\/(count|input)_tokens$/; // free, and under a limit of its own
const NOT_SENT = {
  quota: { status: 429, type: "insufficient_quota" },
  hint: { status: 429, type: "rate_limit_error" },
  outage: { status: 503, type: "service_unavailable_error" },
};

const pools = new Map();

function sharedPool(url, headers, model) {
  const keys = KEY_HEADERS.map((name) => headers.get(name));
  const name = JSON.stringify([url.host, keys, model, COUNTS_TOKENS.test(url.pathname)]);
  if (!pools.has(name)) pools.set(name, new Adaptive());
  return pools.get(name);
}

/** As a response, the SDK raises it as the provider's own error, and not as a broken connection. */
function notSentResponse({ reason, message }) {
  const { status, type } = NOT_SENT[reason];
  const body = JSON.stringify({ type: "error", error: { type, code: type, message } });
  return finalResponse(body, { status, headers: { "content-type": "application/json" } });
}

function adaptive({ timeoutMs = TIMEOUT_MS, deadlineMs, pool, fetch, ...others } = {}) {
  checkDuration("timeoutMs", timeoutMs);
  checkDuration("deadlineMs", deadlineMs);
  for (const name in others) {
    throw new TypeError(`adaptive has no option ${name}: try { ...adaptive(), ${name} }`);
  }
  // An SDK with its retries on repeats a call that threw. It gets the same error, with no request.
  const thrown = new Map();

  function fail(name, error) {
    clearTimeout(thrown.get(name)?.timer);
    const timer = setTimeout(() => thrown.delete(name), SDK_RETURNS_WITHIN_MS).unref();
    thrown.set(name, { error, timer });
    throw error;
  }

  async function adaptiveFetch(input, init = {}) {
    const request = input instanceof Request ? input : undefined;
    const url = new URL(request?.url ?? input);
    // OpenAI's SDK tries its `fetch` on a data: URL before an upload.
    if (url.protocol === "data:") return (fetch ?? globalThis.fetch)(input, init);
    const headers = new Headers(init.headers ?? request?.headers);
    const text = typeof init.body === "string" ? init.body : "";
    const name = `${url} ${text}`;
    if (headers.get("x-stainless-retry-count") > 0 && thrown.has(name)) {
      fail(name, thrown.get(name).error);
    }
    if (headers.has("x-stainless-timeout")) {
      headers.set("x-stainless-timeout", Math.ceil(Math.min(timeoutMs, LONGEST_TIMER_MS) / 1e3));
    }
    const body = parseJson(text);
    const terms = {
      tokens: COUNTS_TOKENS.test(url.pathname) ? 0 : estimateTokens(body, headers),
      signal: init.signal ?? request?.signal,
      timeoutMs,
      deadlineMs,
      once: Boolean((init.body ?? request?.body)?.[Symbol.asyncIterator]), // it cannot be read again
    };
    let wasSent = false;
    const send = (signal) => {
      wasSent = true;
      return (fetch ?? globalThis.fetch)(input, { ...init, headers, signal });
    };
    try {
      return await new Promise((resolve, reject) => {
        const attempt = (signal) => exchange(send, signal, timeoutMs, resolve);
        const attempts = (pool ?? sharedPool(url, headers, body?.model))[ATTEMPT](attempt, terms);
        attempts.then(({ response, error }) => (response ? resolve(response) : reject(error)), reject);
      });
    } catch (error) {
      if (error instanceof NotSentError) return notSentResponse(error);
      if (wasSent || !terms.signal?.aborted) fail(name, error);
      throw error;
    }
  }

  // The SDK's own timeout would count the wait in line, and drop the end of a large batch.
  return { fetch: adaptiveFetch, maxRetries: 0, timeout: LONGEST_TIMER_MS };
}

module.exports = { adaptive };
