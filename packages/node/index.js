export { adaptive } from "./src/fetch.js";
export { Adaptive, NotSentError } from "./src/pool.js";
