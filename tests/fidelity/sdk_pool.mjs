// A pool of workers over an official SDK as it comes.
// Usage: node sdk_pool.mjs openai|anthropic
const MAX_TOKENS = 100;

async function openaiCreate() {
  const { default: OpenAI } = await import("openai");
  const { completions } = new OpenAI().chat;
  return (request) => completions.create(request);
}

async function anthropicCreate() {
  const { default: Anthropic } = await import("@anthropic-ai/sdk");
  const { messages } = new Anthropic();
  return (request) => messages.create(request);
}

const create = await { openai: openaiCreate, anthropic: anthropicCreate }[process.argv[2]]();
let nextJob = 0;

async function work() {
  while (nextJob < Number(process.env.RETRYLAB_CALLS)) {
    const content = `job-${nextJob++}`;
    const messages = [{ role: "user", content }];
    await create({ model: "mock", max_tokens: MAX_TOKENS, messages }).catch((error) =>
      console.error(`${content} failed: ${error.message}`),
    );
  }
}

await Promise.all(Array.from({ length: Number(process.env.RETRYLAB_WORKERS) }, work));
