import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { TEXT_APIS, call, openai, readStream } from "./apis.mjs";
import { configure } from "./mock.mjs";

const CASES = JSON.parse(readFileSync(new URL("../errors.json", import.meta.url)));

function isExpected(api, refusal, error) {
  const expected = refusal[api.dialect] ?? refusal.openai;
  assert(error instanceof api.sdk[refusal.class], error);
  assert.equal(error.constructor.name, expected.node_class ?? expected.class ?? refusal.class);
  assert.equal(error.status, refusal.status);
  assert.equal(error.type, expected.type);
  assert.equal(api.dialect === "anthropic" ? error.errorCode : error.code, expected.code ?? null);
  assert.equal(error.headers.has("retry-after"), refusal.hinted ?? false);
  if (expected.says) assert(error.message.includes(expected.says), error.message);
  if (api.dialect === "openai") assert.match(error.requestID, /^req_[0-9a-f]{32}$/);
  if (api.dialect === "anthropic") assert.equal(error.requestID, error.error.request_id);
  return true;
}

for (const api of TEXT_APIS) {
  const ways = { plain: () => call(api), streamed: () => readStream(api, []) };
  for (const refusal of CASES) {
    for (const [way, ask] of Object.entries(ways)) {
      test(`${api.name}, ${way}: ${refusal.name}`, async () => {
        await configure(refusal.server);
        if (refusal.calls_before) await ask();
        await assert.rejects(ask, (error) => isExpected(api, refusal, error));
      });
    }
  }

  test(`${api.name}: reset`, async () => {
    await configure({ script: ["reset"] });
    await assert.rejects(call(api), (error) => {
      assert.equal(error.constructor, api.sdk.APIConnectionError);
      assert.equal(error.cause.cause.code, "ECONNRESET");
      return true;
    });
  });

  test(`${api.name}: hang`, async () => {
    await configure({});
    const defaultHeaders = { "x-retrylab-fault": "hang" };
    const hung = call(api, { maxRetries: 0, timeout: 100, defaultHeaders });
    await assert.rejects(hung, api.sdk.APIConnectionTimeoutError);
  });
}

test("embeddings: a limit, and a bad parameter by name", async () => {
  await configure({ rpm: 1 });
  const embed = (input) => openai().embeddings.create({ model: "mock", input });
  await embed("a");
  await assert.rejects(embed("a"), { status: 429, code: "rate_limit_exceeded" });
  await assert.rejects(embed([]), { status: 400, param: "input" });
});
