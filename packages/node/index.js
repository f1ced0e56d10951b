export { Adaptive, NotSentError, adaptive } from "./index.cjs";
