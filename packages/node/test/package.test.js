// The package under the real SDKs, against a `fetch` that answers from a script.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { Adaptive, NotSentError, adaptive } from "retrylab";
import { readReply } from "../src/reply.js";
import { readInference } from "../src/request.js";
import { usageIn, usedTokens } from "../src/tokens.js";
import { Events } from "../src/events.js";

const CHAT = { model: "m", max_tokens: 9, messages: [{ role: "user", content: "Hello" }] };
const SLOW_DOWN = { code: "slow_down" }; // pauses the whole line, as it cannot be a stray
const TEXT = { choices: [{ delta: { content: "Hi" } }] };
const OPENING = { choices: [{ delta: { role: "assistant", content: "" } }] };
const CLOSING = { choices: [{ delta: {}, finish_reason: "stop" }] };

const ok = () => Response.json({ id: "answer" });
const refusal =
  (status, error = {}, hintMs = 1) =>
  () =>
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

let keys = 0;

/** The last reply repeats. `sent` has each request's signal. */
function scripted(replies, options, apiKey = `dummy-${keys++}`) {
  const sent = [];
  const fetch = async (_, { signal }) => (replies[sent.push(signal) - 1] ?? replies.at(-1))(signal);
  const settings = {
    baseURL: "http://127.0.0.1",
    apiKey,
    ...adaptive({ fetch, pool: new Adaptive(), ...options }),
  };
  const { completions } = new OpenAI(settings).chat;
  return { sent, settings, ask: (more, how) => completions.create({ ...CHAT, ...more }, how) };
}

async function read(stream, parts = []) {
  for await (const chunk of await stream) parts.push(chunk.choices[0].delta.content ?? "");
  return parts.join("");
}

await scripted([ok]).ask(); // so that the address has answered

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

    test(`${Sdk.name}: its own retries add no request`, async () => {
      for (const [reply, Failure] of [
        [deadQuota, Sdk.RateLimitError],
        [hang, Sdk.APIConnectionTimeoutError],
        [() => Promise.reject(new TypeError("fetch failed")), Sdk.APIConnectionError],
      ]) {
        const { sent, settings } = scripted([reply], { deadlineMs: 200, maxAttempts: 1 });
        await assert.rejects(create(new Sdk(settings)), Failure);
        assert.equal(sent.length, 1);
      }
    });
  }

  test("a silent request times out, and is retried", async () => {
    const { sent, ask } = scripted([hang, ok], { timeoutMs: 50 });
    await ask();
    assert.deepEqual(
      sent.map((signal) => signal.aborted),
      [true, false],
    );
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
    const { sent, settings, ask } = scripted(
      [...Array(3).fill(refusal(429, SLOW_DOWN, 900_000)), ok],
      { pool: undefined },
      "one",
    );
    for (const stop of "abc") await assert.rejects(ask({ stop }), OpenAI.RateLimitError);
    await assert.rejects(scripted([ok], { pool: undefined }, "one").ask(), /did not send/);
    await ask({ model: "other" });
    await new OpenAI({ ...settings, apiKey: "other" }).chat.completions.create(CHAT);
    assert.equal(sent.length, 5);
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
    for (const [isEndless, words] of [
      [false, /ended before/],
      [true, /timed out/],
    ]) {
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
    const errors = [
      new OpenAI.APIConnectionError({}),
      OpenAI.APIError.generate(503, {}, "", headers),
    ];
    const send = async () =>
      errors.length ? Promise.reject(errors.pop()) : { answer: 7, headers };
    assert.equal(await pool.run(send, 10), 7);
    errors.push(new SyntaxError());
    await assert.rejects(pool.run(send), SyntaxError);
    await assert.rejects(pool.run(hang, 0, { deadlineMs: 500 }), { name: "TimeoutError" });
    headers.set("retry-after-ms", "900000");
    // Three, and one for each of the five requests before them.
    errors.push(...Array(8).fill(OpenAI.APIError.generate(429, { error: SLOW_DOWN }, "", headers)));
    while (errors.length) await assert.rejects(pool.run(send), OpenAI.RateLimitError);
    await assert.rejects(pool.run(send), NotSentError);
  });

  test("run gives what has never answered three attempts, or maxAttempts", async () => {
    for (const [options, wanted] of [
      [{}, 3],
      [{ maxAttempts: 1 }, 1],
    ]) {
      let sent = 0;
      const send = () => Promise.reject(new OpenAI.APIConnectionError({ message: `${++sent}` }));
      await assert.rejects(new Adaptive().run(send, 0, options), OpenAI.APIConnectionError);
      assert.equal(sent, wanted);
    }
  });

  test("bad options are named", async () => {
    assert.throws(() => adaptive({ timeoutMs: "5" }), /timeoutMs must be/);
    assert.throws(() => adaptive({ apiKey: "dummy" }), /no option apiKey/);
    assert.throws(() => adaptive({ max_attempts: 3 }), /Did you mean maxAttempts/);
    assert.throws(() => adaptive({ timeout: 3 }), /Did you mean timeoutMs/);
    assert.throws(() => adaptive({ maxAttempts: 0 }), /maxAttempts must be/);
    assert.throws(() => adaptive({ priority: "high" }), /priority must be/);
    assert.throws(() => adaptive({ pool: Adaptive }), /pool must be/);
    assert.throws(() => adaptive({ pool: new Adaptive(), rpm: 60 }), /belong to the pool/);
    assert.throws(() => new Adaptive({ rpm: -1 }), /rpm must be/);
    assert.throws(() => new Adaptive(60), /object of options/);
    await assert.rejects(new Adaptive().run(ok, 0, { rpm: 1 }), /run has no option rpm/);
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

test("x-should-retry, and every shape of a spend cap", () => {
  const said = (value) => readReply(400, new Headers({ "x-should-retry": value })).shouldRetry;
  assert.deepEqual([said("yes"), said("true"), said("false")], [0, 1, 2]);
  for (const error of [
    ...["organization", "project", "api_key"].map((whose) => ({
      code: `${whose}_spend_limit_exceeded`,
    })),
    { code: "organization_usage_limit_exceeded" },
    { code: "credit_balance_exhausted" },
    { type: "rate_limit_error", details: { error_code: "enforced_spend_limit_reached" } },
    { type: "rate_limit_error", message: "You have reached your API usage limits: ..." },
  ]) {
    assert.equal(readReply(429, new Headers(), error).code, "quota");
  }
});

test("Anthropic's allowance is its input limit, else its total, and never its output limit", () => {
  const headers = new Headers();
  const limits = [
    ["output-tokens", 8000],
    ["tokens", 48_000],
    ["input-tokens", 40_000],
  ].map(([unit, limit]) => {
    headers.set(`anthropic-ratelimit-${unit}-limit`, limit);
    headers.set(`anthropic-ratelimit-${unit}-remaining`, limit / 2);
    headers.set(`anthropic-ratelimit-${unit}-reset`, new Date(Date.now() + 45_000).toISOString());
    return readReply(200, headers).tokens.limit;
  });
  assert.deepEqual(limits, [0, 48_000, 40_000]);
  assert.equal(Math.ceil(readReply(200, headers).tokens.resetUs / 15e6), 3);
});

const ANTHROPIC = { "anthropic-version": "1" };
const post = (path, body, headers) =>
  readInference(`http://127.0.0.1${path}`, { method: "POST", headers, body: JSON.stringify(body) });

test("tokens follow each provider's rule", () => {
  const tokens = (body, headers) => post("/v1/completions", body, headers).charge.tokens;
  const text = { type: "text", text: "x".repeat(400) };
  const image = { type: "image_url", image_url: { url: "x".repeat(9999) } };
  const body = { max_tokens: 500, messages: [{ role: "user", content: [text, image] }] };
  assert.equal(tokens(body), 500);
  assert.equal(tokens(body, { "api-key": "dummy" }), 356 + 500);
  assert.equal(tokens(body, ANTHROPIC), 356);
  assert.equal(tokens({ input: [[1, 2, 3]] }), 3);
  const mark = { cache_control: { type: "ephemeral" } };
  assert.equal(tokens({ ...body, system: [text, { ...text, ...mark }, text] }, ANTHROPIC), 456);
  assert.equal(tokens({ ...body, ...mark }, ANTHROPIC), 0);
});

test("usage gives what a call cost", () => {
  const inputLimit = { "anthropic-ratelimit-input-tokens-limit": "9" };
  const claude = {
    cache_creation_input_tokens: 20,
    cache_read_input_tokens: 900,
    input_tokens: 10,
    output_tokens: 3,
  };
  for (const [headers, usage, replyHeaders, wanted] of [
    [{}, { prompt_tokens: 70, completion_tokens: 3 }, {}, 70],
    [{}, { input_tokens: 7, output_tokens: 3 }, {}, 50],
    [{ "api-key": "dummy" }, { prompt_tokens: 70 }, {}, 120],
    [ANTHROPIC, claude, inputLimit, 30],
    [ANTHROPIC, claude, {}, 33],
    [ANTHROPIC, { input_tokens: 0 }, inputLimit, 1],
    [{}, undefined, {}, 0],
  ]) {
    const { charge } = post("/v1/completions", { max_tokens: 50 }, headers);
    const bytes = Buffer.from(JSON.stringify({ usage, text: '"usage": {"prompt_tokens": 9999}' }));
    assert.equal(usedTokens(charge, usageIn(bytes), new Headers(replyHeaders)), wanted);
  }
  const stream = new Events();
  for (const event of [
    { type: "message_start", message: { usage: { input_tokens: 10, output_tokens: 1 } } },
    { type: "content_block_delta" },
    { type: "message_delta", usage: { output_tokens: 5 } },
    { type: "message_stop" },
  ]) {
    stream.feed(Buffer.from(`data: ${JSON.stringify(event)}\n\n`));
  }
  assert.deepEqual([stream.usage, stream.complete], [{ input: 10, output: 5 }, true]);
});

test("only inference goes through a pool", () => {
  for (const [path, model] of [
    ["/v1/chat/completions", "m"],
    ["/gateway/anthropic/v1/messages?beta=true", "m"],
    ["/v1/messages/count_tokens", "m"],
    ["/v1/responses", "m"],
    ["/openai/deployments/east/embeddings?api-version=1", "east"],
    ["/model/anthropic.claude-v1:0/invoke", "anthropic.claude-v1:0"],
    ["/v1/publishers/anthropic/models/claude@1:streamRawPredict", "claude@1"],
  ]) {
    assert.equal(post(path, CHAT)?.model, model, path);
  }
  for (const [path, body] of [
    ["/v1/messages/batches", CHAT],
    ["/v1/threads/t/messages", { role: "user", content: "Hi" }],
    ["/v1/uploads/u/complete", {}],
    ["/v1/videos/edits", CHAT],
    ["/v1/something/new", CHAT],
    ["/v1/responses", { ...CHAT, background: true }],
    ["/v1/responses", { ...CHAT, conversation: "c" }],
    ["/v1/responses", { ...CHAT, tools: [{ type: "mcp" }] }],
    ["/v1/responses", { ...CHAT, tools: [{ type: "shell" }] }],
    ["/v1/messages", { ...CHAT, tools: [{ type: "code_execution_20250825" }] }],
    ["/v1/messages", { ...CHAT, mcp_servers: [{}] }],
  ]) {
    assert.equal(post(path, body), undefined, path);
  }
  assert.equal(readInference("http://127.0.0.1/v1/chat/completions", { method: "GET" }), undefined);
});
