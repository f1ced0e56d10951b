// Usage: express_service.mjs PORT [--bug]
// A web service that asks a model on each GET /ask. With --bug, it retries in a loop of its own,
// which reads no hint.
import { setTimeout as sleep } from "node:timers/promises";
import express from "express";
import OpenAI from "openai";

const hasBug = process.argv.includes("--bug");
const client = new OpenAI(hasBug ? { maxRetries: 0 } : {});

async function ask(retriesLeft) {
  const messages = [{ role: "user", content: "Say hello." }];
  try {
    return await client.chat.completions.create({ model: "gpt-4o-mini", messages });
  } catch (error) {
    if (retriesLeft === 0 || (error.status < 500 && error.status !== 429)) throw error;
    await sleep(500);
    return ask(retriesLeft - 1);
  }
}

express()
  .get("/ask", async (_, response) => {
    const reply = await ask(hasBug ? 2 : 0);
    response.send(reply.choices[0].message.content);
  })
  .listen(Number(process.argv[2]), "127.0.0.1");
