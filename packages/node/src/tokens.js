// What a request costs a token limit: a low guess before it is sent, and the truth afterwards.

const CHARACTERS_A_TOKEN = 4;
const TOKENS_A_MEDIUM = 256;
// In the order of Anthropic's cache.
const PROMPT_KEYS = ["tools", "system", "instructions", "messages", "input", "prompt"];
const UNCHARGED = new Set(["role", "type", "cache_control", "signature", "encrypted_content"]);
const MEDIA = new Set(["image_url", "input_audio", "file_data"]);
const COUNT = /"(prompt|input|output|cache_creation_input)_tokens"\s*:\s*(\d+)/g;
const USAGE_LENGTH = 1000;

function inputTokens(body, cacheIsFree) {
  let characters = 0;
  function add(value, key) {
    if (UNCHARGED.has(key)) return;
    if (MEDIA.has(key) || value?.type === "base64")
      characters += TOKENS_A_MEDIUM * CHARACTERS_A_TOKEN;
    else if (typeof value === "string") characters += value.length;
    else if (typeof value === "number")
      characters += CHARACTERS_A_TOKEN; // a token's id
    else if (Array.isArray(value)) for (const part of value) add(part);
    else for (const name in value) add(value[name], name);
    if (cacheIsFree && value?.cache_control) characters = 0;
  }
  if (!(cacheIsFree && body.cache_control)) for (const key of PROMPT_KEYS) add(body[key]);
  return Math.ceil(characters / CHARACTERS_A_TOKEN);
}

/** The provider's rule, the most output, and the `tokens` that it is sure to take on arrival. */
function chargeOf(body, headers, host) {
  const isAnthropic = headers.has("anthropic-version") || Boolean(body.anthropic_version);
  const isAzure = headers.has("api-key") || /\.azure\.(com|us|cn)$/.test(host);
  const rule = isAnthropic ? "anthropic" : isAzure ? "azure" : "openai";
  const given = body.max_completion_tokens ?? body.max_output_tokens ?? body.max_tokens;
  const most = Number.isSafeInteger(given) && given > 0 ? given : 0;
  return { rule, most, tokens: cost(rule, inputTokens(body, isAnthropic), most) };
}

function cost(rule, input, most) {
  if (rule === "anthropic") return input;
  return rule === "azure" ? input + most : Math.max(input, most);
}

/**
 * The counts in the last `usage` of some JSON, as a string or bytes, without parsing the rest. A
 * model's text cannot be mistaken for it, since its quotes are escaped.
 */
function usageIn(json) {
  const start = json.lastIndexOf('"usage"');
  if (start < 0) return undefined;
  const usage = {};
  for (const [, name, count] of String(json.slice(start, start + USAGE_LENGTH)).matchAll(COUNT)) {
    usage[name] ??= Number(count); // later ones are details
  }
  return usage;
}

/** 0 if unknown. */
function usedTokens({ rule, most }, usage, replyHeaders) {
  let input = usage?.prompt ?? usage?.input;
  if (!rule || input === undefined) return 0;
  if (rule === "anthropic") {
    input += usage.cache_creation_input ?? 0;
    if (!replyHeaders.has("anthropic-ratelimit-input-tokens-limit")) input += usage.output ?? 0;
  }
  return Math.max(1, cost(rule, input, most));
}

module.exports = { chargeOf, usageIn, usedTokens };
