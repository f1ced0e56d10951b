// What needs real connections, the real clock or a process of its own.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { describe, test } from "node:test";
import { promisify } from "node:util";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import * as retrylab from "retrylab";

const require = createRequire(import.meta.url);
const CHAT = { model: "m", max_tokens: 9, messages: [{ role: "user", content: "Hi" }] };

async function listen(t, reply) {
  const server = createServer((request, response) => {
    request.resume().on("end", () => reply(response, ++server.requests));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => (server.close(), server.closeAllConnections()));
  const settings = { baseURL: `http://127.0.0.1:${server.address().port}`, apiKey: "dummy" };
  return Object.assign(server, { requests: 0, settings });
}

const json = (response, status, headers) =>
  response.writeHead(status, { "content-type": "application/json", ...headers }).end('{"id":"a"}');

describe("over sockets", { concurrency: true, timeout: 60_000 }, () => {
  for (const [name, side] of Object.entries({ plain: Object, ours: retrylab.adaptive })) {
    test(`${name}: a background stream that drops starts one job, and shows its id`, async (t) => {
      const server = await listen(t, (response, id) => {
        response.writeHead(200, { "content-type": "text/event-stream" });
        response.write(
          `data: ${JSON.stringify({ type: "response.created", response: { id } })}\n\n`,
        );
        server.drop = () => response.destroy();
      });
      const client = new OpenAI({ ...server.settings, ...side() });
      const ids = [];
      await assert.rejects(async () => {
        for await (const event of await client.responses.create({
          model: "m",
          background: true,
          stream: true,
        })) {
          ids.push(event.response.id);
          server.drop();
        }
      });
      assert.deepEqual([ids, server.requests], [[1], 1]);
    });

    test(`${name}: the SDK's timeout ends with the headers`, async (t) => {
      const server = await listen(t, (response) => {
        response.writeHead(200, { "content-type": "application/json" }).write("\n");
        setTimeout(() => response.end('{"id":"a"}'), 3000);
      });
      const client = new OpenAI({ ...server.settings, timeout: 2000, ...side() });
      const { id } = await client.chat.completions.create(CHAT);
      assert.deepEqual([id, server.requests], ["a", 1]);
    });

    test(`${name}: a server that has only ever hung up gets three requests`, async (t) => {
      const server = await listen(t, (response) => response.destroy());
      const client = new OpenAI({ ...server.settings, ...side() });
      await assert.rejects(client.chat.completions.create(CHAT), OpenAI.APIConnectionError);
      assert.equal(server.requests, 3);
    });
  }

  test("Anthropic's SDK reads an answer that came after a wait longer than its timeout", async (t) => {
    const server = await listen(t, (response, count) =>
      json(response, count > 1 ? 200 : 529, { "retry-after-ms": 1500 }),
    );
    const client = new Anthropic({
      ...server.settings,
      ...retrylab.adaptive(),
      timeout: 1200,
      maxRetries: 0,
    });
    assert.equal((await client.messages.create(CHAT)).id, "a");
  });

  test("a form is sent again whole", async (t) => {
    const server = await listen(t, (response, count) =>
      json(response, count > 1 ? 200 : 503, { "retry-after-ms": 1 }),
    );
    const client = new OpenAI({ ...server.settings, ...retrylab.adaptive(), maxRetries: 0 });
    await client.audio.transcriptions.create({ model: "m", file: new File(["sound"], "a.wav") });
    assert.equal(server.requests, 2);
  });

  test("a process ends once its calls have, however they ended", async (t) => {
    const server = await listen(t, (response, count) =>
      json(response, count > 1 ? 429 : 200, { "retry-after": 500 }),
    );
    const program = `
      const { adaptive } = require("retrylab");
      const { OpenAI } = require("openai");
      const ask = (options, signal) => new OpenAI({ ...${JSON.stringify(server.settings)}, ...adaptive(options) })
        .chat.completions.create(${JSON.stringify(CHAT)}, { signal });
      ask({ deadlineMs: 9e6 }).then(() => Promise.allSettled([
        ask({ maxAttempts: 1 }, AbortSignal.timeout(900)), ask({}, AbortSignal.timeout(900)), ask({ deadlineMs: 900 }),
      ])).then(() => console.log("done"));`;
    const options = { cwd: new URL(".", import.meta.url), timeout: 30_000 };
    const { stdout } = await promisify(execFile)(
      process.execPath,
      ["--input-type=commonjs", "-e", program],
      options,
    );
    assert.equal(stdout, "done\n");
  });

  test("require and import give the same pools", () => {
    assert.deepEqual(require("retrylab"), { ...retrylab });
  });

  test("require gives the mock too", async (t) => {
    const mock = await require("retrylab/testing").startMock(t);
    const client = new OpenAI({ ...retrylab.adaptive(), baseURL: `${mock.url}/v1` });
    await client.chat.completions.create(CHAT);
    assert.equal(retrylab.stats().find(({ host }) => mock.url.endsWith(host)).sent, 1);
  });
});
