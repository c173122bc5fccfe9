// The diff reader: comments on lines, marks for what was read, unfolding, and the side-by-side view.
import { announce, post, refresh } from "./live.js";

const ROWS = "[data-commentable] [data-line]";
const SAVE_MILLISECONDS = 500;
const UNFOLDED_LINES = 10;
const wholeFiles = new Map();
const unsaved = new Map(); // for the box of each comment that is being typed, the function that saves it
let anchor; // the row at which a choice of several lines began
let timer;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const codeOf = (row) => row.cells[2].textContent;
const rowsOf = (file) => [...file.querySelectorAll("[data-line]")];

// Comments

function save() {
  clearTimeout(timer);
  for (const send of unsaved.values()) send();
  unsaved.clear();
}

export function hasUnsent() {
  return [...document.querySelectorAll(".remark textarea")].some((box) => box.value.trim());
}

function editor(comment) {
  const box = element("textarea", { rows: 2, value: comment.text, ariaLabel: `Comment on line ${comment.number}` });
  const promise = "Saved as you type, and given to the agent when you send the task back.";
  const help = element("small", {}, promise);
  const send = () => post({ action: "comment", ...comment, text: box.value }).then(
    () => Object.assign(help, { textContent: promise, className: "" }),
    (error) => Object.assign(help, { textContent: `Not saved. ${error.message}`, className: "bad" }),
  );
  box.addEventListener("input", () => {
    unsaved.set(box, send);
    clearTimeout(timer);
    timer = setTimeout(save, SAVE_MILLISECONDS);
  });
  box.addEventListener("blur", save);
  return [box, help];
}

function remarkUnder(row, id, ...content) {
  const remark = element("tr", { className: "remark", id: `remark-${id}` }, element("td", { colSpan: 3 }, ...content));
  row.after(remark);
  return remark;
}

// A box that was left empty goes only now, since lines that moved under the pointer would swallow its click.
function dropEmptyBoxes() {
  for (const box of document.querySelectorAll(".remark textarea")) {
    if (!box.value.trim()) box.closest(".remark").remove();
  }
}

function choose(row, extend) {
  const rows = rowsOf(row.closest(".file"));
  if (!extend || !rows.includes(anchor)) anchor = row;
  const [from, to] = [rows.indexOf(anchor), rows.indexOf(row)].sort((a, b) => a - b);
  const chosen = rows.slice(from, to + 1).filter((each) => each.matches(".removed") === row.matches(".removed"));
  for (const old of document.querySelectorAll(".chosen")) old.classList.remove("chosen");
  for (const each of chosen) each.classList.add("chosen");
}

function commentOnChosen() {
  dropEmptyBoxes();
  const rows = [...document.querySelectorAll(".chosen")];
  const { task, commit } = document.getElementById("changes").dataset;
  const comment = {
    id: crypto.randomUUID(), task, version: commit, path: rows[0].closest(".file").dataset.path, text: "",
    number: Number(rows[0].dataset.line), removed: rows[0].matches(".removed"), code: rows.map(codeOf).join("\n"),
  };
  const below = rows.length === 1 && rows[0].nextElementSibling?.querySelector("textarea");
  (below || remarkUnder(rows.at(-1), comment.id, ...editor(comment)).querySelector("textarea")).focus();
}

// Lines move from round to round, so a comment goes to the nearest that reads the same, or else to the nearest.
function place({ sent, ...comment }, note) {
  const file = [...document.querySelectorAll("#changes .file")].find((each) => each.dataset.path === comment.path);
  const lines = comment.code.split("\n");
  const cost = (row) => (codeOf(row) === lines.at(-1) ? 0 : 1e6) + (row.matches(".removed") === comment.removed ? 0 : 0.5)
    + Math.abs(row.dataset.line - (comment.number + lines.length - 1));
  const row = file && rowsOf(file).reduce((best, each) => (best && cost(best) <= cost(each) ? best : each), null);
  if (!row) return;
  const quote = lines.length > 1 || codeOf(row) !== comment.code ? [element("pre", {}, comment.code)] : [];
  const content = sent ? [element("p", { className: "text" }, comment.text), note.cloneNode(true)] : editor(comment);
  remarkUnder(row, comment.id, ...quote, ...content).dataset.sent = sent ? note.textContent : "";
}

function showComments() {
  for (const note of document.querySelectorAll("[data-comment]")) {
    const comment = JSON.parse(note.dataset.comment);
    const shown = document.getElementById(`remark-${comment.id}`);
    if (shown && (!comment.sent || shown.dataset.sent === note.textContent)) continue;
    shown?.remove();
    place(comment, note);
  }
}

function focusRow(row, extend) {
  if (!row) return;
  choose(row, extend);
  row.tabIndex = -1;
  row.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}

const visibleRows = () => [...document.querySelectorAll(ROWS)].filter((row) => row.closest(".file").open);
const stickyHeight = () => parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);

// Puts the focus on the first changed line that is in sight, or below it.
function chooseLine() {
  focusRow(visibleRows().find((row) => !row.matches(".same") && row.getBoundingClientRect().top > stickyHeight() + 40));
}

// Files

function moveToFile(step) {
  const files = [...document.querySelectorAll(".file")].filter((file) => file.checkVisibility());
  const next = files.find((file) => file.getBoundingClientRect().top > stickyHeight() + 2);
  const previous = files.findLast((file) => file.getBoundingClientRect().top < stickyHeight() - 2);
  const file = step > 0 ? next : previous;
  file?.querySelector("summary").focus({ preventScroll: true });
  file?.scrollIntoView();
}

function markPresentFile() {
  const inSight = [...document.querySelectorAll("#changes .file")].find((file) => file.getBoundingClientRect().bottom > stickyHeight());
  (document.activeElement.closest(".file") ?? inSight)?.querySelector("[data-mark]")?.click();
}

async function mark(button) {
  const { path, version } = button.closest(".file").dataset;
  await post({ action: "mark", path, version, undo: button.ariaChecked === "true" });
  await refresh();
}

// A file folds when it is marked as read.
function showMarks() {
  const read = new Set([...document.querySelectorAll("[data-read]")].map((each) => each.dataset.read));
  const buttons = document.querySelectorAll("[data-mark]");
  for (const button of buttons) {
    const file = button.closest(".file");
    const isRead = read.has(file.dataset.path);
    if (button.ariaChecked !== String(isRead)) file.open = !isRead;
    button.ariaChecked = isRead;
    document.querySelector(`[href="#${file.id}"]`).classList.toggle("read", isRead);
  }
  if (buttons.length) document.querySelector("#changes .tally").textContent = `${read.size} of ${buttons.length} read`;
}

async function unfold(button) {
  const gap = button.closest(".gap");
  const address = gap.closest(".file").dataset.whole;
  if (!wholeFiles.has(address)) wholeFiles.set(address, await (await fetch(address)).text());
  const whole = element("div", { innerHTML: wholeFiles.get(address) });
  const isHidden = (row) => Number(row.dataset.line) >= gap.dataset.first && Number(row.dataset.line) <= gap.dataset.last;
  const hidden = [...whole.querySelectorAll(".same")].filter(isHidden);
  const count = button.dataset.unfold === "all" ? hidden.length : Math.min(UNFOLDED_LINES, hidden.length);
  if (button.dataset.unfold === "up") gap.after(...hidden.splice(-count));
  else gap.before(...hidden.splice(0, count));
  if (hidden.length) {
    Object.assign(gap.dataset, { first: hidden[0].dataset.line, last: hidden.at(-1).dataset.line });
    gap.querySelector("[data-unfold=all]").textContent = `${hidden.length} more`;
  } else gap.remove();
  announce();
}

// Side by side, a line that did not change stands in both columns.
function showSplit() {
  const isSplit = localStorage.getItem("split") === "true";
  document.body.classList.toggle("split", isSplit);
  document.querySelector("[data-split]")?.setAttribute("aria-checked", isSplit);
  for (const row of isSplit ? document.querySelectorAll(".same:not(:has(.copy))") : []) {
    row.append(Object.assign(row.cells[2].cloneNode(true), { className: "copy" }));
  }
}

function onClick(event) {
  const target = event.target;
  if (target.matches(`${ROWS} th`)) {
    choose(target.parentElement, event.shiftKey);
    commentOnChosen();
  } else if (target.matches("[data-unfold]")) unfold(target);
  else if (target.matches("[data-mark]")) mark(target);
  else if (target.matches("[data-split]")) {
    localStorage.setItem("split", target.ariaChecked !== "true");
    showSplit();
  } else if (target.closest(".files > a")) document.querySelector(target.closest("a").hash).open = true;
}

function onKey(event) {
  const target = event.target;
  const isDone = event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey));
  if (target.matches(".remark textarea") && isDone) {
    focusRow(visibleRows().findLast((row) => row.compareDocumentPosition(target) & Node.DOCUMENT_POSITION_FOLLOWING));
    dropEmptyBoxes();
  }
  if (!target.matches(ROWS)) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const rows = visibleRows();
  if (step) focusRow(rows[rows.indexOf(target) + step], event.shiftKey);
  else if (event.key === "Enter") commentOnChosen();
  else if (event.key === "Escape") target.blur();
  else return;
  event.preventDefault();
}

export const KEYS = { n: () => moveToFile(1), p: () => moveToFile(-1), c: chooseLine, r: markPresentFile };

export function start() {
  document.addEventListener("click", onClick);
  document.addEventListener("keydown", onKey);
  addEventListener("pagehide", save);
  for (const show of [showMarks, showComments, showSplit]) document.addEventListener("rendered", show);
}
