// What users write, for tsc to check. It is never run.
import { subscribe } from "node:diagnostics_channel";
import { test } from "node:test";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { Adaptive, type Diagnostic, NotSentError, adaptive, stats } from "retrylab";
import { startMock } from "retrylab/testing";

const pool = new Adaptive({ rpm: 500, tpm: 30_000, maxAttempts: 4 });
const openai = new OpenAI(adaptive());
new OpenAI({ ...adaptive({ pool, priority: 1, fetch }), timeout: 5000, maxRetries: 0 });
new Anthropic({ timeout: 5000, ...adaptive({ deadlineMs: 120_000, rpm: 50 }), apiKey: "dummy" });

async function ask(signal: AbortSignal) {
  const request = openai.responses.create({ model: "m", input: "Hi" }, { signal });
  const { data, response } = await request.withResponse();
  return { answer: data, headers: response.headers };
}

try {
  (await pool.run(ask, 500, { deadlineMs: 60_000, priority: -1 })).output_text satisfies string;
} catch (error) {
  if (error instanceof NotSentError) error.reason satisfies string;
}

[pool.stats(), ...stats()].map(({ inFlight, waiting }) => inFlight + waiting);
subscribe("retrylab", (message) => console.log((message as Diagnostic).why));
test("a mock", async (t) => (await startMock(t, { rpm: 60 })).script("503"));

// @ts-expect-error: Python's spelling
adaptive({ max_attempts: 3 });
