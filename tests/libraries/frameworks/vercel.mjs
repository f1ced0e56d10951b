// The Vercel AI SDK with its default retries.
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, streamText } from "ai";

const request = {
  model: createOpenAI({ baseURL: process.env.OPENAI_BASE_URL }).chat("gpt-4o-mini"),
  prompt: "Say hello.",
  experimental_telemetry: { isEnabled: false },
};
let text = "";
if (process.env.RETRYLAB_STREAM) {
  // streamText delivers an error as a part of the stream, and does not throw it.
  for await (const part of streamText(request).fullStream) {
    if (part.type === "error") throw part.error;
    if (part.type === "text-delta") text += part.text;
  }
} else {
  ({ text } = await generateText(request));
}
console.log(text);
