// node:test says where a test was defined, which may be a helper, but not which file it is running.
// It does say which file printed a line, so each prints one first.
const own = process.execArgv.indexOf(`--require=${__filename}`);
if (own >= 0 && process.env.NODE_TEST_CONTEXT && require("worker_threads").isMainThread) {
  process.execArgv.splice(own, 1); // not for the processes that tests start
  require("fs").writeSync(1, "\npatchverdict: next file\n");
}
