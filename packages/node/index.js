export { Adaptive, NotSentError, adaptive, stats } from "./index.cjs";
