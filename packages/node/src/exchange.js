// One HTTP request and its reply.
const { Events } = require("./events.js");
const { abortAfter } = require("./pool.js");
const { CANCELLED, parseJson, readReply } = require("./reply.js");

/** x-should-retry tells both SDKs that a reply is final, whatever their settings. */
function finalResponse(body, { status, statusText, headers, url }) {
  const response = new Response(body, { status, statusText, headers });
  if (!response.ok) response.headers.set("x-should-retry", "false");
  return Object.defineProperty(response, "url", { value: url ?? "" });
}

/** Gateways report errors under status 200, with the real status as the error's code. */
function statusOfError(error) {
  const isCallers = /^invalid_|^context_length_exceeded$/;
  if (isCallers.test(error.type) || isCallers.test(error.code)) return 400;
  const code = Number(error.code);
  return Number.isInteger(code) && code >= 400 && code < 600 ? code : 502;
}

/** Ours, or that of Node's `fetch` for the headers or the body. */
const isTimeout = (error) =>
  error?.name === "TimeoutError" || /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(error?.cause?.code);

async function readWhole(response, chunks) {
  const parts = [];
  for await (const chunk of chunks) parts.push(chunk);
  const bytes = Buffer.concat(parts);
  const body = response.ok && !bytes.includes('"error"') ? undefined : parseJson(bytes.toString());
  // An object such as a failed batch has an `id` beside its `error`, and was rightly fetched.
  const isDisguised = response.ok && body?.error && !body.id;
  const status = isDisguised ? statusOfError(body.error) : response.status;
  const { statusText, headers, url } = response;
  return {
    reply: readReply(status, headers, body?.error),
    response: finalResponse(bytes, { status, statusText, headers, url }),
  };
}

/**
 * Holds the stream back until it has output, so that it can be retried unseen until then. It is
 * read to its end whether or not the caller keeps up, so a forgotten stream gives its permit back.
 */
async function readStream(response, chunks, stop, deliver) {
  const reply = readReply(response.status, response.headers);
  const events = new Events();
  const { readable, writable } = new TransformStream();
  const writer = writable.getWriter();
  const relayed = finalResponse(readable, response);
  const ignore = () => {};
  let written = Promise.resolve();
  let isCancelled = false;
  let failure;
  writer.closed.catch(() => {
    isCancelled = true;
    stop.abort();
  });
  try {
    for await (const chunk of chunks) {
      events.feed(chunk);
      written = writer.write(chunk).catch(ignore);
      if (events.hasOutput) deliver(relayed);
    }
  } catch (error) {
    failure = error;
  }
  // The SDKs take an early end for a normal one.
  if (!events.complete && !events.error) failure ??= new Error("The stream ended before its answer");
  written.then(() => (failure ? writer.abort(failure) : writer.close())).catch(ignore);

  const isCallers = events.error && statusOfError(events.error) === 400;
  if (isCancelled || isCallers) return { reply: CANCELLED, response: relayed };
  const complete = events.complete && !failure;
  const timedOut = isTimeout(failure);
  return { reply: { ...reply, complete, timedOut, hasOutput: events.hasOutput }, response: relayed };
}

/**
 * Resolves, once the reply has ended, to the `reply` for the policy and a `response` or an `error`
 * for the caller. A stream's response goes to `deliver` before that, with its first output.
 */
async function exchange(send, signal, timeoutMs, deliver) {
  const stop = new AbortController();
  signal.addEventListener("abort", () => stop.abort(signal.reason));
  const silence = abortAfter(stop, timeoutMs, "The request");
  async function* chunksOf(body) {
    for await (const chunk of body) {
      silence.refresh();
      yield chunk;
    }
  }
  try {
    signal.throwIfAborted();
    const response = await send(stop.signal);
    silence.refresh();
    const type = response.headers.get("content-type") ?? "";
    if (response.ok && response.body && type.includes("text/event-stream")) {
      return await readStream(response, chunksOf(response.body), stop, deliver);
    }
    if (response.body && (!response.ok || type.includes("application/json"))) {
      return await readWhole(response, chunksOf(response.body));
    }
    // A download may be of any size, so the caller reads it.
    const reply = readReply(response.status, response.headers);
    return { reply, response: finalResponse(response.body, response), isOpen: true };
  } catch (error) {
    return { reply: { ...readReply(0), timedOut: isTimeout(error) }, error };
  } finally {
    clearTimeout(silence);
  }
}

module.exports = { exchange, finalResponse };
