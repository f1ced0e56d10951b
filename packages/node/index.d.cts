export interface PoolOptions {
  /** The most requests for one call. Default: 11. */
  maxAttempts?: number;
  /** Requests a minute, if you know the limit. Default: 0, for none. */
  rpm?: number;
  /** Tokens a minute, if you know the limit. Default: 0, for none. */
  tpm?: number;
}

export interface CallOptions {
  /** The longest that a call may take, with its waits, its retries and its stream. Default: none. */
  deadlineMs?: number;
  /** The most requests for one call. Default: the pool's. */
  maxAttempts?: number;
  /** Higher goes first in the pool. Default: 0. */
  priority?: number;
}

export interface AdaptiveOptions extends PoolOptions, CallOptions {
  /** The SDK's `timeout`, which then also limits a silence within a stream. Default: the SDK's. */
  timeoutMs?: number;
  /** Default: the process's pool for the request's host, key and model. */
  pool?: Adaptive;
  /** Makes each request. Default: the global `fetch`. */
  fetch?: typeof fetch;
}

/** Options that make an SDK's client pace and retry its calls: `new OpenAI(adaptive())`. */
export function adaptive(options?: AdaptiveOptions): { fetch: typeof fetch; timeout?: number };

export interface PoolStats {
  /** Null for a pool of your own. */
  host: string | null;
  model: string | null;
  inFlight: number;
  /** Calls in line, or waiting to be retried. */
  waiting: number;
  /** Requests so far. */
  sent: number;
  /** Those that got a 429. */
  refused: number;
  /** Those that were not their call's first. */
  retried: number;
  /** The sum of the waits that have ended. */
  waitedMs: number;
  /** Why calls are waiting, if any is. */
  waitingFor: string | null;
  /** The limits a minute in the newest rate headers. */
  headerRpm: number | null;
  headerTpm: number | null;
  /** The pace a minute that 429s have taught. */
  learnedRpm: number | null;
  learnedTpm: number | null;
  /** The bound that overloads or timeouts have taught. */
  mostInFlight: number | null;
}

/** What each of the process's shared pools is doing. */
export function stats(): PoolStats[];

/** A message on the diagnostics channel `retrylab`. */
export interface Diagnostic {
  event: "wait" | "send" | "retry" | "give up";
  host: string | null;
  model: string | null;
  /** Requests made for the call so far. */
  attempts: number;
  why: string;
  /** With `retry` and `give up`: of the last reply, or 0 if none came. */
  status?: number;
  /** With `retry`, the wait ahead. With `send`, the wait that has ended. */
  waitMs?: number;
}

/** The calls that share a limit, and what they have learned about it. */
export class Adaptive {
  constructor(options?: PoolOptions);

  /**
   * Calls `send` when the pool allows, and again after an error that waiting can cure.
   *
   * @param send Makes one request with an SDK whose retries are off. It should pass `signal` on.
   * @param tokens What the provider charges the request against its limit.
   */
  run<Answer>(
    send: (signal: AbortSignal) => Promise<{ answer: Answer; headers?: Headers }>,
    tokens?: number,
    options?: CallOptions & { signal?: AbortSignal },
  ): Promise<Answer>;

  stats(): PoolStats;
}

/** `run` gave up on a call before sending it. */
export class NotSentError extends Error {
  readonly reason: "quota";
}
