// One process of a batch, for bench_node_package.py: CLIENT URL JOBS RPM.
// It loads, says so, and starts when its input ends. Then it prints how it did.
import { text } from "node:stream/consumers";
import Bottleneck from "bottleneck";
import OpenAI from "openai";
import { adaptive } from "../../packages/node/index.js";

const [name, baseURL, jobs, rpm] = process.argv.slice(2);
let requests = 0;
const counted = (...given) => (requests++, fetch(...given));
const settings = {
  retrylab: () => adaptive({ fetch: counted }),
  "sdk-patient": () => ({ fetch: counted, maxRetries: 10 }),
  bottleneck: () => ({ fetch: counted }),
}[name]();
const client = new OpenAI({ baseURL, apiKey: "sk-bench", ...settings });

function call(job) {
  const messages = [{ role: "user", content: `Say hello to job ${job} of ${process.pid}.` }];
  return client.chat.completions.create({ model: "gpt-4o", max_tokens: 16, messages });
}
const ask = name === "bottleneck" ? new Bottleneck({ minTime: 60e3 / rpm }).wrap(call) : call;

console.log("ready");
await text(process.stdin);
const startMs = performance.now();
let succeeded = 0;
const report = () =>
  JSON.stringify({ succeeded, requests, time_s: (performance.now() - startMs) / 1e3 });
process.on("SIGTERM", () => process.stdout.write(report(), () => process.exit()));
await Promise.allSettled(
  Array.from({ length: jobs }, (_, job) => ask(job).then(() => succeeded++)),
);
console.log(report());
