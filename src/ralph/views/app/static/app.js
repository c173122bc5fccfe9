// Buttons, dialogs and keys. The server renders every page; this only sends orders and asks for fresh parts.
import * as comments from "./comments.js";
import { follow, load, loadVisible, refresh } from "./live.js";

const TOAST_MILLISECONDS = 5000;
let toastTimer;

function toast(text, failed = false) {
  const element = document.getElementById("toast");
  element.textContent = text;
  element.hidden = !text;
  element.classList.toggle("failed", failed);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), TOAST_MILLISECONDS * (failed ? 2 : 1));
}

// An order is a button's or a form's data attributes, and a form's fields.
function orderOf(source) {
  const { do: action, task, finding, number, undo } = source.dataset;
  const order = { action, task, finding, number: number && Number(number), undo: undo !== undefined };
  for (const field of source.elements ?? []) {
    if (field.name && field.value) order[field.name] = field.type === "number" ? field.valueAsNumber : field.value;
  }
  if (action === "reopen") order.comments = comments.written();
  return order;
}

async function post(order) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch("do", { method: "POST", headers, body: JSON.stringify(order) }).catch(() => {
    throw new Error("Ralph does not answer. Is `ralph ui` still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()).message;
}

async function send(source, button) {
  const order = orderOf(source);
  const refusal = source.querySelector(".refusal");
  button.disabled = true;
  let message;
  try {
    message = await post(order);
  } catch (error) {
    if (refusal) Object.assign(refusal, { textContent: error.message, hidden: false });
    else toast(error.message, true);
    button.disabled = false;
    return;
  }
  if (order.comments) comments.clear();
  if (source.dataset.then) {
    sessionStorage.setItem("toast", message);
    location.assign(source.dataset.then);
    return;
  }
  button.disabled = false;
  if (refusal) {
    refusal.hidden = true;
    source.reset();
    source.closest("dialog").close();
  }
  toast(message);
  await refresh();
  if (["drop", "start"].includes(order.action)) scrollTo(0, 0); // where the command's output shows
}

function onClick(event) {
  const button = event.target.closest("button");
  if (!button) return;
  const { open, close, expand } = button.dataset;
  if (open) document.getElementById(open).showModal();
  else if (close !== undefined) button.closest("dialog").close();
  else if (expand) load(button.closest(".lines"), expand);
  else if (button.dataset.do === "approve" && !("undo" in button.dataset) && comments.written().length) {
    toast("This task has comments that are not sent. Send it back, or empty them first.", true);
  } else if (button.dataset.do) send(button, button);
}

function moveToFile(step) {
  const files = [...document.querySelectorAll(".file")].filter((file) => file.checkVisibility());
  const top = parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);
  const next = files.find((file) => file.getBoundingClientRect().top > top + 2);
  const previous = files.findLast((file) => file.getBoundingClientRect().top < top - 2);
  const file = step > 0 ? next : previous;
  file?.querySelector("summary").focus({ preventScroll: true });
  file?.scrollIntoView();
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
  else if (event.key === "n") moveToFile(1);
  else if (event.key === "p") moveToFile(-1);
  else if (event.key === "c") comments.chooseLine();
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
toast(sessionStorage.getItem("toast") ?? "");
sessionStorage.removeItem("toast");
comments.start();
loadVisible();
follow();
document.body.dataset.ready = "";
