// A client that retries correctly, on the official openai SDK.
// Check it with: retrylab check --strict -- node examples/client.mjs
import { setTimeout as sleep } from "node:timers/promises";
import OpenAI from "openai";

const MODEL = "gpt-4o-mini";
const MAX_ATTEMPTS = 5;
const MAX_IN_FLIGHT = 8;
const MAX_BACKOFF_MS = 30_000;
const MAX_HINT_MS = 60_000; // told to wait longer, it gives up

/** How long the server asks us to wait, if it says so in a usable way. */
function hintMs(headers) {
  const retryAfter = headers?.get("retry-after");
  const seconds = Number(retryAfter);
  return [
    Number(headers?.get("retry-after-ms")),
    Number.isNaN(seconds) ? Date.parse(retryAfter) - Date.now() : seconds * 1000,
  ].find((ms) => ms > 0 && Number.isFinite(ms));
}

function canPassLater(error) {
  if (error.status === 429) {
    // A dead quota and a request above the whole token limit are 429s too.
    const outOfQuota = [error.type, error.code].includes("insufficient_quota");
    return !outOfQuota && !error.message.includes("Request too large");
  }
  return (
    error instanceof OpenAI.APIConnectionError ||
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

  async #waitOutPause() {
    for (let leftMs; (leftMs = this.#pausedUntilMs - performance.now()) > 0; ) {
      if (leftMs > MAX_HINT_MS) {
        throw new Error(`the server asks for a wait of ${Math.round(leftMs / 1000)} s`);
      }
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
        waitMs = hintMs(error.headers);
        if (waitMs) this.#pausedUntilMs = Math.max(this.#pausedUntilMs, performance.now() + waitMs);
        if (attempts === MAX_ATTEMPTS) throw error;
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
const client = new OpenAI({ maxRetries: 0 });

async function ask(content) {
  const messages = [{ role: "user", content }];
  const reply = await client.chat.completions.create({ model: MODEL, messages });
  return reply.choices[0].message.content;
}

/** A break in mid-stream throws nothing that Retrier retries, so no text is replayed. */
async function askStreaming(content) {
  const messages = [{ role: "user", content }];
  const stream = await client.chat.completions.create({ model: MODEL, messages, stream: true });
  let text = "";
  let finished = false;
  for await (const chunk of stream) {
    text += chunk.choices[0]?.delta.content ?? "";
    finished ||= Boolean(chunk.choices[0]?.finish_reason);
  }
  // The SDK takes an early end for a normal one.
  if (!finished) throw new Error("the stream ended before the answer did");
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
