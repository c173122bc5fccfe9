// Preloaded into every Node process of a gate. In a test runner's own process it adds a reporter.
const fs = require("fs");
const path = require("path");

const LIMIT = 8000;
const log = process.env.RALPH_PROBE && path.join(process.env.RALPH_PROBE, `node-${Date.now()}-${process.pid}`);
const only = (process.env.RALPH_ONLY || "").split("\n").filter((file) => /\.[cm]?[jt]sx?$/.test(file));

function record(file, titles, status, detail) {
  const entry = { file: file || "", name: titles.join(" > "), status, detail: String(detail || "").slice(0, LIMIT) };
  // Half of a surrogate pair would make the line unreadable.
  const text = (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);
  fs.appendFileSync(`${log}.jsonl`, `${JSON.stringify(entry, text)}\n`);
}

function begin() {
  fs.appendFileSync(`${log}.jsonl`, "");
}

class JestReporter {
  onRunStart() {
    begin();
  }

  onTestResult(_, { testFilePath, testResults, testExecError, failureMessage }) {
    if (testExecError) record(testFilePath, [], "failed", failureMessage);
    for (const { ancestorTitles, title, status, failureMessages } of testResults) {
      const known = status === "passed" || status === "failed" ? status : "skipped";
      record(testFilePath, [...ancestorTitles, title], known, failureMessages.join("\n"));
    }
  }
}

function watchMocha(program) {
  const { Runner } = require(require.resolve("mocha", { paths: [path.dirname(fs.realpathSync(program))] }));
  const run = Runner.prototype.run;
  Runner.prototype.run = function (...args) {
    begin();
    this.on("pass", (test) => record(test.file, test.titlePath(), "passed"));
    this.on("pending", (test) => record(test.file, test.titlePath(), "skipped"));
    this.on("fail", (test, error) => record(test.file, test.type === "test" ? test.titlePath() : [], "failed", error.stack));
    return run.apply(this, args);
  };
}

function add(...words) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...words);
}

const program = process.argv[1] || "";
const runner = /(?:\.bin|\/bin|\/vitest)\/(jest|vitest|mocha)(?:\.m?js)?$/.exec(program)?.[1];
const names = only.map((file) => path.basename(file));
if (log && runner) {
  delete process.env.RALPH_PROBE; // a runner that a test starts is none of Ralph's business
  if (runner === "jest") {
    process.argv.splice(2, 0, ...names.map((name) => name.replace(/[^\w.-]/g, ".")));
    add("--reporters=default", `--reporters=${__filename}`);
  } else if (runner === "vitest") {
    add("--reporter=default", "--reporter=junit", `--outputFile.junit=${log}.xml`, ...names);
  } else {
    watchMocha(program);
  }
}

module.exports = Object.assign(JestReporter, { record, begin, enabled: Boolean(log) });
