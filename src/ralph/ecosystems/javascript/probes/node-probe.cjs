// What the probes for Node's runners share. `probing.py` has the protocol.
const fs = require("fs");
const path = require("path");

const LIMIT = 8000;
const log = path.join(__dirname, `node-${Date.now()}-${process.pid}.jsonl`);

function read(kind) {
  const file = path.join(__dirname, `node.${kind}`);
  return fs.existsSync(file) ? fs.readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
}

const [root] = read("root");
const accepted = new Set(read("accepted"));
const files = read("files");
const tests = read("tests");
const failures = { excused: 0, others: 0 };

const relative = (file) => (file.startsWith(`${root}/`) ? file.slice(root.length + 1) : file);
const selectedFiles = [...new Set([...files, ...tests.map((test) => test.split("::")[0])])];

function begin() {
  delete process.env.RALPH_PROBE;
  fs.appendFileSync(log, "");
}

// Without titles, the result is that of a file which could not be loaded.
function record(file, titles, status, detail, cause = "") {
  const entry = { file: relative(file || ""), name: titles.join(" > "), status };
  // Without the importing file, a missing module is one cause for all.
  entry.cause = String(cause).split("\n")[0].replace(/ (imported from|from ').*/, "");
  entry.detail = String(detail || "").slice(0, LIMIT);
  // Half of a surrogate pair would make the line unreadable.
  const text = (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);
  fs.appendFileSync(log, `${JSON.stringify(entry, text)}\n`);
  if (status !== "failed") return;
  const name = entry.name ? `${entry.file}::${entry.name}` : entry.file;
  if (accepted.has(name)) {
    failures.excused++;
    fs.appendFileSync(path.join(__dirname, "node.excused"), `${name}\n`);
  } else {
    failures.others++;
  }
}

// A pattern for the selected tests, whose titles a runner joins in its own way. It is empty if whole files are wanted.
function titlePattern() {
  if (files.length) return "";
  const escape = (title) => title.replace(/[^\w ]/g, (char) => (char < "\x7f" && char > " " ? `\\${char}` : char));
  const titles = tests.map((test) => test.slice(test.indexOf("::") + 2).split(" > "));
  return titles.map((each) => `${each.map(escape).join("(?: > | )")}$`).join("|");
}

module.exports = {
  begin,
  read,
  record,
  selectedFiles,
  titlePattern,
  isSelected: (file) => !selectedFiles.length || selectedFiles.some((each) => `/${each}`.endsWith(`/${relative(file)}`)),
  allExcused: () => failures.excused > 0 && failures.others === 0,
};
