import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { TEXT_APIS, readStream, textOf } from "./apis.mjs";
import { configure } from "./mock.mjs";

const TEXT = "one two six ten ";
const breakWith = (fault) => configure({ reply_text: TEXT, script: [{ after_tokens: 2, ...fault }] });

for (const api of TEXT_APIS) {
  for (const [after_tokens, text] of [[0, ""], [2, "one two "]]) {
    test(`${api.name}: stream_error after ${after_tokens} tokens`, async () => {
      await breakWith({ kind: "stream_error", after_tokens });
      const events = [];
      await assert.rejects(readStream(api, events), (error) => {
        assert.equal(error.constructor, api.sdk.APIError);
        assert.equal(error.status, undefined);
        const type = api.dialect === "anthropic" ? "overloaded_error" : "service_unavailable_error";
        assert.equal(error.type, type);
        return true;
      });
      assert.equal(textOf(api, events), text);
    });
  }

  test(`${api.name}: stream_cut by a reset`, async () => {
    await breakWith({ kind: "stream_cut" });
    const events = [];
    await assert.rejects(readStream(api, events), (error) => {
      // openai lets the error of fetch through.
      assert(error instanceof (api.dialect === "anthropic" ? api.sdk.APIConnectionError : TypeError));
      return true;
    });
    // fetch drops what it has not yet handed over when the reset comes.
    assert("one two ".startsWith(textOf(api, events)));
  });

  test(`${api.name}: a clean stream_cut raises nothing`, async () => {
    await breakWith({ kind: "stream_cut", clean: true });
    const events = [];
    await readStream(api, events);
    assert.equal(textOf(api, events), "one two ");
    assert(!events.some(api.isLast));
  });

  test(`${api.name}: stream_stall lasts until the caller aborts`, { timeout: 10_000 }, async () => {
    await breakWith({ kind: "stream_stall" });
    const events = [];
    const caller = new AbortController();
    const ended = readStream(api, events, { signal: caller.signal }).then(() => "ended", String);
    const watch = (ms) => Promise.race([ended, sleep(ms, "open")]);
    while (textOf(api, events) !== "one two ") assert.equal(await watch(5), "open");
    assert.equal(await watch(100), "open");
    caller.abort();
    await ended;
    assert.equal(textOf(api, events), "one two ");
  });
}
