export interface AdaptiveOptions {
  /** The longest silence in one request, before its reply or within a stream. Default: 300,000. */
  timeoutMs?: number;
  /** The longest that a call may take, with its waits, its retries and its stream. Default: none. */
  deadlineMs?: number;
  /** Default: the process's pool for the request's host, key and model. */
  pool?: Adaptive;
  /** Makes each request. Default: the global `fetch`. */
  fetch?: typeof fetch;
}

/** Options that make an SDK's client pace and retry its calls: `new OpenAI(adaptive())`. */
export function adaptive(options?: AdaptiveOptions): {
  fetch: typeof fetch;
  maxRetries: number;
  timeout: number;
};

/** The calls that share a limit, and what they have learned about it. */
export class Adaptive {
  /**
   * Calls `send` when the pool allows, and again after an error that waiting can cure.
   *
   * @param send Makes one request with an SDK whose retries are off. It should pass `signal` on.
   * @param tokens What the provider charges the request against its limit.
   */
  run<Answer>(
    send: (signal: AbortSignal) => Promise<{ answer: Answer; headers?: Headers }>,
    tokens?: number,
    options?: { signal?: AbortSignal; deadlineMs?: number },
  ): Promise<Answer>;
}

/** `run` gave up on a call before sending it. */
export class NotSentError extends Error {
  readonly reason: "quota" | "outage" | "hint";
}
