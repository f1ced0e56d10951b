import assert from "node:assert/strict";
import { test } from "node:test";
import { TEXT_APIS, anthropic, azure, call, openai, readStream, textOf } from "./apis.mjs";
import { TEXT, configure, tokensIn } from "./mock.mjs";

for (const api of TEXT_APIS) {
  const ways = { plain: () => call(api), helper: () => api.accumulate(api.resource(), api.body) };
  for (const [way, ask] of Object.entries(ways)) {
    test(`${api.name}, ${way}: a whole reply`, async () => {
      await configure({ reply_text: TEXT });
      const reply = await ask();
      assert.equal(api.text(reply), TEXT);
      assert.equal(reply.model, "mock");
      assert.equal(api.ending(reply), api.endings.whole);
      assert.deepEqual(api.usage(reply), [tokensIn(TEXT), tokensIn(TEXT)]);
    });
  }

  test(`${api.name}: a reply is cut to the token limit`, async () => {
    await configure({ reply_text: "🦀".repeat(1000) });
    const reply = await call(api);
    assert.equal(api.text(reply), "🦀".repeat(64 * 4));
    assert.equal(api.ending(reply), api.endings.truncated);
  });

  test(`${api.name}: a stream has one piece for each token`, async () => {
    await configure({ reply_text: TEXT, latency: { median: "1ms", per_token: "1ms" } });
    const events = [];
    await readStream(api, events);
    assert.equal(textOf(api, events), TEXT);
    assert.equal(events.filter(api.piece).length, tokensIn(TEXT));
    assert(api.isLast(events.at(-1)));
  });
}

for (const client of [openai, azure]) {
  // The three smaller sizes end base64 with each kind of padding.
  for (const dimensions of [undefined, 1, 2, 3]) {
    test(`${client.name}: base64 and float embeddings agree, size ${dimensions}`, async () => {
      await configure({});
      const body = { model: "mock", input: [TEXT, "b"], dimensions };
      const decoded = await client().embeddings.create(body);
      const floats = await client().embeddings.create({ ...body, encoding_format: "float" });
      assert.deepEqual(decoded.data.map((item) => item.index), [0, 1]);
      for (const { index, embedding } of decoded.data) {
        assert.equal(embedding.length, dimensions ?? 1536);
        assert(Math.abs(Math.hypot(...embedding) - 1) < 1e-5);
        assert.deepEqual(embedding, floats.data[index].embedding.map(Math.fround));
      }
    });
  }
}

for (const client of [openai, azure, anthropic]) {
  test(`${client.name}: the model list`, async () => {
    await configure({ models: [{ name: "large", rpm: 1 }] });
    const ids = [];
    for await (const model of client().models.list()) ids.push(model.id);
    assert.deepEqual(ids, ["mock", "large"]);
    assert.equal((await client().models.retrieve("large")).id, "large");
  });
}
