// Each API as its SDK calls it.
import Anthropic from "@anthropic-ai/sdk";
import OpenAI, { AzureOpenAI } from "openai";
import { TEXT, url } from "./mock.mjs";

const apiKey = "dummy";
const NO_RETRIES = { maxRetries: 0, timeout: 10_000 };

export const openai = (options = NO_RETRIES) =>
  new OpenAI({ apiKey, baseURL: `${url}/v1`, ...options });
export const azure = (options = NO_RETRIES) =>
  new AzureOpenAI({ apiKey, endpoint: url, apiVersion: "2024-10-21", ...options });
export const anthropic = (options = NO_RETRIES) =>
  new Anthropic({ apiKey, baseURL: url, ...options });

const conversation = { model: "mock", max_tokens: 64, messages: [{ role: "user", content: TEXT }] };

export const chat = {
  name: "chat",
  dialect: "openai",
  sdk: OpenAI,
  resource: (options) => openai(options).chat.completions,
  body: conversation,
  text: (reply) => reply.choices[0].message.content,
  usage: ({ usage }) => [usage.prompt_tokens, usage.completion_tokens],
  ending: (reply) => reply.choices[0].finish_reason,
  endings: { whole: "stop", truncated: "length" },
  piece: (chunk) => chunk.choices[0]?.delta.content,
  isLast: (chunk) => chunk.choices[0]?.finish_reason === "stop",
  accumulate: (resource, body) =>
    resource.stream({ ...body, stream_options: { include_usage: true } }).finalChatCompletion(),
};

const azureChat = {
  ...chat,
  name: "azure",
  dialect: "azure",
  resource: (options) => azure(options).chat.completions,
};

const responses = {
  name: "responses",
  dialect: "openai",
  sdk: OpenAI,
  resource: (options) => openai(options).responses,
  body: { model: "mock", max_output_tokens: 64, input: TEXT },
  text: (reply) => reply.output[0].content[0].text,
  usage: ({ usage }) => [usage.input_tokens, usage.output_tokens],
  ending: (reply) => reply.status,
  endings: { whole: "completed", truncated: "incomplete" },
  piece: (event) => event.type === "response.output_text.delta" && event.delta,
  isLast: (event) => event.type === "response.completed",
  accumulate: (resource, body) => resource.stream(body).finalResponse(),
};

export const messages = {
  name: "messages",
  dialect: "anthropic",
  sdk: Anthropic,
  resource: (options) => anthropic(options).messages,
  body: conversation,
  text: (reply) => reply.content[0].text,
  usage: ({ usage }) => [usage.input_tokens, usage.output_tokens],
  ending: (reply) => reply.stop_reason,
  endings: { whole: "end_turn", truncated: "max_tokens" },
  piece: (event) => event.type === "content_block_delta" && event.delta.text,
  isLast: (event) => event.type === "message_stop",
  accumulate: (resource, body) => resource.stream(body).finalMessage(),
};

export const TEXT_APIS = [chat, azureChat, responses, messages];

export const call = (api, options) => api.resource(options).create(api.body);

// Events go into `events` as they come, so that they outlive an exception.
export async function readStream(api, events, options) {
  for await (const event of await api.resource().create({ ...api.body, stream: true }, options)) {
    events.push(event);
  }
}

export const textOf = (api, events) => events.map((event) => api.piece(event) || "").join("");
