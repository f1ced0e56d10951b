// Follows a stream of server-sent events, to tell whether it has output, failed or finished,
// and what it used.
const { parseJson } = require("./reply.js");
const { usageIn } = require("./tokens.js");

const OPENING =
  /^(ping|keepalive|message_start|content_block_start|response\.(created|queued|in_progress|(output_item|content_part)\.added))$/;
const CLOSING = /^(message_stop|response\.(completed|incomplete))$/;
// Once there is output, no other event needs parsing.
const TELLING =
  /"(error|message_stop|response\.(completed|incomplete|failed))"|"finish_reason"\s*:\s*"|^\[DONE/;

const isEmpty = (value) => !value || value.length === 0;
const choiceHasOutput = (choice) =>
  Object.entries(choice?.delta ?? { text: choice?.text }).some(
    ([key, value]) => key !== "role" && !isEmpty(value),
  );

class Events {
  #decoder = new TextDecoder();
  #partLine = "";
  #awaitsClosing = true;
  hasOutput = false;
  error;
  usage = {};

  /** Whether the stream would be whole if it ended here. */
  get complete() {
    return !this.#awaitsClosing && !this.error;
  }

  feed(bytes) {
    const lines = this.#decoder.decode(bytes, { stream: true }).split(/[\r\n]/);
    lines[0] = this.#partLine + lines[0];
    this.#partLine = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) this.#take(line.slice(5).trim());
  }

  #take(data) {
    if (/"usage"\s*:\s*\{/.test(data)) Object.assign(this.usage, usageIn(data));
    if (this.hasOutput && !TELLING.test(data)) return;
    const event = parseJson(data);
    if (event?.error || event?.type === "error" || event?.type === "response.failed") {
      this.error = event.error ?? event.response?.error ?? event;
    } else if (Array.isArray(event?.choices)) {
      this.hasOutput ||= event.choices.some(choiceHasOutput);
      if (event.choices.some((choice) => choice?.finish_reason)) this.#awaitsClosing = false;
    } else if (data === "[DONE]" || CLOSING.test(event?.type)) {
      this.#awaitsClosing = false;
    } else if (data && !OPENING.test(event?.type)) {
      // Another API, such as that of images, has a last event that we do not know.
      const isKnown = this.hasOutput || /^(response\.|content_block_|message_)/.test(event?.type);
      if (!isKnown) this.#awaitsClosing = false;
      this.hasOutput = true;
    }
  }
}

module.exports = { Events };
