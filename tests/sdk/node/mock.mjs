// Steers the `retrylab serve` at $RETRYLAB_URL.
import assert from "node:assert/strict";

export const url = process.env.RETRYLAB_URL;
assert(url, "run this through tests/e2e/test_sdks.py, which starts the server");

export const TEXT = 'Grüße, 世界! 🦀 "quoted"\n\\ and e\u0301.';
export const tokensIn = (text) => Math.ceil([...text].length / 4);

async function control(name, options) {
  const reply = await fetch(`${url}/_retrylab/${name}`, options);
  assert.equal(reply.status, 200, await reply.clone().text());
  return reply.json();
}

export function configure(server) {
  const body = JSON.stringify({ server: { latency: 0, reject_latency: 0, ...server } });
  return control("scenario", { method: "PUT", body });
}

export const journal = async () => (await control("journal")).entries;
