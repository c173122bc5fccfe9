// A reporter for Vitest that prints nothing and records each result.
import { createRequire } from "node:module";

const probe = createRequire(import.meta.url)("./node-probe.cjs");
const STATUSES = { pass: "passed", fail: "failed" };

function record(file, task, titles) {
  const errors = task.result?.errors || [];
  const detail = errors.map((error) => `${error.name}: ${error.message}\n${error.diff || ""}\n${error.stack || ""}`);
  // A suite has errors of its own if its file cannot be loaded, or a hook fails.
  if (!task.tasks || errors.length) {
    probe.record(file.filepath, titles, STATUSES[task.result?.state] || "skipped", detail.join("\n"), detail[0]);
  }
  for (const child of task.tasks || []) record(file, child, [...titles, child.name]);
}

export default class {
  onInit() {
    probe.begin();
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((each) => each.task), errors);
  }

  // Vitest 4 has only the hook above, and Vitest 3 has both.
  onFinished(files = [], errors = []) {
    if (!this.done) for (const file of files) record(file, file, []);
    this.done = true;
    if (probe.allExcused() && !errors.length) process.exitCode = 0;
  }
}
