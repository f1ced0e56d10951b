// The source is CommonJS, since Node 20.3 cannot `require` a module. index.js only re-exports it.
const { adaptive } = require("./src/fetch.js");
const { NotSentError } = require("./src/line.js");
const { Adaptive } = require("./src/pool.js");
const { stats } = require("./src/shared.js");

module.exports = { Adaptive, NotSentError, adaptive, stats };
