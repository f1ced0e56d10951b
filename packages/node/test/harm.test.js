// With our line, a program is never worse off. Each case runs on the plain SDK and then on ours.
import assert from "node:assert/strict";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { test } from "node:test";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI, { toFile } from "openai";
import { Adaptive, adaptive, stats } from "retrylab";
import {
  SDKS,
  SIDES,
  answer,
  bucket,
  connect,
  ending,
  failure,
  many,
  provider,
  sleep,
  timed,
} from "./provider.js";


/** `play(side)` must give `wanted` on both sides. */
function alike(name, wanted, play, options = {}) {
  test(
    name,
    options,
    timed(async () => {
      assert.deepEqual(
        { plain: await play(SIDES.plain), ours: await play(SIDES.ours) },
        { plain: wanted, ours: wanted },
      );
    }),
  );
}

const after = (ms, response) => sleep(ms).then(() => response);
const slow =
  (ms, headers) =>
  async (_, { signal }) => (await sleep(ms, signal), answer(headers));

/** How many of the requests that `calls` makes reach the server at once. */
async function sentAtOnce(server, calls) {
  const [before, startMs] = [server.seen.length, Date.now()];
  await calls();
  return server.seen.slice(before).filter(({ atMs }) => atMs === startMs).length;
}

// Calls are not held without cause.

for (const idleMs of [0, 180e3]) {
  alike(
    `one timeout holds back no later call, after ${idleMs} ms`,
    30,
    async (side) => {
      const server = provider((text, request) => {
        const ms = text === "work" ? 5e3 : text === "hang" && server.count(text) === 1 ? 11e3 : 300;
        return slow(ms)(text, request);
      });
      const ask = connect(OpenAI, server, { ...side(server), timeout: 10e3 });
      await ask();
      await ask("hang");
      await sleep(idleMs);
      await many(30, () => ask("work"));
      return server.peak;
    },
  );
}

function claude(usage) {
  const limits = { requests: 1000, "input-tokens": 450_000, "output-tokens": 90_000 };
  return provider(async () => {
    await sleep(5e3);
    const headers = Object.entries(limits).flatMap(([unit, limit]) => [
      [`anthropic-ratelimit-${unit}-limit`, limit],
      [`anthropic-ratelimit-${unit}-remaining`, limit - 1],
      [`anthropic-ratelimit-${unit}-reset`, new Date().toISOString()],
    ]);
    return answer(headers, { output_tokens: 100, ...usage });
  });
}

const CACHED = [
  { type: "text", text: "abc ".repeat(100_000), cache_control: { type: "ephemeral" } },
];
for (const [name, more, usage] of [
  ["a large max_tokens", { max_tokens: 64_000 }, { input_tokens: 100 }],
  ["a cached prompt", { system: CACHED }, { input_tokens: 10, cache_read_input_tokens: 100_000 }],
]) {
  alike(`Anthropic: ${name} holds back no call`, 20, async (side) => {
    const server = claude(usage);
    const ask = connect(Anthropic, server, { ...side(server), timeout: 600e3 });
    await ask("first", more);
    await many(20, (i) => ask(`${i}`, more));
    return server.peak;
  });
}

alike(
  "a burst after an idle minute goes at once",
  50,
  async (side) => {
    const take = bucket("requests", 30_000);
    const server = provider(() => after(500, take(1)));
    const ask = connect(OpenAI, server, side(server));
    await many(20, () => ask());
    await sleep(62e3);
    return sentAtOnce(server, () => many(50, () => ask()));
  },
);

const ROOMY = { "x-ratelimit-limit-requests": 10_000, "x-ratelimit-remaining-requests": 9999 };
for (const [name, headers] of [
  ["no headers", {}],
  ["headers", ROOMY],
]) {
  alike(
    `3 s of 429s do not slow a service later, with ${name}`,
    "none held",
    async (side) => {
      let busyUntilMs = 0;
      const server = provider((...given) =>
        Date.now() < busyUntilMs
          ? failure(429, { "retry-after": 2 })
          : slow(300, headers)(...given),
      );
      const ask = connect(OpenAI, server, side(server));
      async function flow(count, gapMs) {
        const calls = [];
        for (let i = 0; i < count; i++, await sleep(gapMs)) {
          const startMs = Date.now();
          calls.push(
            ask(`${startMs}`).then(
              () => Date.now() - startMs,
              () => Infinity,
            ),
          );
        }
        return calls;
      }
      await flow(70, 1e3);
      busyUntilMs = Date.now() + 3e3;
      await flow(10, 1e3);
      const latencies = (await Promise.all(await flow(200, 100))).sort((a, b) => a - b);
      return latencies[189] <= 1.25 * 300 + 1e3 ? "none held" : `p95 of ${latencies[189]} ms`;
    },
  );
}

alike(
  "a prompt that always fails holds back no other",
  20,
  async (side) => {
    const server = provider((text, request) =>
      text === "bad" ? failure(500) : slow(3e3)(text, request),
    );
    const ask = connect(OpenAI, server, side(server));
    await ask();
    await assert.rejects(ask("bad"), OpenAI.InternalServerError);
    await sleep(2e3);
    return sentAtOnce(server, () => many(20, () => ask()));
  },
);

const tokenLimited = (take) =>
  provider((text) => after(200, take(Math.max(9, Math.ceil(text.length / 4)))));

alike(
  "a small call passes a huge prompt that does not fit yet",
  1,
  async (side) => {
    const server = tokenLimited(bucket("tokens", 200_000));
    const ask = connect(OpenAI, server, side(server));
    await ask("abc ".repeat(120_000));
    const huge = ask("abd ".repeat(190_000));
    await sleep(1e3);
    const sent = await sentAtOnce(server, () => ask());
    await huge;
    return sent;
  },
);

alike(
  "the headers of one full backend do not stop calls to the others",
  true,
  async (side) => {
    const full = {
      "x-ratelimit-limit-requests": 1,
      "x-ratelimit-remaining-requests": 0,
      "x-ratelimit-reset-requests": "60s",
    };
    const server = provider(() => after(200, answer(full)));
    const ask = connect(OpenAI, server, side(server));
    const startMs = Date.now();
    for (let i = 0; i < 20; i++) await ask();
    return Date.now() - startMs <= 1.25 * 20 * 200 + 1e3;
  },
);

alike(
  "a fresh process may use what others have left of a key",
  1,
  async (side) => {
    const take = bucket("tokens", 2e6);
    take(500_000);
    const server = tokenLimited(take);
    const ask = connect(OpenAI, server, side(server));
    await ask();
    return sentAtOnce(server, () => ask("abc ".repeat(40_000)));
  },
);

for (const [status, headers, count] of [
  [409, {}, 2],
  [520, {}, 2],
  [400, { "x-should-retry": true }, 2],
  [503, { "x-should-retry": false }, 1],
]) {
  alike(
    `status ${status} with ${JSON.stringify(headers)} takes ${count} requests`,
    count,
    async (side) => {
      const server = provider(() => (server.seen.length > 1 ? answer() : failure(status, headers)));
      await ending(connect(OpenAI, server, side(server))());
      return server.seen.length;
    },
  );
}

// What creates something is the SDK's business.

const upload = await toFile(Buffer.from("{}"), "a.jsonl");
for (const [name, create] of Object.entries({
  "a fine-tuning job": (client) =>
    client.fineTuning.jobs.create({ model: "m", training_file: "f" }),
  "a batch": (client) => client.batches.create({ input_file_id: "f" }),
  "a file": (client) => client.files.create({ file: upload, purpose: "batch" }),
  "a thread's message": (client) => client.beta.threads.messages.create("t", { content: "Hi" }),
  "a background response": (client) => client.responses.create({ model: "m", background: true }),
})) {
  const wanted = [1, 3].flatMap((count) => [
    [count, "APIConnectionTimeoutError"],
    [count, "InternalServerError"],
  ]);
  alike(`${name} is sent as often as the SDK says`, wanted, async (side) => {
    const results = [];
    for (const retries of [{ maxRetries: 0 }, {}]) {
      for (const reply of [slow(2e3), () => failure(504)]) {
        const server = provider((...given) =>
          server.seen.length > 1 ? reply(...given) : answer(),
        );
        const fetch = (url, init) =>
          url.startsWith("data:") ? globalThis.fetch(url) : server.fetch(url, init);
        const ask = connect(OpenAI, server, { ...side({ fetch }), timeout: 1e3, ...retries });
        await ask(); // so that the address has answered
        const end = await ending(create(ask.client));
        results.push([server.seen.length - 1, end]);
      }
    }
    return results;
  });
}

test(
  "maxAttempts alone limits inference, stored or not",
  timed(async () => {
    for (const store of [false, true]) {
      for (const [maxRetries, maxAttempts, count] of [
        [0, undefined, 11],
        [2, 1, 1],
        [0, 3, 3],
      ]) {
        const server = provider(() => failure(504));
        const ours = adaptive({ fetch: server.fetch, maxAttempts });
        const ask = connect(OpenAI, server, { ...ours, maxRetries });
        assert.equal(await ending(ask("hi", { store })), "InternalServerError");
        assert.equal(server.seen.length, count);
      }
    }
  }),
);

// The SDK's timeout, its token and its errors.

for (const Sdk of SDKS) {
  for (const [name, settings, how, timeoutMs] of [
    ["its default timeout", {}, {}, 600e3],
    ["a client's timeout", { timeout: 2500 }, {}, 2500],
    ["a long timeout", { timeout: 1800e3 }, {}, 1800e3],
    ["a call's timeout", { timeout: 9e3 }, { timeout: 700 }, 700],
  ]) {
    alike(`${Sdk.name}: ${name} limits each attempt`, [timeoutMs, timeoutMs], async (side) => {
      const lasted = [];
      const server = provider((text, { signal }) => {
        if (text !== "hang" || lasted.length === 2) return answer();
        const startMs = Date.now();
        return sleep(3600e3, signal).finally(() => lasted.push(Date.now() - startMs));
      });
      const ask = connect(Sdk, server, { ...settings, ...side(server) });
      await ask();
      await ask("hang", {}, how);
      return lasted;
    });
  }

  alike(`${Sdk.name}: a hint may be longer than the timeout`, ["ok", 2], async (side) => {
    const server = provider(() =>
      server.seen.length > 1 ? answer() : failure(429, { "retry-after": 50 }),
    );
    return [
      await ending(connect(Sdk, server, { ...side(server), timeout: 5e3 })()),
      server.seen.length,
    ];
  });

  alike(`${Sdk.name}: a stream may be silent for longer than the timeout`, 1, async (side) => {
    async function* slowly() {
      for (const type of ["content_block_delta", "message_stop"]) {
        await sleep(20e3);
        yield Buffer.from(`event: ${type}\ndata: {"type":"${type}"}\n\n`);
      }
    }
    const server = provider(
      () => new Response(slowly(), { headers: { "content-type": "text/event-stream" } }),
    );
    const stream = await connect(Sdk, server, { ...side(server), timeout: 5e3 })("Hi", {
      stream: true,
    });
    for await (const event of stream) assert(event.type);
    return server.seen.length;
  });

  for (const settings of [{}, { timeout: 5e3, maxRetries: 0 }]) {
    test(
      `${Sdk.name}: time in line drops no call, with ${JSON.stringify(settings)}`,
      timed(async () => {
        const take = bucket("requests", 2);
        const server = provider(() => take(1));
        const ask = connect(Sdk, server, { ...SIDES.ours(server), ...settings });
        const startMs = Date.now();
        await many(70, (i) => ask(`${i}`));
        assert(Date.now() - startMs > 3 * 600e3);
      }),
    );
  }

  for (const [name, reply, error, withinMs] of [
    ["refuses", () => Promise.reject(new TypeError("fetch failed")), "APIConnectionError", 1500],
    ["is silent", slow(3600e3), "APIConnectionTimeoutError", 4 * 5e3 + 1500],
  ]) {
    for (const [maxRetries, count] of [
      [0, 1],
      [undefined, 3],
    ]) {
      alike(
        `${Sdk.name}: an address that only ever ${name} gets ${count}`,
        [[error], 200 * count, true],
        async (side) => {
          const server = provider(reply);
          const ask = connect(Sdk, server, { ...side(server), timeout: 5e3, maxRetries });
          const startMs = Date.now();
          const ends = await many(200, (i) => ending(ask(`${i}`)));
          return [[...new Set(ends)], server.seen.length, Date.now() - startMs <= withinMs];
        },
      );
    }
  }

  test(
    `${Sdk.name}: a deadline is kept, though the SDK's retries are on`,
    timed(async () => {
      const server = provider(slow(3600e3));
      const startMs = Date.now();
      const ask = connect(Sdk, server, SIDES.ours(server, { deadlineMs: 3e3 }));
      await assert.rejects(ask(), Sdk.APIConnectionTimeoutError);
      assert.deepEqual([server.seen.length, Date.now() - startMs < 3010], [1, true]);
    }),
  );
}

alike(
  "Anthropic: a 401 renews the token, once",
  [
    ["ok", 2],
    ["AuthenticationError", 2],
  ],
  async (side) => {
    const results = [];
    for (const good of ["Bearer 2", "none"]) {
      let tokens = 0;
      const credentials = async () => ({
        token: `${++tokens}`,
        expiresAt: Date.now() / 1e3 + 3600,
      });
      const server = provider((_, { headers }) =>
        headers.get("authorization") === good ? answer() : failure(401),
      );
      const ask = connect(Anthropic, server, { ...side(server), apiKey: undefined, credentials });
      results.push([await ending(ask()), server.seen.length]);
    }
    return results;
  },
);

alike("a token that expires during a wait is renewed", "ok", async (side) => {
  const server = provider((_, { headers }) => {
    if (server.seen.length === 1) return failure(429, { "retry-after": 100 });
    return Date.now() - headers.get("authorization").slice(7) < 60e3 ? answer() : failure(401);
  });
  return ending(
    connect(OpenAI, server, { ...side(server), apiKey: async () => `${Date.now()}` })(),
  );
});

alike("behind a wrapper that awaits, each call keeps its own timeout", [1e3, 9e3], async (side) => {
  const server = provider(slow(3600e3));
  const { fetch } = side(server);
  const wrapper = async (...given) => (await null, fetch(...given));
  const ask = connect(OpenAI, server, { fetch: wrapper, maxRetries: 0 });
  const startMs = Date.now();
  const lasted = (timeout) => ask(`${timeout}`, {}, { timeout }).catch(() => Date.now() - startMs);
  return Promise.all([lasted(1e3), lasted(9e3)]);
});

// Retries around ours.

test(
  "a request that was given up on gets the SDK's attempts, and later ours again",
  timed(async () => {
    const server = provider(() => failure(503));
    const ask = connect(OpenAI, server, SIDES.ours(server));
    const counts = [];
    for (const [pauseMs, how] of [[0], [1e3, { maxRetries: 0 }], [1e3], [71e3]]) {
      await sleep(pauseMs);
      await assert.rejects(ask("Hi", {}, how), OpenAI.InternalServerError);
      counts.push(server.seen.splice(0).length);
    }
    assert.deepEqual(counts, [11, 1, 3, 11]);
  }),
);

test(
  "maxAttempts caps a call's requests, whatever the SDK's retries",
  timed(async () => {
    for (const reply of [() => failure(503), () => Promise.reject(new TypeError("fetch failed"))]) {
      const server = provider((text) => (text === "Hi" ? answer() : reply()));
      const ask = connect(OpenAI, server, {
        ...SIDES.ours(server, { maxAttempts: 2 }),
        maxRetries: 9,
      });
      await ask();
      await assert.rejects(ask("bad"));
      assert.equal(server.count("bad"), 2);
    }
  }),
);

// What an operator sees.

test(
  "stats and diagnostics say why a call waits, and an idle pool is freed",
  timed(async () => {
    const messages = [];
    const listen = (message) => messages.push(message);
    subscribe("retrylab", listen);
    const server = provider(() =>
      server.seen.length > 1 ? answer() : failure(429, { "retry-after": 30 }),
    );
    const { host } = new URL(server.baseURL);
    const ours = () => stats().find((pool) => pool.host === host);
    const call = connect(OpenAI, server, SIDES.ours(server))("secret");
    await sleep(1e3);
    assert.deepEqual([ours().model, ours().inFlight, ours().waiting], ["m", 0, 1]);
    assert.match(ours().waitingFor, /429/);
    await call;
    unsubscribe("retrylab", listen);
    const { sent, refused, retried, waitedMs, waitingFor } = ours();
    assert.deepEqual([sent, refused, retried, waitedMs >= 30e3, waitingFor], [2, 1, 1, true, null]);
    const own = messages.filter((message) => message.host === host);
    assert.deepEqual(
      own.map(({ event, status }) => [event, status]),
      [
        ["retry", 429],
        ["send", undefined],
      ],
    );
    assert.doesNotMatch(JSON.stringify([messages, stats()]), /secret|dummy/);
    await sleep(590e3);
    assert(ours());
    await sleep(20e3);
    assert(!ours());
  }),
);

test(
  "a known rpm paces calls that get no headers",
  timed(async () => {
    const server = provider(() => answer());
    const ask = connect(OpenAI, server, SIDES.ours(server, { pool: new Adaptive({ rpm: 30 }) }));
    const startMs = Date.now();
    await many(90, () => ask());
    assert(Date.now() - startMs >= 115e3);
  }),
);

// Trouble for one kind of call is its own.

for (const [more, how] of [[{ user: "greedy" }], [{ service_tier: "flex" }], [{}, { timeout: 300 }]]) {
  alike(`trouble for ${JSON.stringify(how ?? more)} holds no other call`, 1e3, async (side) => {
    const server = provider((text, request) =>
      text === "troubled" && !how ? failure(429, { "retry-after": "30" }) : slow(1e3)(text, request),
    );
    const ask = connect(OpenAI, server, { ...side(server), maxRetries: 10 });
    const troubled = many(20, () => ending(ask("troubled", more, how)));
    await sleep(2e3);
    const startMs = Date.now();
    await many(40, (i) => ask("Hi", { user: `u${i}` }));
    const tookMs = Date.now() - startMs;
    await troubled;
    return tookMs;
  });
}

// A whole program, beside the SDK with ten retries.

/** Runs 300 jobs on ten workers, and gives how many succeeded and how long it took. */
async function batch(side, reply) {
  const startMs = Date.now();
  let requests = 0;
  const backends = [bucket("requests", 30), bucket("requests", 6000)];
  const server = provider((text, request) => {
    const atS = (Date.now() - startMs) / 1e3;
    return reply({ job: Number(text), number: ++requests, atS, backends })(text, request);
  });
  const maxRetries = side === SIDES.plain ? 10 : undefined;
  const ask = connect(OpenAI, server, { maxRetries, ...side(server), timeout: 2e3 });
  let [next, succeeded] = [0, 0];
  await many(10, async () => {
    while (next < 300) if ((await ending(ask(String(next++)))) === "ok") succeeded++;
  });
  return { succeeded, tookS: (Date.now() - startMs) / 1e3 };
}

const fails = (status, headers) => () => after(20, failure(status, headers));
const noQuota = () =>
  after(20, Response.json({ error: { code: "insufficient_quota" } }, { status: 429 }));
const stuck = {
  "x-ratelimit-limit-requests": 60,
  "x-ratelimit-remaining-requests": 0,
  "x-ratelimit-reset-requests": "60s",
};

for (const [name, reply] of Object.entries({
  "prompts that always time out": ({ job }) => slow(job % 20 === 3 ? 20e3 : 300),
  "prompts that always get a 429": ({ job }) => (job % 20 === 3 ? fails(429) : slow(300)),
  "prompts that always get a 503": ({ job }) => (job % 20 === 3 ? fails(503) : slow(300)),
  "a quota that is back in 4 s": ({ atS }) => (atS > 2 && atS < 6 ? noQuota : slow(1e3)),
  "a small backend beside a large one": ({ number, backends }) => {
    const response = backends[Math.min(1, number % 4)](1);
    return () => after(response.ok ? 300 : 20, response);
  },
  "stuck headers and one 429": ({ number }) =>
    number === 40 ? fails(429, { ...stuck, "retry-after": 1 }) : slow(1e3, stuck),
})) {
  test(
    `a batch with ${name} loses no more jobs, and ends about as soon`,
    timed(async () => {
      const [plain, ours] = [await batch(SIDES.plain, reply), await batch(SIDES.ours, reply)];
      assert.equal(ours.succeeded, plain.succeeded);
      assert.ok(ours.tookS <= 1.25 * plain.tookS + 1, `${ours.tookS} s against ${plain.tookS} s`);
    }),
  );
}

// Refusals come back before the answers to earlier requests, whose headers do not count them.
for (const count of [5, 10, 20, 30]) {
  test(
    `${count} calls that are just over a limit on tokens end soon after it allows`,
    timed(async () => {
      const tokens = Math.round(110_000 / count);
      const take = bucket("tokens", 80_000);
      const server = provider(() => {
        const response = take(tokens);
        return after(response.ok ? 2e3 : 20, response);
      });
      const ask = connect(OpenAI, server, SIDES.ours(server));
      const startMs = Date.now();
      await many(count, (i) => ask(String(i), { max_tokens: tokens }));
      const tookS = (Date.now() - startMs) / 1e3;
      // The bucket needs 22.5 s for the 30,000 tokens that are over.
      assert.ok(tookS <= 1.25 * (22.5 + 2), `${tookS} s`);
    }),
  );
}

test(
  "a service at twice its limit, whose callers give up after 20 s, still uses the limit",
  timed(async () => {
    const take = bucket("requests", 60);
    const server = provider((text, { signal }) => {
      const response = take(1);
      return sleep(response.ok ? 5e3 : 20, signal).then(() => response);
    });
    const ask = connect(OpenAI, server, SIDES.ours(server, { deadlineMs: 20e3 }));
    const endings = await many(1200, (i) => sleep(i * 500).then(() => ending(ask(String(i)))));
    // The limit allows 60 at once, and 600 in the ten minutes.
    assert.ok(endings.filter((name) => name === "ok").length >= 0.95 * 660);
  }),
);

test(
  "calls with no deadline get through an overload of callers who give up after 20 s",
  timed(async () => {
    const take = bucket("requests", 60);
    const server = provider(() => take(1));
    const hasty = connect(OpenAI, server, SIDES.ours(server, { deadlineMs: 20e3 }));
    const patient = connect(OpenAI, server, SIDES.ours(server));
    const tookMs = await many(1200, async (i) => {
      await sleep(i * 500);
      const startMs = Date.now();
      await (i % 20 ? ending(hasty(String(i))) : patient(String(i)));
      return Date.now() - startMs;
    });
    assert.ok(Math.max(...tookMs) <= 2 * 20e3, `${Math.max(...tookMs)} ms`);
  }),
);

// No call is lost for the faults of others, however many those are and wherever they stand.
const LONG_HINT = { "retry-after": "900" };
for (const [status, headers, isBad] of [
  [503, {}, (i) => i < 150],
  [502, {}, (i) => i >= 100 && i < 280],
  [429, {}, (i) => i < 150],
  [429, LONG_HINT, (i) => i % 7 === 0],
  [429, LONG_HINT, (i) => i % 2 === 0],
  [429, LONG_HINT, (i) => i >= 50 && i < 250],
]) {
  for (const workers of [8, 600]) {
    test(
      `${workers} workers finish every sound job beside ${status}s for ${isBad}`,
      timed(async () => {
        const server = provider((text) =>
          text.startsWith("bad") ? after(30, failure(status, headers)) : after(1e3, answer()),
        );
        const ask = connect(OpenAI, server, SIDES.ours(server));
        let next = 0;
        await many(workers, async () => {
          for (let i; (i = next++) < 600;) {
            if (!isBad(i)) await ask(`job ${i}`);
            else await assert.rejects(ask(`bad ${i}`.padEnd(4000)), { status });
          }
        });
      }),
    );
  }
}

test(
  "large calls that a daily limit sends away for minutes hold up no small one",
  timed(async () => {
    const server = provider((text) =>
      text.length > 100 ? after(30, failure(429, { "retry-after": "400" })) : after(1e3, answer()),
    );
    const ask = connect(OpenAI, server, SIDES.ours(server));
    const large = sleep(5e3).then(() => many(5, (i) => ending(ask(String(i).padEnd(32e3)))));
    await many(200, async (i) => {
      await sleep(i * 20e3);
      const startMs = Date.now();
      await ask(String(i));
      assert.equal(Date.now() - startMs, 1e3);
    });
    await large;
  }),
);

for (const [downMs, headers] of [
  [180e3, {}],
  [30e3, { "retry-after": "300" }],
]) {
  test(
    `a service is served again within the longest pause, after an outage of ${downMs} ms`,
    timed(async () => {
      const upMs = Date.now() + 240e3;
      const isDown = () => Date.now() > upMs - downMs && Date.now() < upMs;
      const server = provider(() =>
        isDown() ? after(30, failure(503, headers)) : after(1e3, answer()),
      );
      const ask = connect(OpenAI, server, SIDES.ours(server, { deadlineMs: 15e3 }));
      const endings = await many(700, (i) => sleep(i * 500).then(() => ending(ask(String(i)))));
      assert.deepEqual(new Set(endings.slice(480)), new Set(["ok"]));
    }),
  );
}

test(
  "bare 429s of an outage do not use up the room that a window's headers showed",
  timed(async () => {
    const startMs = Date.now();
    const isDown = () => Date.now() > startMs + 10e3 && Date.now() < startMs + 25e3;
    let served = 0;
    const room = () => ({
      "x-ratelimit-limit-requests": "120",
      "x-ratelimit-remaining-requests": String(120 - ++served),
      "x-ratelimit-reset-requests": "60s",
    });
    const server = provider(() =>
      isDown() ? after(100, failure(429)) : after(300, answer(room())),
    );
    const ask = connect(OpenAI, server, SIDES.ours(server));
    await many(70, (i) => sleep(i * 500).then(() => ask(String(i))));
    assert.ok(Date.now() - startMs < 50e3);
  }),
);

for (const headers of [{}, { "retry-after": "30" }]) {
  test(
    `prompts that always get a 429 with ${JSON.stringify(headers)} do not slow a service`,
    timed(async () => {
      const server = provider((text) =>
        text.startsWith("bad") ? after(30, failure(429, headers)) : after(1e3, answer()),
      );
      const ask = connect(OpenAI, server, SIDES.ours(server));
      const tookMs = await many(400, async (i) => {
        await sleep(i * 2e3);
        const startMs = Date.now();
        if (i % 30 >= 27) return ending(ask(`bad ${i}`)).then(() => 0);
        await ask(String(i));
        return Date.now() - startMs;
      });
      assert.ok(tookMs.filter((ms) => ms > 1.25 * 1e3 + 1e3).length <= 0.05 * 400);
    }),
  );
}

alike("a quota that is still serving the first calls is not spent", 60, async (side) => {
  const upMs = Date.now() + 20e3;
  const spent = () => Response.json({ error: { code: "insufficient_quota" } }, { status: 429 });
  const server = provider(() =>
    server.seen.length > 30 && Date.now() < upMs ? after(30, spent()) : after(5e3, answer()),
  );
  const ask = connect(OpenAI, server, { maxRetries: 10, ...side(server) });
  const endings = await many(60, (i) => ending(ask(String(i))));
  return endings.filter((name) => name === "ok").length;
});

test(
  "a few calls that a gateway ends after a minute hold up no others",
  timed(async () => {
    const server = provider((text) =>
      text.startsWith("long") ? after(60e3, failure(504)) : after(2e3, answer()),
    );
    const ask = connect(OpenAI, server, SIDES.ours(server));
    const long = sleep(20e3).then(() => many(10, (i) => ending(ask(`long ${i}`))));
    const tookMs = await many(200, async (i) => {
      await sleep(i * 3e3);
      const startMs = Date.now();
      await ask(String(i));
      return Date.now() - startMs;
    });
    await long;
    assert.ok(Math.max(...tookMs) <= 2.1e3);
  }),
);

test(
  "many retries of the SDK's do not carry a call far past its deadline",
  timed(async () => {
    const server = provider(slow(100e3));
    const settings = { ...SIDES.ours(server, { deadlineMs: 20e3 }), maxRetries: 10 };
    const startMs = Date.now();
    await assert.rejects(connect(OpenAI, server, settings)());
    assert.ok(Date.now() - startMs <= 22.5e3);
  }),
);
