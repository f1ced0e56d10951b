// The source is CommonJS, since Node 20.3 cannot `require` a module. index.js only re-exports it.
const { adaptive } = require("./src/fetch.js");
const { Adaptive, NotSentError } = require("./src/pool.js");

module.exports = { Adaptive, NotSentError, adaptive };
