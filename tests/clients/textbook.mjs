// The retry loop that guides print, over the openai SDK: the `textbook` strategy, or with
// --sdk-retries `sdk-stacked`. Without POOL_SIZE, all RETRYLAB_CALLS jobs start at once.
// Usage: node textbook.mjs [--sdk-retries] [POOL_SIZE]
import { setTimeout as sleep } from "node:timers/promises";
import OpenAI from "openai";

const RETRIED_STATUSES = [429, 500, 502, 503, 504];
const MAX_ATTEMPTS = 5;
const MAX_BACKOFF_S = 30;
const MAX_ELAPSED_S = 60;

const words = process.argv.slice(2);
const client = new OpenAI(words.includes("--sdk-retries") ? {} : { maxRetries: 0 });
const jobCount = Number(process.env.RETRYLAB_CALLS ?? 1);
const poolSize = Number(words.find((word) => word !== "--sdk-retries") ?? jobCount);

async function ask(content) {
  const startMs = performance.now();
  for (let retry = 0; ; retry++) {
    try {
      const messages = [{ role: "user", content }];
      return await client.chat.completions.create({ model: "gpt-4o-mini", messages });
    } catch (error) {
      if (!RETRIED_STATUSES.includes(error.status) || retry + 1 === MAX_ATTEMPTS) throw error;
      const hintS = Number(error.headers.get("retry-after") ?? NaN);
      const waitS = Number.isNaN(hintS)
        ? Math.random() * Math.min(MAX_BACKOFF_S, 2 ** retry)
        : Math.max(0, hintS) + Math.random();
      if ((performance.now() - startMs) / 1000 + waitS > MAX_ELAPSED_S) throw error;
      await sleep(waitS * 1000);
    }
  }
}

let nextJob = 0;

async function work() {
  while (nextJob < jobCount) {
    const prompt = `job-${nextJob++}`;
    await ask(prompt).catch((error) => {
      console.error(`${prompt} failed: ${error.message}`);
      process.exitCode = 1;
    });
  }
}

await Promise.all(Array.from({ length: poolSize }, work));
