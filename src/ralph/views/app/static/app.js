// Buttons, dialogs and keys. The server renders every page; this only sends orders and asks for fresh parts.
import { announce, follow, post, refresh } from "./live.js";
import * as reader from "./reader.js";

const TOAST_MILLISECONDS = 8000;
let toastTimer;

// With `undo`, the toast has a button that takes that order back.
function toast({ text = "", failed = false, undo }) {
  const element = document.getElementById("toast");
  const [words, button] = element.children;
  words.textContent = text;
  element.hidden = !text;
  element.classList.toggle("failed", failed);
  button.hidden = !undo;
  if (undo) Object.assign(button.dataset, { do: undo.action, task: undo.task, stamp: undo.stamp, key: "u" });
  else delete button.dataset.key;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), TOAST_MILLISECONDS);
}

// An order is a button's or a form's data attributes, and a form's fields.
function orderOf(source) {
  const { do: action, task, stamp, id, path, version, number, undo } = source.dataset;
  const order = { action, task, stamp, id, path, version, number: number && Number(number), undo: undo !== undefined };
  for (const field of source.elements ?? []) {
    if (field.type === "checkbox") order[field.name] = field.checked;
    else if (field.name && field.value) order[field.name] = field.type === "number" ? field.valueAsNumber : field.value;
  }
  return order;
}

async function send(source, button) {
  const order = orderOf(source);
  const refusal = source.querySelector(".refusal");
  let text;
  button.disabled = true;
  try {
    text = await post(order);
  } catch (error) {
    if (refusal) Object.assign(refusal, { textContent: error.message, hidden: false });
    else toast({ text: error.message, failed: true });
    button.disabled = false;
    return;
  }
  if (source.dataset.then) {
    sessionStorage.setItem("toast", JSON.stringify({ text, undo: order.action === "approve" ? order : undefined }));
    location.assign(source.dataset.then);
    return;
  }
  button.disabled = false;
  if (refusal) {
    refusal.hidden = true;
    source.reset();
    source.closest("dialog").close();
  }
  toast({ text });
  await refresh();
  if (["drop", "start"].includes(order.action)) scrollTo(0, 0); // where the command's output shows
}

function onClick(event) {
  const button = event.target.closest("button");
  if (!button) return;
  const { open, close, undo } = button.dataset;
  if (open) document.getElementById(open).showModal();
  else if (close !== undefined) button.closest("dialog").close();
  else if (button.dataset.do === "approve" && undo === undefined && (reader.hasUnsent() || document.getElementById("comment-count"))) {
    toast({ text: "This task has comments that are not sent. Send it back, or empty them first.", failed: true });
  } else if (button.dataset.do) send(button, button);
}

function onKey(event) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.target.closest("form")?.querySelector(".buttons :last-child").click();
    return;
  }
  const isBusy = event.target.matches("textarea, input") || document.querySelector("dialog[open]");
  if (isBusy || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const target = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (target) target.click();
  else if (Object.hasOwn(reader.KEYS, event.key)) reader.KEYS[event.key]();
  else return;
  event.preventDefault();
}

document.addEventListener("click", onClick);
document.addEventListener("keydown", onKey);
document.addEventListener("submit", (event) => {
  event.preventDefault();
  send(event.target, event.target.querySelector(".buttons :last-child"));
});

const current = document.querySelector("#queue [aria-current]");
const queue = document.getElementById("queue");
if (current) queue.scrollTop = current.offsetTop - queue.clientHeight / 2;
toast(JSON.parse(sessionStorage.getItem("toast") ?? "{}"));
sessionStorage.removeItem("toast");
reader.start();
announce();
follow();
if (location.hash === "#reopen") document.querySelector("[data-open=reopen]")?.click();
document.body.dataset.ready = "";
