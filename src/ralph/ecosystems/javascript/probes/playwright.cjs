// A reporter for Playwright that prints nothing, records each result, and keeps it from a server that is running.
const probe = require("./node-probe.cjs");

const STATUSES = { expected: "passed", flaky: "passed", unexpected: "failed", skipped: "skipped" };

// A server that is already there serves the user's code, and not the code under test, unless it is one of Ralph's.
// The settings have been copied into plug-ins by now, and only the internal configuration leads to those.
function startOwnServers(config) {
  const internal = Object.getOwnPropertySymbols(config).map((symbol) => config[symbol]);
  const plugins = internal.flatMap((each) => each?.plugins || []);
  const servers = plugins.map((plugin) => plugin.factory?._options).filter((options) => options?.url);
  if (config.webServer?.reuseExistingServer && !servers.length) {
    throw new Error("Ralph cannot keep this Playwright from a running server. Set `reuseExistingServer: false`.");
  }
  for (const server of servers) {
    if (!probe.read("ports").includes(new URL(server.url).port)) server.reuseExistingServer = false;
  }
}

function record(test) {
  const [, project, , ...titles] = test.titlePath();
  let file = test.parent;
  while (file.parent.parent.parent) file = file.parent;
  const isKnownFault = test.expectedStatus === "failed" && test.outcome() === "expected";
  const errors = test.results.at(-1).errors.map((error) => error.stack || error.message || error.value);
  const detail = errors.join("\n").replace(/\x1b\[[\d;]*m/g, "");
  const matcher = /\bexpect\((received|locator|page|response)\)\S*/.exec(detail); // it may follow a message of the test's
  const status = isKnownFault ? "skipped" : STATUSES[test.outcome()];
  probe.record(file.location.file, project ? [project, ...titles] : titles, status, detail, matcher?.[0]);
}

module.exports = class {
  version = () => "v2";
  printsToStdio = () => false;

  onConfigure(config) {
    delete process.env.PW_TEST_REPORTER;
    startOwnServers(config);
  }

  onBegin(suite) {
    this.suite = suite;
  }

  onError() {
    this.hasError = true;
  }

  onEnd(result) {
    const tests = (this.suite?.allTests() || []).filter((test) => test.results.length);
    if (!this.hasError) probe.begin();
    tests.forEach(record);
    if (result.status === "failed" && probe.allExcused() && !this.hasError) return { status: "passed" };
  }
};
