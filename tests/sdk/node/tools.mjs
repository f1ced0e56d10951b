// The SDKs' own helpers for structured output and tools.
import assert from "node:assert/strict";
import { beforeEach, describe, test } from "node:test";
import { jsonSchemaOutputFormat } from "@anthropic-ai/sdk/helpers/json-schema";
import { anthropic, openai } from "./apis.mjs";
import { configure } from "./mock.mjs";

const schema = {
  type: "object",
  properties: { day: { type: "string", format: "date" }, sunny: { type: "boolean" } },
  required: ["day", "sunny"],
  additionalProperties: false,
};
const ask = { model: "mock", max_tokens: 999, messages: [{ role: "user", content: "hi" }] };
const input = { model: "mock", input: "hi" };
const named = { name: "forecast", strict: true };

function assertForecast({ day, sunny }) {
  assert.equal(new Date(day).toISOString().slice(0, 10), day);
  assert.equal(typeof sunny, "boolean");
}

describe("tools and schemas", () => {
  beforeEach(() => configure({ tool_rounds: 1 }));

  test("chat parses", async () => {
    const response_format = { type: "json_schema", json_schema: { ...named, schema } };
    const reply = await openai().chat.completions.parse({ ...ask, response_format });
    assertForecast(reply.choices[0].message.parsed);
  });

  test("responses parses", async () => {
    const text = { format: { type: "json_schema", ...named, schema } };
    assertForecast((await openai().responses.parse({ ...input, text })).output_parsed);
  });

  test("messages parses", async () => {
    const output_config = { format: jsonSchemaOutputFormat(schema) };
    assertForecast((await anthropic().messages.parse({ ...ask, output_config })).parsed_output);
  });

  test("chat's streaming runner runs the tool once, and ends", async () => {
    const calls = [];
    const tool = { ...named, parameters: schema, parse: JSON.parse, function: (it) => calls.push(it) };
    const tools = [{ type: "function", function: tool }];
    assert(await openai().chat.completions.runTools({ ...ask, tools, stream: true }).finalContent());
    assert.equal(calls.length, 1);
    assertForecast(calls[0]);
  });

  test("responses streams a call", async () => {
    const tools = [{ type: "function", ...named, parameters: schema }];
    const reply = await openai().responses.stream({ ...input, tools }).finalResponse();
    assertForecast(JSON.parse(reply.output[0].arguments));
  });

  test("messages streams a call", async () => {
    const tools = [{ name: "forecast", input_schema: schema }];
    const reply = await anthropic().messages.stream({ ...ask, tools }).finalMessage();
    assertForecast(reply.content[0].input);
  });
});
