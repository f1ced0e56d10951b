// Tells inference, which is safe to send again, from everything else.
const { parseJson } = require("./reply.js");
const { chargeOf } = require("./tokens.js");

const INFERENCE = new RegExp(
  `(${[
    "/(completions|embeddings|moderations|rerank|responses|responses/(compact|input_tokens))",
    "/(v1/complete|messages|messages/count_tokens)",
    "/images/(generations|edits|variations)|/audio/(speech|transcriptions|translations)",
    "/model/.+/(invoke|invoke-with-response-stream|converse|converse-stream|count-tokens)",
    "/models/[^/]+:((stream)?(rawPredict|generateContent)|embedContent|countTokens)",
  ].join("|")})$`,
  "i",
);
const COUNTS_TOKENS = /(count|input)[_-]?tokens(:rawPredict)?$/i; // under a limit of its own
const MODEL_IN_PATH = /\/(?:deployments|models?)\/([^/]+?)(?::[a-z]+$|\/)/i;
const KEY_HEADERS = ["authorization", "x-api-key", "api-key", "x-goog-api-key", "openai-project"];
// These start a job, add to something that the provider keeps, or let it act on other systems.
const LASTING = ["background", "conversation", "thread", "container", "mcp_servers"];
// A gateway limits each end user, and a service tier has its own capacity.
const KIND_KEYS = ["user", "safety_identifier", "service_tier", "speed"];
const ACTING_TOOL = /^(mcp|shell|code_execution|code_interpreter)/;

function makesSomething(path, body) {
  // A thread's or a conversation's own `messages` are stored, and not answered.
  if (path.endsWith("/messages") && !(body.model && body.messages)) return true;
  const isRemote = (tool) => ACTING_TOOL.test(tool?.type) || Boolean(tool?.container);
  const isSet = (key) => body[key] && body[key].length !== 0;
  return LASTING.some(isSet) || (Array.isArray(body.tools) && body.tools.some(isRemote));
}

/** What the pool needs to know of a request for inference, or undefined for any other. */
function readInference(input, init) {
  if (init?.method?.toUpperCase() !== "POST" || !URL.canParse(input)) return undefined;
  const { origin, host, pathname: path, href } = new URL(input);
  if (!INFERENCE.test(path)) return undefined;
  // Any other kind of body cannot be looked into, or cannot be read twice.
  const isForm = init.body instanceof FormData;
  const text = typeof init.body === "string" ? init.body : "";
  const body = isForm ? { model: init.body.get("model") } : parseJson(text);
  if (!body || makesSomething(path, body)) return undefined;

  const headers = init.headers instanceof Headers ? init.headers : new Headers(init.headers);
  const model =
    MODEL_IN_PATH.exec(path)?.[1] ?? (typeof body.model === "string" ? body.model : null);
  // AWS signs each request anew, after the key's id.
  const keys = KEY_HEADERS.map((name) => headers.get(name)?.replace(/^(AWS4[^/]*).*/, "$1"));
  const countsTokens = COUNTS_TOKENS.test(path);
  const fields =
    isForm && [...init.body].map(([name, part]) => [name, part.name ?? part, part.size]);
  const sdkRetries = headers.get("x-stainless-retry-count");
  return {
    origin,
    host,
    model,
    limitName: JSON.stringify([host, keys, model, countsTokens]),
    kind: JSON.stringify([...KIND_KEYS.map((key) => body[key]), body.metadata?.user_id]),
    href,
    content: isForm ? JSON.stringify(fields) : text,
    charge: countsTokens ? { tokens: 0 } : chargeOf(body, headers, host),
    sdkRetries: sdkRetries === null ? undefined : Number(sdkRetries),
  };
}

module.exports = { readInference };
