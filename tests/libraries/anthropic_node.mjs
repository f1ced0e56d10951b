// The Anthropic SDK with its default retries.
import Anthropic from "@anthropic-ai/sdk";

const { messages } = new Anthropic();
const request = {
  model: "claude-haiku-4-5",
  max_tokens: 100,
  messages: [{ role: "user", content: "Say hello." }],
};
const reply = process.env.RETRYLAB_STREAM
  ? await messages.stream(request).finalMessage()
  : await messages.create(request);
console.log(reply.content[0].text);
