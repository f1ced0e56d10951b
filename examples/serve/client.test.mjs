import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { test } from "node:test";
import Anthropic from "@anthropic-ai/sdk";

// Stands for your own code.
async function ask(baseURL, question) {
  const client = new Anthropic({ baseURL, apiKey: "dummy" });
  const messages = [{ role: "user", content: question }];
  const reply = await client.messages.create({ model: "mock", max_tokens: 64, messages });
  return reply.content[0].text;
}

// Returns the address of a fresh mock, which ends with the test.
async function startMock(t) {
  const flags = ["serve", "--port", "0", "--rpm", "600", "--set", "server.latency=10ms"];
  const stdio = ["ignore", "pipe", "inherit"];
  const server = spawn(process.env.RETRYLAB ?? "retrylab", flags, { stdio });
  t.after(() => server.kill());
  for await (const line of createInterface({ input: server.stdout })) {
    return line.split(" ").at(-1); // listening on http://127.0.0.1:PORT
  }
  throw new Error("retrylab serve did not start");
}

test("waits as long as it is told", async (t) => {
  const url = await startMock(t);
  const body = JSON.stringify([{ kind: "429", retry_after: "1s" }, "529"]);
  assert((await fetch(`${url}/_retrylab/script`, { method: "POST", body })).ok);

  assert(await ask(url, "Hello?"));

  const { entries } = await (await fetch(`${url}/_retrylab/journal`)).json();
  assert.deepEqual(entries.map((entry) => entry.status), [429, 529, 200]);
  assert(!entries.some((entry) => entry.early));
});
