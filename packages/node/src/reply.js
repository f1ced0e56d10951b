// Turns what OpenAI, Anthropic and their look-alikes send into the reply that the policy reads.

const UNITS_US = { h: 3600e6, m: 60e6, s: 1e6, ms: 1e3 };
const LONGEST_US = 1e15; // keeps sums of times whole
const NO_ALLOWANCE = { limit: 0, remaining: 0, resetUs: 0 };

const DURATION = /(\d+(?:\.\d+)?) ?(ms|millisecond|h|m|s)/g;
const HINT_IN_WORDS = /(?:try again|retry) (?:in|after) ((?:[\d.]+ ?[a-z]+)+)/i;
const TOO_LARGE = /^Request too large|Reduce the prompt length or the maximum tokens requested\.$/;
const TOKENS_IN_WORDS = /rate limit of [\d,]+ (\w+ )?tokens per /;
const SPENT =
  /^(insufficient_quota|credit_balance_exhausted)$|_(spend|usage)_limit_(exceeded|reached)$/;
const SPENT_IN_WORDS = /^You have reached your (specified )?(workspace )?API usage limits/;
const SHOULD_RETRY = ["true", "false"]; // as 1 and 2, with 0 for unsaid

const numberIn = (text) => (text?.trim() ? Number(text) : NaN);
const wholeUs = (us) => Math.round(Math.min(us, LONGEST_US));

/** Reads "1m30s", "250ms" or "7 seconds". */
function durationUs(text) {
  let sum = 0;
  for (const [, amount, unit] of text.matchAll(DURATION)) sum += amount * (UNITS_US[unit] ?? 1e3);
  return sum;
}

/** Reads seconds, a duration or a date. */
function waitUs(text) {
  if (!text) return NaN;
  if (!Number.isNaN(numberIn(text))) return text * 1e6;
  if (!text.includes(":")) return /^\d/.test(text) ? durationUs(text) : NaN;
  // Of the three forms of HTTP-date, one names no zone, and would be read as local time.
  return (Date.parse(/ \d{4}$/.test(text) ? `${text} GMT` : text) - Date.now()) * 1e3;
}

function hintUs(headers, message) {
  const forms = [
    numberIn(headers.get("retry-after-ms")) * 1e3,
    waitUs(headers.get("retry-after")),
    waitUs(HINT_IN_WORDS.exec(message)?.[1]),
  ];
  const usable = forms.find((us) => us > 0);
  return usable ? wholeUs(usable) : null;
}

/** Undefined if the headers do not report this unit. */
function allowance(headers, unit) {
  const header = (field) =>
    headers.get(`x-ratelimit-${field}-${unit}`) ??
    headers.get(`anthropic-ratelimit-${unit}-${field}`);
  const limit = numberIn(header("limit"));
  if (!(limit > 0 && Number.isFinite(limit))) return undefined;
  const remaining = numberIn(header("remaining"));
  const resetUs = wholeUs(Math.max(0, waitUs(header("reset")) || 0));
  return remaining >= 0 ? { limit, remaining, resetUs } : undefined;
}

/** The plain `tokens` headers may only repeat the limit on output. */
function inputAllowance(headers) {
  const total = allowance(headers, "tokens");
  const isOfOutput = total?.limit === allowance(headers, "output-tokens")?.limit;
  return allowance(headers, "input-tokens") ?? (isOfOutput ? undefined : total);
}

function codeOf(error, message) {
  const words = [error?.type, error?.code, error?.details?.error_code];
  if (words.some((word) => SPENT.test(word)) || SPENT_IN_WORDS.test(message)) return "quota";
  if (words.includes("slow_down") || words.includes("ramp_limit_exceeded")) return "slow_down";
  if (TOO_LARGE.test(message)) return "too_large";
  if (error?.type === "tokens" || TOKENS_IN_WORDS.test(message)) return "token_limit";
  return error?.type === "requests" ? "request_limit" : null;
}

/** `status` is 0 if none arrived. `error` is the object of that name in the body. */
function readReply(status, headers = new Headers(), error = undefined) {
  const message = String(error?.message ?? "");
  return {
    status,
    complete: status !== 0,
    hasOutput: false,
    timedOut: false,
    code: status === 429 ? codeOf(error, message) : null,
    hintUs: hintUs(headers, message),
    shouldRetry: SHOULD_RETRY.indexOf(headers.get("x-should-retry")) + 1,
    requests: allowance(headers, "requests") ?? NO_ALLOWANCE,
    tokens: inputAllowance(headers) ?? NO_ALLOWANCE,
    usedTokens: 0,
  };
}

/** For an attempt that says nothing of the server, as when the caller hung up. */
const CANCELLED = readReply(499);

const succeeded = ({ status, complete }) => complete && status >= 200 && status < 300;

/** A failure, in words. */
function describe({ status, complete, timedOut }) {
  if (timedOut) return "a timeout";
  if (complete) return `status ${status}`;
  return status ? "a broken stream" : "a broken connection";
}

/** Undefined for anything else, such as a proxy's page of HTML. */
function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

module.exports = { CANCELLED, describe, parseJson, readReply, succeeded };
