import type * as testing from "./testing.js" with { "resolution-mode": "import" };

export type * from "./testing.js" with { "resolution-mode": "import" };
export const startMock: typeof testing.startMock;
