// The host keeps its contract with the policy, here one that each test scripts.
import assert from "node:assert/strict";
import { test } from "node:test";
import OpenAI from "openai";
import { Adaptive } from "retrylab";
import { Policy } from "../src/policy.js";
import {
  SIDES,
  answer,
  connect,
  ending,
  failure,
  many,
  provider,
  sleep,
  timed,
} from "./provider.js";

const SEND = { action: "send" };

function stage(t, admit, reply = () => answer()) {
  const observed = [];
  t.mock.method(Policy.prototype, "admit", admit);
  t.mock.method(Policy.prototype, "observe", (call, job, reply) => observed.push(reply));
  t.mock.method(Policy.prototype, "retry", ({ nowUs }) => ({
    action: "wait",
    untilUs: nowUs + 1e6,
  }));
  t.mock.method(Policy.prototype, "stats", () => ({ learned: 7 }));
  const server = provider(reply);
  const pool = new Adaptive();
  const client = (options) => connect(OpenAI, server, SIDES.ours(server, { pool, ...options }));
  return { pool, observed, client, order: () => server.seen.map(({ text }) => text[0]).join("") };
}

function oneAtATime({ nowUs }) {
  const { admit, observe } = Policy.prototype;
  const sent = admit.mock.calls.filter(({ result }) => result === SEND).length;
  const isFree = sent === observe.mock.callCount();
  return isFree ? SEND : { action: "wait", untilUs: nowUs + 3600e6, why: "a slot" };
}
const afterASecond = () => sleep(1e3).then(() => answer());

test(
  "a higher priority goes first, then the oldest",
  timed(async (t) => {
    const { pool, client, order } = stage(t, oneAtATime, afterASecond);
    const priorities = { a: 0, b: -1, c: 0, d: 5, e: 0, f: 5 };
    const calls = Object.entries(priorities).map(([text, priority]) => client({ priority })(text));
    await sleep(1);
    const { inFlight, waiting, waitingFor, learned } = pool.stats();
    assert.deepEqual([inFlight, waiting, waitingFor, learned], [1, 5, "a slot", 7]);
    await Promise.all(calls);
    assert.equal(order(), "adfceb");
  }),
);

for (const [gapMs, tokens] of [[0, 2000], [0, 100], [20, 100]]) {
  test(
    `chat of ${tokens} tokens passes a batch whose calls came ${gapMs} ms apart`,
    timed(async (t) => {
      const { client, order } = stage(t, oneAtATime, afterASecond);
      const ask = client();
      const batch = many(200, (i) => sleep(i * gapMs).then(() => ask("b", { max_tokens: 2000 })));
      await sleep(99.5e3);
      await Promise.all([batch, many(3, () => ask("c", { max_tokens: tokens }))]);
      assert.equal(order().slice(0, 110).replaceAll("b", ""), "ccc");
    }),
  );
}

test(
  "a call that steps aside is not in flight, and comes back at its place",
  timed(async (t) => {
    const untilUs = performance.now() * 1e3 + 1.5e6;
    const admit = (call) =>
      call.tokens > 200 && call.nowUs < untilUs
        ? { action: "step aside", untilUs }
        : oneAtATime(call);
    const { client, order } = stage(t, admit, afterASecond);
    await Promise.all([..."Habcd"].map((text) => client()(text.repeat(text === "H" ? 999 : 500))));
    assert.equal(order(), "abHcd");
  }),
);

test(
  "a retry joins the back of the line",
  timed(async (t) => {
    const { client, order } = stage(t, oneAtATime, () =>
      order() === "a" ? failure(503) : sleep(700).then(() => answer()),
    );
    await Promise.all([..."abcd"].map((text) => client()(text)));
    assert.equal(order(), "abcda");
  }),
);

test(
  "an aborted call frees its place, and is observed only if it was sent",
  timed(async (t) => {
    const admit = (call) =>
      call.tokens > 99 ? { action: "step aside", untilUs: call.nowUs + 9e9 } : oneAtATime(call);
    const { pool, client, order, observed } = stage(t, admit, (text, { signal }) =>
      sleep(1e3, signal).then(() => answer()),
    );
    const stop = new AbortController();
    const calls = ["a", "H".repeat(999), "b"].map((text) =>
      ending(client()(text, {}, { signal: stop.signal })),
    );
    const last = client()("c");
    await sleep(10);
    stop.abort();
    assert.deepEqual(await Promise.all(calls), Array(3).fill("APIUserAbortError"));
    await last;
    assert.deepEqual([order(), observed.map(({ status }) => status)], ["ac", [499, 200]]);
    assert.deepEqual([pool.stats().inFlight, pool.stats().waiting], [0, 0]);
  }),
);

test(
  "a stream that nobody reads ends its attempt, with its usage",
  timed(async (t) => {
    const body =
      'data: {"choices":[{"delta":{"content":"Hi"}}]}\n\ndata: {"usage":{"prompt_tokens":40}}\n\ndata: [DONE]\n\n';
    const { client, observed } = stage(
      t,
      oneAtATime,
      () => new Response(body, { headers: { "content-type": "text/event-stream" } }),
    );
    await many(2, () => client()("a", { stream: true }));
    await sleep(1);
    assert.deepEqual(
      observed.map(({ complete, usedTokens }) => [complete, usedTokens]),
      [
        [true, 40],
        [true, 40],
      ],
    );
  }),
);

test(
  "an address that has never answered teaches the policy nothing",
  timed(async (t) => {
    const { client, observed } = stage(t, oneAtATime, () =>
      Promise.reject(new TypeError("fetch failed")),
    );
    await many(5, (i) => ending(client()(`${i}`)));
    assert.deepEqual(
      observed.map(({ status }) => status),
      [499],
    );
  }),
);
