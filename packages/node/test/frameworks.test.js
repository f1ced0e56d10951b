// Under a framework's own retries, requests add up and do not multiply.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { SIDES, failure, provider, timed } from "./provider.js";

const require = createRequire(new URL("../../../tests/libraries/frameworks/", import.meta.url));
const { createOpenAI } = require("@ai-sdk/openai");
const { ChatOpenAI } = require("@langchain/openai");
const { generateText } = require("ai");

const vercel = (settings) =>
  generateText({ model: createOpenAI({ apiKey: "dummy", ...settings }).chat("m"), prompt: "Hi" });
const langchain = (configuration) =>
  new ChatOpenAI({ model: "m", apiKey: "dummy", configuration }).invoke("Hi");

for (const [ask, plain] of [
  [vercel, 3],
  [langchain, 7],
]) {
  for (const headers of [{}, { "retry-after": 30 }]) {
    test(
      `${ask.name}, with ${JSON.stringify(headers)}`,
      timed(async () => {
        const counts = [];
        for (const side of [SIDES.plain, SIDES.ours]) {
          const server = provider(() => failure(503, headers));
          await assert.rejects(ask({ baseURL: server.baseURL, ...side(server) }));
          counts.push(server.seen.length);
        }
        assert.deepEqual(counts, [plain, plain + 10]);
      }),
    );
  }
}
