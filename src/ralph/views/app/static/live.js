// Talks to the server: sends orders, keeps the page current, and fetches the parts that were left for later.
// All HTML here is the server's own.

// Each part of a live region, with its HTML as the server sent it. One that has not changed is left alone.
const sent = new WeakMap([...document.querySelectorAll("[data-live] > *")].map((part) => [part, part.outerHTML]));
let version = document.body.dataset.version;
let sending = Promise.resolve();
let refreshing = Promise.resolve();
let isQueued = false;
let isBehind = false;

async function deliver(order) {
  const body = JSON.stringify(order);
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body, keepalive: body.length < 15000 };
  const response = await fetch("do", request).catch(() => {
    throw new Error("Ralph does not answer. Is `ralph ui` still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()).message;
}

// Orders go out one at a time, so that a comment is saved before its task is sent back.
export function post(order) {
  const answer = sending.then(() => deliver(order));
  sending = answer.catch(() => {});
  return answer;
}

export function announce() {
  loadVisible();
  tick();
  document.dispatchEvent(new Event("rendered"));
}

async function load(holder) {
  const address = holder.dataset.load;
  delete holder.dataset.load;
  try {
    const response = await fetch(address);
    holder[response.ok ? "innerHTML" : "textContent"] = await response.text();
  } catch {
    holder.dataset.load = address;
    return;
  }
  announce();
}

function loadVisible() {
  for (const holder of document.querySelectorAll("[data-load]")) {
    if (!holder.closest("details:not([open])")) load(holder);
  }
}

function duration(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (number) => String(number).padStart(2, "0");
  if (hours) return `${hours}h ${two(minutes)}m`;
  return minutes ? `${minutes}m ${two(rest)}s` : `${rest}s`;
}

function tick() {
  for (const clock of document.querySelectorAll("[data-since]")) {
    clock.textContent = duration(Math.max(Date.now() / 1000 - clock.dataset.since, 0));
  }
}

// Chooses what stands for a fresh part: the old one, if it is the same or is being used.
function successor(fresh, olds) {
  const same = olds.find((old) => sent.get(old) === fresh.outerHTML);
  const namesake = olds.find((old) => old.id && old.id === fresh.id);
  if (same) return same;
  if (namesake?.matches("dialog[open], :has(textarea:focus)")) {
    isBehind = true;
    namesake.querySelector("#comment-list")?.replaceChildren(...(fresh.querySelector("#comment-list")?.children ?? []));
    return namesake;
  }
  sent.set(fresh, fresh.outerHTML);
  for (const fold of namesake?.querySelectorAll("details[id]") ?? []) {
    fresh.querySelector(`#${fold.id}`)?.toggleAttribute("open", fold.open);
  }
  const draft = namesake?.matches("dialog") && namesake.querySelector("textarea");
  if (draft) fresh.querySelector("textarea").value = draft.value;
  return fresh;
}

function update(region, fresh) {
  const olds = new Set(region.children);
  const parts = [...fresh.children].map((part) => {
    const chosen = successor(part, [...olds]);
    olds.delete(chosen);
    return chosen;
  });
  for (const old of olds) old.remove();
  parts.forEach((part, index) => region.children[index] === part || region.insertBefore(part, region.children[index]));
}

async function fetchPage() {
  isQueued = false;
  const response = await fetch(location.href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const [x, y, focused] = [scrollX, scrollY, document.activeElement.id];
  isBehind = false;
  for (const fresh of page.querySelectorAll("[data-live]")) update(document.getElementById(fresh.id), fresh);
  version = page.body.dataset.version;
  document.getElementById(focused)?.focus({ preventScroll: true });
  announce();
  scrollTo(x, y);
}

// One fetch at a time, and at most one waiting behind it.
export function refresh() {
  if (!isQueued) {
    isQueued = true;
    refreshing = refreshing.then(fetchPage).catch(() => {});
  }
  return refreshing;
}

export function follow() {
  const offline = document.getElementById("offline");
  let events;
  // A browser keeps only six connections to a server, so a tab that is out of sight gives up its own.
  function connect() {
    events?.close();
    if (document.hidden) return;
    events = new EventSource("events");
    events.onmessage = (message) => {
      offline.hidden = true;
      if (message.data !== version) refresh();
    };
    events.onerror = () => setTimeout(() => (offline.hidden = events.readyState === EventSource.OPEN), 1000);
  }
  document.addEventListener("visibilitychange", connect);
  document.addEventListener("toggle", loadVisible, true);
  for (const name of ["close", "focusout"]) document.addEventListener(name, () => isBehind && refresh(), true);
  setInterval(tick, 1000);
  connect();
}
