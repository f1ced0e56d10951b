import assert from "node:assert/strict";
import { test } from "node:test";
import Anthropic from "@anthropic-ai/sdk";
import { startMock } from "../../packages/node/testing.js"; // once installed: "retrylab/testing"

// Stands for your own code.
async function ask(question) {
  const messages = [{ role: "user", content: question }];
  const reply = await new Anthropic().messages.create({ model: "mock", max_tokens: 64, messages });
  return reply.content[0].text;
}

test("waits as long as it is told", async (t) => {
  const mock = await startMock(t);
  await mock.script({ kind: "429", retry_after: "1s" }, "529");

  assert(await ask("Hello?"));

  const journal = await mock.journal();
  assert.deepEqual(journal.map((entry) => entry.status), [429, 529, 200]);
  assert(journal[1].time_s - journal[0].time_s > 0.95);
});
