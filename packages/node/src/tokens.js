// What a request is charged against a token limit, at four characters a token.

const CHARACTERS_A_TOKEN = 4;
const TOKENS_A_MEDIUM = 256; // a guess, which the rate headers correct
const PROMPT_KEYS = ["messages", "system", "input", "instructions", "prompt", "tools"];
const LABELS = ["role", "type"];
const MEDIA = ["image_url", "input_audio", "file_data"];

function characters(value, key) {
  if (LABELS.includes(key)) return 0;
  if (MEDIA.includes(key) || value?.type === "base64") return TOKENS_A_MEDIUM * CHARACTERS_A_TOKEN;
  if (typeof value === "string") return value.length;
  if (typeof value === "number") return CHARACTERS_A_TOKEN; // a token's id
  return Object.entries(value ?? {}).reduce((sum, [name, part]) => sum + characters(part, name), 0);
}

/** OpenAI charges the larger of the input and the most output; Anthropic and Azure, up to both. */
function estimateTokens(body, headers) {
  const prompt = PROMPT_KEYS.map((key) => body?.[key]);
  const input = Math.ceil(characters(prompt) / CHARACTERS_A_TOKEN);
  const most = body?.max_completion_tokens ?? body?.max_output_tokens ?? body?.max_tokens;
  const output = Number.isSafeInteger(most) && most > 0 ? most : 0;
  const chargesBoth = headers.has("anthropic-version") || headers.has("api-key");
  return chargesBoth ? input + output : Math.max(input, output);
}

module.exports = { estimateTokens };
