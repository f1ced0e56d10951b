// One HTTP request and its reply.
const { LONGEST_TIMER_MS, onAbort, timeoutError } = require("./clock.js");
const { Events } = require("./events.js");
const { CANCELLED, parseJson, readReply } = require("./reply.js");
const { usageIn, usedTokens } = require("./tokens.js");

const LONGEST_ERROR = 65_536;

function responseLike({ status, statusText, headers, url }, body) {
  const response = new Response(body, { status, statusText, headers });
  return Object.defineProperty(response, "url", { value: url ?? "" });
}

/** Gateways report errors under status 200, with the real status as the error's code. */
function statusOfError(error) {
  const isCallers = /^(invalid_|context_length|content_(filter|policy))|image/;
  if (isCallers.test(error.type) || isCallers.test(error.code)) return 400;
  const code = Number(error.code);
  return Number.isInteger(code) && code >= 400 && code < 600 ? code : 502;
}

/** Ours, or that of Node's `fetch` for the headers or the body. */
const isTimeout = (error) =>
  error?.name === "TimeoutError" || /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(error?.cause?.code);

async function readWhole(response, charge, silence) {
  const parts = [];
  for await (const chunk of response.body) {
    silence?.refresh();
    parts.push(chunk);
  }
  const bytes = Buffer.concat(parts);
  const mayBeError = bytes.length < LONGEST_ERROR && bytes.includes('"error"');
  const body = mayBeError ? parseJson(bytes.toString()) : undefined;
  // An object such as a failed response has an `id` beside its `error`, and is an answer.
  const isDisguised = response.ok && body?.error && !body.id;
  const status = isDisguised ? statusOfError(body.error) : response.status;
  const { statusText, headers, url } = response;
  const reply = readReply(status, headers, body?.error);
  reply.usedTokens = usedTokens(charge, usageIn(bytes), headers);
  return { reply, response: responseLike({ status, statusText, headers, url }, bytes) };
}

/**
 * Holds the stream back until it has output, so that it can be retried unseen until then. It is
 * read to its end whether or not the caller keeps up, so a forgotten stream does not stay in flight.
 */
async function readStream(response, charge, silence, stop, deliver) {
  const reply = readReply(response.status, response.headers);
  const events = new Events();
  const chunks = [];
  let isCancelled = false;
  let hasEnded = false;
  let failure;
  let wake;
  // An error would drop whatever was queued, so chunks are handed over only as they are asked for.
  async function pull(controller) {
    if (!chunks.length && !hasEnded) await new Promise((resolve) => (wake = resolve));
    if (isCancelled) return;
    if (chunks.length) controller.enqueue(Buffer.concat(chunks.splice(0)));
    else if (failure) controller.error(failure);
    else controller.close();
  }
  function cancel() {
    isCancelled = true;
    stop.abort();
  }
  const relayed = responseLike(
    response,
    new ReadableStream({ pull, cancel }, { highWaterMark: 0 }),
  );
  try {
    for await (const chunk of response.body) {
      silence?.refresh();
      events.feed(chunk);
      chunks.push(chunk);
      wake?.();
      if (events.hasOutput) deliver(relayed);
    }
  } catch (error) {
    failure = error;
  }
  // The SDKs take an early end for a normal one.
  if (!events.complete && !events.error)
    failure ??= new Error("The stream ended before its answer");
  hasEnded = true;
  wake?.();

  const isCallers = events.error && statusOfError(events.error) === 400;
  if ((isCancelled && !events.complete) || isCallers)
    return { reply: CANCELLED, response: relayed };
  reply.complete = events.complete && (isCancelled || !failure);
  reply.timedOut = isTimeout(failure);
  reply.hasOutput = events.hasOutput;
  reply.usedTokens = usedTokens(charge, events.usage, response.headers);
  return { reply, response: relayed };
}

/**
 * Resolves, once the reply has ended, to the `reply` for the policy and a `response` or an `error`
 * for the caller. A stream's response goes to `deliver` before that, with its first output.
 */
async function exchange(send, signal, charge, { timeoutMs, streamTimeoutMs, deliver }) {
  const stop = new AbortController();
  const unlisten = onAbort(signal, () => stop.abort(signal.reason));
  let silence;
  function allowSilence(ms) {
    clearTimeout(silence);
    const expire = () => stop.abort(timeoutError("The request", ms));
    silence = ms === undefined ? undefined : setTimeout(expire, Math.min(ms, LONGEST_TIMER_MS));
  }
  let isOpen = false;
  try {
    signal?.throwIfAborted();
    allowSilence(timeoutMs);
    const response = await send(stop.signal);
    allowSilence(streamTimeoutMs); // the SDKs' own timeout ends with the headers
    const type = response.headers.get("content-type") ?? "";
    if (response.ok && response.body && type.includes("text/event-stream")) {
      return await readStream(response, charge, silence, stop, deliver);
    }
    if (response.body && (!response.ok || type.includes("application/json"))) {
      return await readWhole(response, charge, silence);
    }
    // Speech, say, may be of any length, so the caller reads it.
    isOpen = true;
    const reply = readReply(response.status, response.headers);
    return { reply, response: response.ok ? response : responseLike(response, null), isOpen };
  } catch (error) {
    return { reply: { ...readReply(0), timedOut: isTimeout(error) }, error };
  } finally {
    clearTimeout(silence);
    if (!isOpen) unlisten();
  }
}

module.exports = { exchange };
