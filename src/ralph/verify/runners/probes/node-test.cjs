// A reporter for `node --test` that prints nothing and records each result.
const path = require("path");
const { record, begin, enabled } = require("./node.cjs");

module.exports = async function* (events) {
  const open = new Map(); // for each file, the titles of the suites around the current test
  if (enabled) begin();
  for await (const { type, data } of events) {
    if (!enabled || !/^test:(start|pass|fail)$/.test(type)) continue;
    const titles = [...(open.get(data.file) || []).slice(0, data.nesting), data.name];
    open.set(data.file, titles);
    if (type === "test:start" || data.details?.type === "suite") continue;
    const status = data.skip || data.todo ? "skipped" : type === "test:pass" ? "passed" : "failed";
    const error = data.details?.error?.cause ?? data.details?.error;
    // A file that has no test, or cannot be loaded, is reported as a test of its own name.
    if (path.resolve(data.name) !== data.file) record(data.file, titles, status, error?.stack ?? error);
    else if (status === "failed") record(data.file, [], status);
  }
};
