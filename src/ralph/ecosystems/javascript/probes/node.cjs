// Preloaded into every Node process of a gate. In a test runner's own process it adds a reporter.
const fs = require("fs");
const path = require("path");

const probe = () => require("./node-probe.cjs");
const givenArguments = [...process.argv];

class JestReporter {
  // Jest has read its options by now. Tests that run in its own process must not see Ralph's.
  constructor() {
    process.argv.splice(0, Infinity, ...givenArguments);
  }

  onTestResult(_, { testFilePath, testResults, testExecError, failureMessage }) {
    if (testExecError) probe().record(testFilePath, [], "failed", failureMessage, testExecError.message);
    for (const { ancestorTitles, title, status, failureMessages } of testResults) {
      const known = status === "passed" || status === "failed" ? status : "skipped";
      probe().record(testFilePath, [...ancestorTitles, title], known, failureMessages.join("\n"));
    }
  }

  onRunStart() {
    probe().begin();
  }

  // Jest works out its exit code from these, once the reporters are done.
  onRunComplete(_, results) {
    if (!probe().allExcused()) return;
    results.numFailedTests = results.numRuntimeErrorTestSuites = 0;
    results.snapshot.failure = false;
  }
}

// Puts options in the place of those that match a pattern.
function setOptions(pattern, ...words) {
  for (let at = process.argv.length - 1; at >= 2; at--) {
    if (!pattern.test(process.argv[at])) continue;
    process.argv.splice(at, /^(\d+|true|false)$/.test(process.argv[at + 1] || "") ? 2 : 1);
  }
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...words);
}

const addOptions = (...words) => setOptions(/(?!)/, ...words);

function selectByTitle() {
  const isFiltered = process.argv.some((word) => /^(-t|--testNamePattern|--test-name-pattern)\b/.test(word));
  if (probe().titlePattern() && !isFiltered) addOptions(`--testNamePattern=${probe().titlePattern()}`);
}

// The names of the selected files. There are none if the command may name files of its own, since filters add up.
function fileFilters(start = 2) {
  const words = process.argv.slice(start);
  const isValue = (at) => /^(-c|--config|--project|--selectProjects|--reporter|--environment)$/.test(words[at - 1]);
  const hasOwn = words.some((word, at) => !/^(-|run$|\d+%?$)/.test(word) && !isValue(at));
  return hasOwn ? [] : probe().selectedFiles.map((file) => path.basename(file));
}

function watchJest() {
  setOptions(/^(-b|--bail(=.*)?)$/, "--bail=0", "--reporters=default", `--reporters=${__filename}`);
  const patterns = fileFilters().map((name) => name.replace(/[^\w.-]/g, "."));
  if (!patterns.length) return;
  process.argv.splice(2, 0, ...patterns);
  setOptions(/^--(passWithNoTests|coverage|collectCoverage)(=.*)?$/, "--passWithNoTests", "--coverage=false");
  selectByTitle();
}

function watchVitest() {
  setOptions(/^--bail(=.*)?$/, "--bail=0", "--reporter=default", `--reporter=${path.join(__dirname, "vitest.mjs")}`);
  setOptions(/^--run$/, "--run"); // before 3.1 it waits for changes even with no terminal
  const names = fileFilters();
  if (!names.length) return;
  setOptions(/^--(passWithNoTests|coverage(\.enabled)?)(=.*)?$/, ...names, "--passWithNoTests", "--coverage.enabled=false");
  selectByTitle();
}

function watchMocha(program) {
  const Mocha = require(require.resolve("mocha", { paths: [path.dirname(fs.realpathSync(program))] }));
  const { run } = Mocha.prototype;
  const { bail } = Mocha.Suite.prototype;
  Mocha.Suite.prototype.bail = function (...args) {
    return args.length ? this : bail.call(this);
  };
  Mocha.prototype.run = function (done) {
    const { begin, record, isSelected, titlePattern, allExcused } = probe();
    begin();
    this.options.bail = false;
    // Files are loaded by now, with their hooks, unless they are to run in parallel.
    if (this.options.parallel) this.files = this.files.filter(isSelected);
    for (const kind of ["suites", "tests"]) {
      this.suite[kind] = this.suite[kind].filter((each) => !each.file || isSelected(each.file));
    }
    if (titlePattern() && !this.options.grep) this.grep(new RegExp(titlePattern()));
    const runner = run.call(this, (failures) => done?.(allExcused() ? 0 : failures));
    runner.on("pass", (test) => record(test.file, test.titlePath(), "passed"));
    runner.on("pending", (test) => record(test.file, test.titlePath(), "skipped"));
    runner.on("fail", (test, error) => record(test.file, test.type === "test" ? test.titlePath() : [], "failed", error.stack));
    return runner;
  };
}

function watchPlaywright() {
  process.env.PW_TEST_REPORTER = path.join(__dirname, "playwright.cjs");
  process.env.PLAYWRIGHT_HTML_OPEN = "never";
  setOptions(/^(-x|--max-failures(=.*)?)$/, "--max-failures=0");
  const patterns = fileFilters(3).map((name) => name.replace(/[^\w.-]/g, "."));
  if (!patterns.length) return;
  process.argv.splice(3, 0, ...patterns);
  addOptions("--pass-with-no-tests");
}

const program = process.argv[1] || "";
const runner = /(?:\.bin|\/bin|\/vitest)\/(jest|vitest)(?:\.m?js)?$/.exec(program)?.[1];
if (process.env.RALPH_PROBE === __dirname) {
  if (runner) {
    delete process.env.RALPH_PROBE;
    if (runner === "jest") watchJest();
    else watchVitest();
  } else if (/(?:\.bin|\/bin)\/_?mocha(?:\.js)?$|\/mocha\/lib\/cli\/cli(?:\.js)?$/.test(program)) {
    watchMocha(program); // given an option for Node, Mocha starts itself again
  } else if (/\.bin\/playwright$|playwright(?:\/test)?\/cli\.js$/.test(program) && process.argv[2] === "test") {
    delete process.env.RALPH_PROBE;
    watchPlaywright();
  } else if (/\/(react-scripts|react-app-rewired|craco)(?:\.js)?$/.test(program) && process.argv[2] === "test") {
    process.env.CI = "true"; // else it runs only the tests of uncommitted files, and then waits for changes
  } else if (/\/ng(?:\.js)?$/.test(program) && process.argv[2] === "test") {
    setOptions(/^--(no-)?watch(=.*)?$/, "--watch=false");
  } else if (process.env.NODE_TEST_CONTEXT && program) { // `node --test` starts a process for each file
    delete process.env.RALPH_PROBE;
    if (!probe().isSelected(path.resolve(program))) process.exit(0);
  }
}

module.exports = JestReporter;
