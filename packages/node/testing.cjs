exports.startMock = async (...given) => (await import("./testing.js")).startMock(...given);
