// LangChain's ChatOpenAI with its default retries.
import { ChatOpenAI } from "@langchain/openai";

const model = new ChatOpenAI({
  model: "gpt-4o-mini",
  configuration: { baseURL: process.env.OPENAI_BASE_URL },
});
let text = "";
if (process.env.RETRYLAB_STREAM) {
  for await (const chunk of await model.stream("Say hello.")) text += chunk.text;
} else {
  text = (await model.invoke("Say hello.")).text;
}
console.log(text);
