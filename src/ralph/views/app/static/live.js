// Keeps the page current, and fetches the parts that were left for later. All HTML here is the server's own.

// Each live region's HTML as the server last sent it. One that has not changed is left alone.
const sent = new Map([...document.querySelectorAll("[data-live]")].map((region) => [region.id, region.innerHTML]));
let version = document.body.dataset.version;
let refreshing = Promise.resolve();
let isQueued = false;
let isBehind = false;

function announce() {
  loadVisible();
  document.dispatchEvent(new Event("rendered"));
}

export async function load(holder, address) {
  delete holder.dataset.load;
  try {
    const response = await fetch(address);
    const text = await response.text();
    if (response.ok) holder.innerHTML = text;
    else holder.textContent = text;
  } catch {
    holder.dataset.load = address;
    return;
  }
  announce();
}

export function loadVisible() {
  for (const holder of document.querySelectorAll("[data-load]")) {
    if (!holder.closest("details:not([open])")) load(holder, holder.dataset.load);
  }
}

function isInUse(region) {
  return region.querySelector("dialog[open], textarea:focus") !== null;
}

function replace(region, fresh) {
  const folds = [...region.querySelectorAll("details[id]")].map((each) => [each.id, each.open]);
  const drafts = [...region.querySelectorAll("dialog textarea")].map((each) => [each.closest("dialog").id, each.value]);
  const focused = region.contains(document.activeElement) ? document.activeElement.id : "";
  sent.set(region.id, fresh.innerHTML);
  // A commit's diff never changes, so it stays as the user has unfolded it.
  const [oldDiff, newDiff] = [region, fresh].map((each) => each.querySelector("#changes"));
  if (oldDiff && newDiff && oldDiff.cloneNode().isEqualNode(newDiff.cloneNode())) newDiff.replaceWith(oldDiff);
  region.replaceChildren(...fresh.childNodes);
  for (const [id, open] of folds) document.getElementById(id)?.toggleAttribute("open", open);
  for (const [id, text] of drafts) document.querySelector(`#${id} textarea`).value = text;
  document.getElementById(focused)?.focus({ preventScroll: true });
}

async function fetchPage() {
  isQueued = false;
  const response = await fetch(location.href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const [x, y] = [scrollX, scrollY];
  isBehind = false;
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const region = document.getElementById(fresh.id);
    if (fresh.innerHTML === sent.get(fresh.id)) continue;
    if (isInUse(region)) isBehind = true;
    else replace(region, fresh);
  }
  version = page.body.dataset.version;
  scrollTo(x, y);
  announce();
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
  connect();
}
