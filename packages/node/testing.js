// A mock provider for a test: `retrylab serve`, steered through its control API.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));
const BUNDLED = pathOf("bundle/bin/retrylab");
// A test may replace the global one.
const { fetch } = globalThis;

function failUnused() {
  throw new Error(
    "retrylab: no request got the first fault that was last scripted, so it was not tested. Was " +
      "the SDK's client made before the mock, or did a stream's fault meet no stream? If that " +
      "is meant, call reset().",
  );
}

// The newest running mock has the variables, in whatever order the mocks stop.
const running = new Map();
let original = {};

function setVariables() {
  for (const [name, value] of Object.entries({ ...original, ...[...running.values()].at(-1) })) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
}

// Those that are always set, and those of this process that a rule changes, as in `check`.
function variablesFor(url) {
  const table = JSON.parse(readFileSync(pathOf("variables.json"), "utf8").replaceAll("{url}", url));
  const env = {};
  for (const [name, value] of Object.entries(process.env)) {
    const found = table.rules.find(([, rule]) => new RegExp(rule, "i").test(`${name}=${value}`));
    // An earlier mock may have hidden the value that a rule would have matched.
    const dummy = table.set.OPENAI_API_KEY;
    if (found?.[0] === "dummy" || value === dummy) env[name] = dummy;
    if (found?.[0] === "no_headers") env[name] = value.startsWith("{") ? "{}" : "";
    if (found?.[0] === "redirect") env[name] = url + value.replace(/^\w+:\/\/[^/?#]*|[?#].*/g, "");
  }
  const own = process.env.no_proxy || process.env.NO_PROXY;
  const exempt = own === "*" ? own : [own, "127.0.0.1"].filter(Boolean).join();
  return { ...env, ...table.set, no_proxy: exempt, NO_PROXY: exempt };
}

async function serve() {
  const program = process.env.RETRYLAB || (existsSync(BUNDLED) ? BUNDLED : "retrylab");
  const child = spawn(program, ["serve", "--port", "0", "--until-eof"], {
    env: { ...process.env, RETRYLAB_CONTROL_TOKEN: undefined },
  });
  await once(child, "spawn");
  const errors = text(child.stderr);
  for await (const line of createInterface({ input: child.stdout })) {
    // A mock that nobody stops must not keep the tests from ending.
    for (const handle of [child, ...child.stdio]) handle.unref();
    return { child, url: line.split(" ").at(-1) }; // listening on URL
  }
  throw new Error(`retrylab serve did not start: ${await errors}`);
}

// How many requests these replies are for, from the first fault on.
function faultyTail(replies) {
  const first = replies.findIndex((reply) => (reply.kind ?? reply) !== "ok");
  return first < 0 ? 0 : replies.slice(first).reduce((sum, reply) => sum + (reply.times ?? 1), 0);
}

export async function startMock(test, server) {
  if (arguments.length && test === undefined) {
    throw new TypeError("startMock got no context. vitest's test.for gives one; test.each none");
  }
  const atEnd = test?.onTestFinished ?? test?.after;
  if (test && !atEnd) {
    throw new TypeError("startMock takes the test's context, or null, and then the server's keys");
  }
  const { child, url } = await serve();

  async function control(method, path, body) {
    const reply = await fetch(`${url}/_retrylab/${path}`, { method, body: JSON.stringify(body) });
    const answer = await reply.json();
    if (!reply.ok) throw new Error(`retrylab: ${answer.error}`);
    return answer;
  }

  let tail = 0;
  const isUnused = async () => tail > 0 && (await mock.stats()).scripted >= tail;
  const mock = {
    url,
    env: variablesFor(url),
    async configure({ latency = {}, ...keys } = {}) {
      if (await isUnused()) {
        throw new Error("retrylab: configure() would drop the script; call it before script()");
      }
      if (latency?.constructor === Object) latency = { median: "10ms", ...latency };
      await control("PUT", "scenario", { server: { latency, ...keys } });
      tail = faultyTail(keys.script ?? []);
    },
    async script(...replies) {
      await control("POST", "script", replies);
      tail = faultyTail(replies);
    },
    async reset() {
      await control("POST", "reset");
      tail = 0;
    },
    journal: async () => (await control("GET", "journal")).entries,
    stats: () => control("GET", "stats"),
    stop() {
      if (running.delete(child)) setVariables();
      child.kill("SIGKILL");
    },
  };
  const before = Object.fromEntries(Object.keys(mock.env).map((name) => [name, process.env[name]]));
  original = running.size ? { ...before, ...original } : before;
  running.set(child, mock.env);
  setVariables();
  try {
    atEnd?.call(test, async () => {
      const unused = running.has(child) && (await isUnused().finally(mock.stop));
      // Under `node --test`, a hook that throws keeps the later ones from running, so it goes last.
      if (unused && test.onTestFinished) failUnused();
      else if (unused) test.after(failUnused);
    });
    await mock.configure(server);
  } catch (error) {
    mock.stop();
    throw error;
  }
  return mock;
}
