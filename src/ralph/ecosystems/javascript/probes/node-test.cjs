// A reporter for `node --test` that prints nothing and records each result.
const fs = require("fs");
const path = require("path");
const { record, allExcused } = require("./node-probe.cjs");

const enabled = process.env.RALPH_PROBE === __dirname;
const hasThreshold = process.execArgv.some((word) => /^--test-coverage-(lines|branches|functions)/.test(word));

module.exports = async function* (events) {
  const open = new Map(); // for each file, the titles of the suites around the current test
  const failed = [];
  if (enabled) fs.appendFileSync(path.join(__dirname, "node-test.jsonl"), "");
  process.on("exit", () => {
    if (allExcused() && !hasThreshold) process.exitCode = 0;
  });
  for await (const { type, data } of events) {
    if (!enabled || !/^test:(start|pass|fail)$/.test(type)) continue;
    const titles = [...(open.get(data.file) || []).slice(0, data.nesting), data.name];
    open.set(data.file, titles);
    const place = [data.file, ...titles, ""].join("\n");
    const error = data.details?.error?.cause ?? data.details?.error;
    const isFirstFailure = type === "test:fail" && !data.todo && !failed.some((each) => each.startsWith(place));
    // A suite counts only if it fails by itself, as in a hook.
    if (type === "test:start" || (data.details?.type === "suite" && !isFirstFailure)) continue;
    if (isFirstFailure) failed.push(place);
    const status = data.skip || data.todo ? "skipped" : type === "test:pass" ? "passed" : "failed";
    // A file that has no test, or cannot be loaded, is reported as a test of its own name.
    if (path.resolve(data.name) !== data.file) record(data.file, titles, status, error?.stack ?? error);
    else if (status === "failed") record(data.file, [], status);
  }
};
