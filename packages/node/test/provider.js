// A provider behind a `fetch`, on a clock that jumps from timer to timer. So a test can take
// minutes of the package's time in a moment of ours, and no load on the machine can change it.
import { setImmediate as settle } from "node:timers/promises";
import Anthropic from "@anthropic-ai/sdk";
import FakeTimers from "@sinonjs/fake-timers";
import OpenAI from "openai";
import { adaptive } from "retrylab";

const realSettle = settle;
const toFake = [
  "setTimeout",
  "clearTimeout",
  "setInterval",
  "clearInterval",
  "Date",
  "performance",
];
const clock = FakeTimers.install({ toFake, now: Date.now(), shouldClearNativeTimers: true });

export const sleep = (ms, signal) =>
  new Promise((resolve, reject) => {
    setTimeout(resolve, ms);
    signal?.addEventListener("abort", () => reject(signal.reason));
  });

/** A test's body, run on that clock. */
export const timed = (body) => async (t) => {
  let isDone = false;
  const done = body(t).finally(() => (isDone = true));
  done.catch(() => {});
  for (const endMs = clock.now + 6 * 3600e3; await realSettle(true); clock.next()) {
    if (isDone) return done;
    if (clock.now > endMs || !clock.countTimers()) throw new Error("It hangs");
  }
};

export const answer = (headers, usage) =>
  Response.json(
    { id: "answer", choices: [{ index: 0, message: { content: "Hi" } }], usage },
    { headers },
  );
export const failure = (status, headers) =>
  Response.json({ error: { message: "No" } }, { status, headers });

let hosts = 0;

/** `reply(text, request)` makes each response. `seen` has every request's `text` and `atMs`. */
export function provider(reply) {
  const server = { baseURL: `http://provider-${hosts++}.invalid`, seen: [], inFlight: 0, peak: 0 };
  server.fetch = async (url, { body, headers, signal }) => {
    const text = /"content":"([^"]*)/.exec(body)?.[1];
    server.seen.push({ text, atMs: Date.now() });
    server.peak = Math.max(server.peak, ++server.inFlight);
    try {
      return await reply(text, { url, headers, signal });
    } finally {
      server.inFlight--;
    }
  };
  server.count = (text) => server.seen.filter((request) => request.text === text).length;
  return server;
}

/** A limit that refills steadily. `take` gives an answer or a 429, with OpenAI's headers. */
export function bucket(unit, perMinute, size = perMinute) {
  let [left, atMs] = [size, Date.now()];
  return (cost) => {
    left = Math.min(size, left + ((Date.now() - atMs) * perMinute) / 60e3);
    atMs = Date.now();
    const fits = cost <= left;
    if (fits) left -= cost;
    const msFor = (amount) => Math.ceil(((amount - left) * 60e3) / perMinute);
    const headers = {
      [`x-ratelimit-limit-${unit}`]: perMinute,
      [`x-ratelimit-remaining-${unit}`]: Math.floor(left),
      [`x-ratelimit-reset-${unit}`]: `${msFor(size)}ms`,
    };
    if (fits) return answer(headers, { prompt_tokens: cost });
    return failure(429, { ...headers, "retry-after-ms": msFor(cost) });
  };
}

/** The options that set the two sides apart. */
export const SIDES = {
  plain: ({ fetch }) => ({ fetch }),
  ours: ({ fetch }, options) => adaptive({ fetch, ...options }),
};

export const SDKS = [OpenAI, Anthropic];

/** Returns `ask(text, more of the body, the call's options)`, which has the `client`. */
export function connect(Sdk, server, settings) {
  const client = new Sdk({ baseURL: server.baseURL, apiKey: "dummy", ...settings });
  const api = client.messages ?? client.chat.completions;
  const ask = (content = "Hi", more, how) =>
    api.create({ model: "m", max_tokens: 9, messages: [{ role: "user", content }], ...more }, how);
  return Object.assign(ask, { client });
}

export const many = (count, make) => Promise.all(Array.from({ length: count }, (_, i) => make(i)));

/** The name of the error's class, or "ok". */
export const ending = (call) =>
  call.then(
    () => "ok",
    (error) => error.constructor.name,
  );
