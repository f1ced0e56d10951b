// The SDKs' default retries, as the journal sees them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { call, chat, messages } from "./apis.mjs";
import { configure, journal } from "./mock.mjs";

const SDK_DEFAULTS = {};
const TIMER_SLACK_S = 0.02;
// Each is above the 0.5 s that an SDK waits at most when it finds no hint.
const HINTS_S = { seconds: 1, date: 1, ms: 0.7 };

for (const api of [chat, messages]) {
  for (const [form, hint] of Object.entries(HINTS_S)) {
    test(`${api.name}: waits out a hint in ${form}`, async () => {
      await configure({ retry_after: form, script: [{ kind: "429", retry_after: hint }] });
      await call(api, SDK_DEFAULTS);
      const entries = await journal();
      assert.deepEqual(entries.map((entry) => entry.status), [429, 200]);
      assert(entries[1].time_s - entries[0].time_s >= hint - TIMER_SLACK_S);
    });
  }

  test(`${api.name}: makes three requests on a 529`, async () => {
    await configure({ faults: [{ kind: "529" }] });
    await assert.rejects(call(api, SDK_DEFAULTS), { status: 529 });
    const entries = await journal();
    assert.deepEqual(entries.map((entry) => entry.sdk_retry), [0, 1, 2]);
    assert(entries[2].time_s - entries[0].time_s >= 0.375 + 0.75 - TIMER_SLACK_S);
  });
}
