// A client that retries correctly, on the official openai SDK.
// Check it with: retrylab check --strict -- node examples/client.mjs
import { setTimeout as sleep } from "node:timers/promises";
import OpenAI from "openai";

const MODEL = "gpt-4o-mini";
const MAX_ATTEMPTS = 5;
const MAX_IN_FLIGHT = 8;
const MAX_BACKOFF_MS = 30_000;
const MAX_HINT_MS = 60_000; // told to wait longer, it gives up
const TIMEOUT_MS = 120_000; // of silence; an answer that is dropped is still billed

/** The longest wait that the server asks for in a usable way, or 0. */
function hintMs({ headers, message }) {
  const retryAfter = headers?.get("retry-after");
  const seconds = Number(retryAfter);
  const words = /try again in (?:(\d+)m)?([\d.]+)s/.exec(message);
  const waitsMs = [
    Number.isNaN(seconds) ? Date.parse(retryAfter) - Date.now() : seconds * 1000,
    Number(headers?.get("retry-after-ms")),
    words && (words[1] ?? 0) * 60_000 + words[2] * 1000,
  ];
  return Math.max(0, ...waitsMs.filter(Number.isFinite));
}

function canPassLater(error) {
  if (error.status === 429) {
    // A dead quota and a request above the whole token limit are 429s too.
    const outOfQuota = [error.type, error.code].includes("insufficient_quota");
    return !outOfQuota && !error.message.includes("Request too large");
  }
  return (
    error instanceof OpenAI.APIConnectionError || // a timeout is one too
    [408, 409].includes(error.status) ||
    error.status >= 500
  );
}

/** Share one among all calls with the same key: the limit is on the key, not on the job. */
class Retrier {
  #freeSlots = MAX_IN_FLIGHT;
  #queue = [];
  #pausedUntilMs = 0;

  async #takeSlot() {
    if (this.#freeSlots > 0) this.#freeSlots--;
    else await new Promise((resolve) => this.#queue.push(resolve));
  }

  #freeSlot() {
    if (this.#queue.length > 0) this.#queue.shift()();
    else this.#freeSlots++;
  }

  #pause(waitMs) {
    const untilMs = performance.now() + Math.min(waitMs, MAX_HINT_MS);
    this.#pausedUntilMs = Math.max(this.#pausedUntilMs, untilMs);
  }

  async #waitOutPause() {
    for (let leftMs; (leftMs = this.#pausedUntilMs - performance.now()) > 0; ) {
      await sleep(leftMs + Math.random() * 1000); // so that jobs do not return together
    }
  }

  async run(call) {
    for (let attempts = 1; ; attempts++) {
      let waitMs;
      await this.#takeSlot();
      try {
        await this.#waitOutPause(); // last, as a pause may begin while we queue
        return await call();
      } catch (error) {
        if (!canPassLater(error)) throw error;
        waitMs = hintMs(error);
        this.#pause(waitMs);
        if (attempts === MAX_ATTEMPTS || waitMs > MAX_HINT_MS) throw error;
      } finally {
        this.#freeSlot();
      }
      if (!waitMs) {
        await sleep(Math.random() * Math.min(MAX_BACKOFF_MS, 1000 * 2 ** (attempts - 1)));
      }
    }
  }
}

// The SDK's own retries would multiply ours.
const client = new OpenAI({ maxRetries: 0, timeout: TIMEOUT_MS });

async function ask(content) {
  const messages = [{ role: "user", content }];
  const reply = await client.chat.completions.create({ model: MODEL, messages });
  return reply.choices[0].message.content;
}

async function askStreaming(content) {
  const messages = [{ role: "user", content }];
  const stream = await client.chat.completions.create({ model: MODEL, messages, stream: true });
  // The SDK's timeout ends when the headers arrive.
  const stall = setTimeout(() => stream.controller.abort(), TIMEOUT_MS);
  let text = "";
  let finished = false;
  try {
    for await (const chunk of stream) {
      stall.refresh();
      text += chunk.choices[0]?.delta.content ?? "";
      finished ||= Boolean(chunk.choices[0]?.finish_reason);
    }
    // The SDK takes an early end for a normal one.
    if (!finished) throw new Error("the stream ended before the answer did");
  } catch (cause) {
    // Retrier does not retry this, so no text is replayed.
    if (text) throw new Error("the stream broke after some text", { cause });
    throw new OpenAI.APIConnectionError({ cause });
  } finally {
    clearTimeout(stall);
  }
  return text;
}

const jobCount = Number(process.env.RETRYLAB_CALLS ?? 1);
const send = process.env.RETRYLAB_STREAM === "1" ? askStreaming : ask;
const retrier = new Retrier();

async function runJob(job) {
  try {
    console.log(await retrier.run(() => send(`Say hello to job-${job}.`)));
  } catch (error) {
    console.error(`job-${job} failed: ${error.message}`);
    process.exitCode = 1;
  }
}

await Promise.all(Array.from({ length: jobCount }, (_, job) => runJob(job)));
