// The package under the real SDKs, against a `fetch` that answers from a script.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { Adaptive, NotSentError, adaptive } from "retrylab";
import { readReply } from "../src/reply.js";
import { estimateTokens } from "../src/tokens.js";

const CHAT = { model: "m", max_tokens: 9, messages: [{ role: "user", content: "Hello" }] };
const ADDRESS = { baseURL: "http://127.0.0.1", apiKey: "dummy" };
const SLOW_DOWN = { code: "slow_down" }; // pauses the whole line, as it cannot be a stray
const TEXT = { choices: [{ delta: { content: "Hi" } }] };
const OPENING = { choices: [{ delta: { role: "assistant", content: "" } }] };
const CLOSING = { choices: [{ delta: {}, finish_reason: "stop" }] };

const ok = () => Response.json({ id: "answer" });
const refusal = (status, error = {}, hintMs = 1) => () =>
  Response.json({ error }, { status, headers: { "retry-after-ms": hintMs } });
const deadQuota = refusal(429, { type: "insufficient_quota" });
const hang = (signal) =>
  new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
const events = (list, isEndless) => (signal) => {
  const start = (controller) => {
    for (const event of list) controller.enqueue(Buffer.from(`data: ${JSON.stringify(event)}\n\n`));
    if (isEndless) hang(signal).catch((error) => controller.error(error));
    else controller.close();
  };
  const headers = { "content-type": "text/event-stream" };
  return new Response(new ReadableStream({ start }), { headers });
};

/** The last reply repeats. `sent` has each request's signal. */
function scripted(replies, options) {
  const sent = [];
  const fetch = async (_, { signal }) => (replies[sent.push(signal) - 1] ?? replies.at(-1))(signal);
  const settings = { ...ADDRESS, ...adaptive({ fetch, pool: new Adaptive(), ...options }) };
  const { completions } = new OpenAI(settings).chat;
  return { sent, settings, ask: (more, how) => completions.create({ ...CHAT, ...more }, how) };
}

async function read(stream, parts = []) {
  for await (const chunk of await stream) parts.push(chunk.choices[0].delta.content ?? "");
  return parts.join("");
}

describe("adaptive()", { concurrency: true, timeout: 60_000 }, () => {
  for (const [Sdk, create] of [
    [OpenAI, (client) => client.chat.completions.create(CHAT)],
    [Anthropic, (client) => client.messages.create(CHAT)],
  ]) {
    test(`${Sdk.name}: retries, and returns the answer`, async () => {
      const { sent, settings } = scripted([refusal(529), refusal(408), ok]);
      assert.equal((await create(new Sdk(settings))).id, "answer");
      assert.equal(sent.length, 3);
    });

    test(`${Sdk.name}: its own retries, if left on, add no request`, async () => {
      for (const [reply, Failure] of [
        [deadQuota, Sdk.RateLimitError],
        [hang, Sdk.APIConnectionTimeoutError],
        [() => Promise.reject(new TypeError("fetch failed")), Sdk.APIConnectionError],
      ]) {
        const { sent, settings } = scripted([reply], { deadlineMs: 200 });
        await assert.rejects(create(new Sdk({ ...ADDRESS, fetch: settings.fetch })), Failure);
        assert.equal(sent.length, 1);
      }
    });
  }

  test("a silent request times out, and is retried", async () => {
    const { sent, ask } = scripted([hang, ok], { timeoutMs: 50 });
    await ask();
    assert.deepEqual(sent.map((signal) => signal.aborted), [true, false]);
  });

  test("a wait beyond the deadline is not begun", async () => {
    const { ask } = scripted([refusal(429, SLOW_DOWN, 500_000)], { deadlineMs: 400_000 });
    await assert.rejects(ask(), OpenAI.RateLimitError);
  });

  test("calls leave the line unsent when cancelled, or at their deadline", async () => {
    const { sent, ask } = scripted([refusal(429, SLOW_DOWN, 500_000)], { deadlineMs: 500 });
    await assert.rejects(ask(), OpenAI.RateLimitError);
    await assert.rejects(ask({}, { signal: AbortSignal.timeout(20) }), OpenAI.APIUserAbortError);
    await assert.rejects(ask(), OpenAI.APIConnectionTimeoutError);
    assert.equal(sent.length, 1);
  });

  test("a call that a dead quota stops unsent fails as the others did", async () => {
    const { sent, ask } = scripted([deadQuota]);
    for (let i = 0; i < 4; i++) await assert.rejects(ask(), { type: "insufficient_quota" });
    assert.equal(sent.length, 3);
  });

  test("clients share a pool for each key and model", async () => {
    const { sent, settings, ask } = scripted([refusal(429, SLOW_DOWN, 900_000), ok], { pool: undefined });
    await assert.rejects(ask(), OpenAI.RateLimitError);
    await assert.rejects(scripted([ok], { pool: undefined }).ask(), /did not send/);
    await ask({ model: "other" });
    await new OpenAI({ ...settings, apiKey: "other" }).chat.completions.create(CHAT);
    assert.equal(sent.length, 3);
  });

  test("an error under status 200 is one, but a failed object is an answer", async () => {
    await assert.rejects(scripted([refusal(200, { code: 402 })]).ask(), { status: 402 });
    const failed = { id: "batch", error: { code: "server_error" } };
    assert.deepEqual(await scripted([() => Response.json(failed)]).ask(), failed);
  });

  test("a stream is retried unseen before its text", async () => {
    const broken = [events([OPENING, { error: {} }]), events([OPENING])];
    const { ask } = scripted([...broken, events([OPENING, TEXT, CLOSING])]);
    const parts = [];
    await read(ask({ stream: true }), parts);
    assert.deepEqual(parts, ["", "Hi", ""]);
  });

  test("a stream that is cut or stalls after its text gives the text, then an error", async () => {
    for (const [isEndless, words] of [[false, /ended before/], [true, /timed out/]]) {
      const { sent, ask } = scripted([events([TEXT, TEXT], isEndless)], { timeoutMs: 100 });
      const stream = await ask({ stream: true });
      const parts = [];
      await sleep(200);
      await assert.rejects(read(stream, parts), words);
      assert.deepEqual([parts, sent.length], [["Hi", "Hi"], 1]);
    }
  });

  test("leaving a stream closes its request", async () => {
    const { sent, ask } = scripted([events([TEXT], true)]);
    const chunks = (await ask({ stream: true }))[Symbol.asyncIterator]();
    await chunks.next();
    assert(!sent[0].aborted);
    await chunks.return();
    await sleep(10);
    assert(sent[0].aborted);
  });

  test("run retries an SDK's errors, and no others", async () => {
    const pool = new Adaptive();
    const headers = new Headers({ "retry-after-ms": "1" });
    const errors = [new OpenAI.APIConnectionError({}), OpenAI.APIError.generate(503, {}, "", headers)];
    const send = async () => (errors.length ? Promise.reject(errors.pop()) : { answer: 7, headers });
    assert.equal(await pool.run(send, 10), 7);
    errors.push(new SyntaxError());
    await assert.rejects(pool.run(send), SyntaxError);
    await assert.rejects(pool.run(hang, 0, { deadlineMs: 500 }), { name: "TimeoutError" });
    headers.set("retry-after-ms", "900000");
    errors.push(OpenAI.APIError.generate(429, { error: SLOW_DOWN }, "", headers));
    await assert.rejects(pool.run(send), OpenAI.RateLimitError);
    await assert.rejects(pool.run(send), NotSentError);
  });

  test("bad options are named", async () => {
    assert.throws(() => adaptive({ timeoutMs: "5" }), /timeoutMs must be/);
    assert.throws(() => adaptive({ apiKey: "dummy" }), /no option apiKey/);
    await assert.rejects(new Adaptive().run(ok, NaN), /tokens must be/);
  });
});

test("hints in each form", () => {
  for (const [headers, message, hintUs] of [
    [{ "retry-after-ms": "1.5", "retry-after": "9" }, "", 1500],
    [{ "retry-after-ms": "soon", "retry-after": "9" }, "", 9e6],
    [{ "retry-after": "-1" }, "", null],
    [{ "retry-after": "Sun Nov  6 08:49:37 1994" }, "", null],
    [{}, "Please try again in 7m12.5s. Visit us.", 432.5e6],
    [{}, "Please try again in 120ms.", 120e3],
    [{}, "Please retry after 7 seconds.", 7e6],
  ]) {
    assert.equal(readReply(429, new Headers(headers), { message }).hintUs, hintUs);
  }
});

test("the tightest of Anthropic's token limits counts", () => {
  const headers = new Headers({
    "anthropic-ratelimit-input-tokens-limit": "40000",
    "anthropic-ratelimit-input-tokens-remaining": "9000",
    "anthropic-ratelimit-output-tokens-limit": "8000",
    "anthropic-ratelimit-output-tokens-remaining": "2000",
    "anthropic-ratelimit-output-tokens-reset": new Date(Date.now() + 45_000).toISOString(),
  });
  const { limit, remaining, resetUs } = readReply(200, headers).tokens;
  assert.deepEqual([limit, remaining, Math.ceil(resetUs / 15e6)], [8000, 2000, 3]);
});

test("tokens follow each provider's rule", () => {
  const image = { type: "image_url", image_url: { url: "x".repeat(9999) } };
  const content = [{ type: "text", text: "x".repeat(400) }, image];
  const body = { max_tokens: 500, messages: [{ role: "user", content }] };
  assert.equal(estimateTokens(body, new Headers()), 500);
  assert.equal(estimateTokens(body, new Headers({ "anthropic-version": "1" })), 100 + 256 + 500);
  assert.equal(estimateTokens({ input: [[1, 2, 3]] }, new Headers()), 3);
});
