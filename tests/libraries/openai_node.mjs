// The openai SDK with its default retries.
import OpenAI from "openai";

const { completions } = new OpenAI().chat;
const request = { model: "gpt-4o-mini", messages: [{ role: "user", content: "Say hello." }] };
let text = "";
if (process.env.RETRYLAB_STREAM) {
  for await (const chunk of await completions.create({ ...request, stream: true })) {
    text += chunk.choices[0]?.delta.content ?? "";
  }
} else {
  text = (await completions.create(request)).choices[0].message.content;
}
console.log(text);
