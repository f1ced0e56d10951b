// The npm package's fixture, with nothing else installed. Under vitest too, which sets VITEST.
import assert from "node:assert/strict";
import { startMock } from "retrylab/testing";

const { test } = await import(process.env.VITEST ? "vitest" : "node:test");

async function ask() {
  const body = JSON.stringify({ model: "mock", messages: [{ role: "user", content: "Hi" }] });
  const url = `${process.env.OPENAI_BASE_URL}/chat/completions`;
  const reply = await fetch(url, { method: "POST", body });
  await reply.text();
  return reply.status;
}

test("three lines", async (t) => {
  await (await startMock(t)).script("429", 503);
  assert.deepEqual([await ask(), await ask(), await ask()], [429, 503, 200]);
});

test("a limit, and the journal", async (t) => {
  const mock = await startMock(t, { rpm: 2 });
  for (let i = 0; i < 3; i++) await ask();
  assert.deepEqual((await mock.journal()).map((entry) => entry.status), [200, 200, 429]);
  assert.equal((await mock.stats()).requests, 3);
});

test("a mistake is named", async (t) => {
  await assert.rejects(startMock(t, { rmp: 2 }), /rmp/);
  await assert.rejects(startMock({ rpm: 2 }), /context/);
  await assert.rejects(startMock(undefined), /test.for/);
  await assert.rejects((await startMock(t)).script("teapot"), /teapot/);
});

test("the variables come back, whichever mock stops first", async () => {
  assert.equal(process.env.RETRYLAB_URL, undefined);
  process.env.OPENAI_API_KEY = "mine";
  const [first, second] = [await startMock(), await startMock()];
  assert.notEqual(process.env.OPENAI_API_KEY, "mine");
  first.stop();
  assert.equal(process.env.ANTHROPIC_BASE_URL, second.url);
  second.stop();
  assert.equal(process.env.OPENAI_API_KEY, "mine");
  assert.equal(process.env.RETRYLAB_URL, undefined);
});

test("a mock that nobody stops lets the tests end", async () => {
  await startMock();
  assert.equal(await ask(), 200);
});

test("a script is not dropped unused", async (t) => {
  const mock = await startMock(t);
  await mock.script("503");
  await assert.rejects(mock.configure({ rpm: 60 }), /before script/);
  assert.equal(await ask(), 503);
});

test("a fault that never fired fails the test, unless it is reset", async () => {
  const before = process.env.RETRYLAB_URL;
  const hooks = [];
  const context = { after: (hook) => hooks.push(hook) };
  async function end() {
    while (hooks.length) await hooks.shift()();
  }
  await (await startMock(context)).script("ok", "503");
  await ask();
  let isClean = false;
  context.after(() => (isClean = true));
  await assert.rejects(end(), /was not tested/);
  assert.deepEqual([isClean, process.env.RETRYLAB_URL], [true, before]);
  const mock = await startMock(context);
  await mock.script("503");
  await mock.reset();
  await end();
});
