// Comments on the lines of a task's diff. The browser keeps them, by commit, until the task is sent back.

const ROWS = "[data-commentable] [data-line]";

function storeKey() {
  return `comments ${document.querySelector("[data-commentable]")?.dataset.commit}`;
}

function stored() {
  return JSON.parse(localStorage.getItem(storeKey()) ?? "{}");
}

export function written() {
  return Object.values(stored());
}

export function clear() {
  localStorage.removeItem(storeKey());
}

function placeOf(row) {
  return { path: row.closest(".file").dataset.path, line: Number(row.dataset.line), removed: row.matches(".removed") };
}

function save(row, text) {
  const all = stored();
  const key = JSON.stringify(placeOf(row));
  if (text.trim()) all[key] = { ...placeOf(row), code: row.lastElementChild.textContent, text };
  else delete all[key];
  localStorage.setItem(storeKey(), JSON.stringify(all));
  summarise();
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Returns the box under a row, which is made if there is none.
function boxUnder(row, text = "") {
  if (row.nextElementSibling?.matches(".remark")) return row.nextElementSibling.querySelector("textarea");
  const box = element("textarea", { rows: 2, value: text, ariaLabel: `Comment on line ${row.dataset.line}` });
  const help = element("small", {}, "Kept as you type, and given to the agent when you send the task back.");
  const remark = element("tr", { className: "remark" }, element("td", { colSpan: 3 }, box, help));
  box.addEventListener("input", () => save(row, box.value));
  box.addEventListener("blur", () => box.value.trim() || remark.remove());
  box.addEventListener("keydown", (event) => {
    if (event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey))) focusRow(row);
  });
  row.after(remark);
  return box;
}

function summarise() {
  const all = written();
  const count = document.getElementById("comment-count");
  if (count) Object.assign(count, { textContent: all.length, hidden: !all.length });
  const entries = all.map((each) => element("p", {}, element("code", {}, `${each.path}:${each.line}`), each.text));
  document.getElementById("comment-list")?.replaceChildren(...entries);
}

function restore() {
  const all = stored();
  for (const row of written().length ? document.querySelectorAll(ROWS) : []) {
    const comment = all[JSON.stringify(placeOf(row))];
    if (comment) boxUnder(row, comment.text);
  }
  summarise();
}

function visibleRows() {
  return [...document.querySelectorAll(ROWS)].filter((row) => row.closest(".file").open);
}

function focusRow(row) {
  if (!row) return;
  row.tabIndex = -1;
  row.focus();
}

// Put the focus on the first changed line that is in sight, or below it.
export function chooseLine() {
  const top = parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop) + 40;
  focusRow(visibleRows().find((row) => !row.matches(".same") && row.getBoundingClientRect().top > top));
}

function onKey(event) {
  if (!event.target.matches(ROWS)) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const rows = visibleRows();
  if (step) focusRow(rows[rows.indexOf(event.target) + step]);
  else if (event.key === "Enter") boxUnder(event.target).focus();
  else if (event.key === "Escape") event.target.blur();
  else return;
  event.preventDefault();
}

export function start() {
  document.addEventListener("click", (event) => {
    if (event.target.matches(`${ROWS} th`)) boxUnder(event.target.parentElement).focus();
  });
  document.addEventListener("keydown", onKey);
  document.addEventListener("rendered", restore);
  restore();
}
