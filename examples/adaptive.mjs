// An SDK that paces and retries by retrylab's `adaptive` policy. docs/packages.md has the details.
// Check it with: retrylab check --strict -- node examples/adaptive.mjs [anthropic]
import { adaptive } from "../packages/node/index.js"; // once it is installed: from "retrylab"

// Optional, but `check --strict` wants less than the SDK's own 10 minutes.
const TIMEOUT_MS = 240_000;
const WORKERS = 16;
const stream = process.env.RETRYLAB_STREAM === "1";

async function openai() {
  const { OpenAI } = await import("openai");
  const client = new OpenAI(adaptive({ timeoutMs: TIMEOUT_MS }));
  return async (messages) => {
    const reply = await client.chat.completions.create({ model: "gpt-4o-mini", messages, stream });
    if (!stream) return reply.choices[0].message.content;
    let text = "";
    for await (const chunk of reply) text += chunk.choices[0]?.delta.content ?? "";
    return text;
  };
}

async function anthropic() {
  const { Anthropic } = await import("@anthropic-ai/sdk");
  const client = new Anthropic(adaptive({ timeoutMs: TIMEOUT_MS }));
  return async (messages) => {
    const request = { model: "claude-haiku-4-5", max_tokens: 100, messages };
    const reply = stream
      ? await client.messages.stream(request).finalMessage()
      : await client.messages.create(request);
    return reply.content[0].text;
  };
}

const ask = await (process.argv[2] === "anthropic" ? anthropic() : openai());
const jobCount = Number(process.env.RETRYLAB_CALLS ?? 1);
const workerCount = Number(process.env.RETRYLAB_WORKERS) || WORKERS;
let nextJob = 0;

async function work() {
  for (let job; (job = nextJob++) < jobCount; ) {
    try {
      console.log(await ask([{ role: "user", content: `Say hello to job-${job}.` }]));
    } catch (error) {
      console.error(`job-${job} failed: ${error.message}`);
      process.exitCode = 1;
    }
  }
}

await Promise.all(Array.from({ length: workerCount }, work));
