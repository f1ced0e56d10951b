/** Keys of a scenario's `server`, such as `{ rpm: 60 }`. `retrylab list keys` has them all. */
export type Server = Record<string, unknown>;

/** A fault's name or status, such as `"503"`, or one with details: `{ kind: "429", times: 2 }`. */
export type Reply = string | number | Record<string, unknown>;

/** A finished request. docs/serve.md has the other keys. */
export interface JournalEntry {
  /** Null for a reset or a hang. */
  status: number | null;
  cause: string;
  /** It came back before its hint was over. */
  early: boolean;
  hint_s: number | null;
  time_s: number;
  duration_s: number;
  [key: string]: unknown;
}

export interface Stats {
  requests: number;
  /** By cause. */
  replies: Record<string, number>;
  early: number;
  /** Scripted replies that are still to be given. */
  scripted: number;
  peak_in_flight: number;
  [key: string]: unknown;
}

export interface Mock {
  /** `http://127.0.0.1:PORT`. OpenAI's base URL adds `/v1`. */
  readonly url: string;
  /** The variables that point the SDKs at it. */
  readonly env: Record<string, string>;
  /** Starts afresh with these limits and faults. */
  configure(server?: Server): Promise<void>;
  /** Queues replies for the next requests. */
  script(...replies: Reply[]): Promise<void>;
  /** Refills the limits, and clears the journal and what `script` queued. */
  reset(): Promise<void>;
  /** The last 10,000 finished requests. */
  journal(): Promise<JournalEntry[]>;
  stats(): Promise<Stats>;
  /** Ends the mock, and puts the variables back. */
  stop(): void;
}

/**
 * Starts a mock provider on a free port, and sets the SDKs' base URLs and keys in `process.env`.
 *
 * @param test The context from `node --test` or vitest: the mock ends with that test, and fails it
 *   if no request got the first fault that was last scripted.
 * @param server Its limits and faults. Default: none.
 */
export function startMock(
  test?:
    | { after(hook: () => Promise<void>): void }
    | { onTestFinished(hook: () => Promise<void>): void }
    | null,
  server?: Server,
): Promise<Mock>;
