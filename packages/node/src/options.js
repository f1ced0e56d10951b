// Checks what users pass, so that a slip is named at once.
const { inspect } = require("node:util");

const DURATION = ["a number of milliseconds above 0", (ms) => typeof ms === "number" && ms > 0];
const AMOUNT = ["a number from 0 up", (amount) => Number.isFinite(amount) && amount >= 0];
const RULES = {
  deadlineMs: DURATION,
  timeoutMs: DURATION,
  rpm: AMOUNT,
  tpm: AMOUNT,
  tokens: AMOUNT,
  maxAttempts: ["a whole number from 1 up", (count) => Number.isInteger(count) && count >= 1],
  priority: ["a number", Number.isFinite],
  pool: ["a new Adaptive()", (pool) => typeof pool?.run === "function"],
  fetch: ["a function", (fetch) => typeof fetch === "function"],
  signal: ["an AbortSignal", (signal) => signal === null || typeof signal.aborted === "boolean"],
};

const stem = (name) => name.toLowerCase().replace(/_s$|_?ms$|_/g, "");

function checkOptions(owner, options, names) {
  if (typeof options !== "object" || options === null) {
    throw new TypeError(`${owner} takes an object of options: ${names.join(", ")}`);
  }
  for (const [name, value] of Object.entries(options)) {
    if (!names.includes(name)) {
      const meant = names.find((known) => stem(known) === stem(name));
      const sdks =
        owner === "adaptive" ? `. For the SDK's own, write { ...adaptive(), ${name} }` : "";
      const advice = meant ? `Did you mean ${meant}?` : `It has ${names.join(", ")}${sdks}`;
      throw new TypeError(`${owner} has no option ${name}. ${advice}`);
    }
    const [wanted, isValid] = RULES[name];
    if (value !== undefined && !isValid(value)) {
      throw new RangeError(`${name} must be ${wanted}, not ${inspect(value, { depth: -1 })}`);
    }
  }
}

module.exports = { checkOptions };
