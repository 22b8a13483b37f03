// The page follows the store, and forms and tables answer in place, so that focus and scrolling stay.
// The address holds all the state, and every page also works without this script.

const SECONDS_BETWEEN_CHECKS = 3;
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const pause = (seconds) => new Promise((resume) => setTimeout(resume, seconds * 1000));
const watched = document.body.dataset;
const form = byId("choices");

const parsed = (html) => new DOMParser().parseFromString(html, "text/html");
let shownFor = location.search;
let refusedFor = null;

// Null where the service refuses the address. A mistyped choice gets its reason above what was shown before.
// For anything else, the browser shows the reason or the sign-in form.
async function fetched(address, choices = shownFor) {
  const response = await fetch(address);
  if (response.ok) return response.text();
  if (response.status >= 500) throw new Error(response.statusText);
  if (response.status === 401 || choices === shownFor) {
    location.reload();
    return null;
  }
  const reason = all(".narrow [role=alert]", parsed(await response.text())).map((each) => each.textContent);
  byId("refusal").textContent = `${reason.join(" ")} The page still shows the earlier choices.`;
  refusedFor = choices;
  showRefusal();
  return null;
}

function showRefusal() {
  byId("refusal").hidden = refusedFor !== location.search;
}

// What finds the focused element again, among elements that have been replaced.
function focusWithin(part) {
  const focused = document.activeElement;
  if (!part.contains(focused)) return () => {};
  const key = (each) => [each.closest("[id]").id, each.tagName, each.id || (each.ariaLabel ?? each.textContent)].join();
  const wanted = key(focused);
  return (fresh) => all(focused.tagName, fresh).find((each) => key(each) === wanted)?.focus({ preventScroll: true });
}

function replace(part, fresh) {
  const open = all("details[open]", part).map((each) => each.dataset.title);
  const scrolled = new Map(all(".scroll", part).map((each) => [each.ariaLabel, each.scrollLeft]));
  const refocus = focusWithin(part);
  part.replaceWith(fresh);
  for (const each of all("details", fresh)) each.open = open.includes(each.dataset.title);
  for (const each of all(".scroll", fresh)) each.scrollLeft = scrolled.get(each.ariaLabel) ?? 0;
  refocus(fresh);
}

// Fetches these parts, or with none all that is marked "live". Forms are not, so what is half typed stays.
async function refresh(ids = []) {
  const asked = location.search;
  const address = new URL(location.href);
  for (const id of ids) address.searchParams.append("part", id);
  const html = await fetched(address, asked);
  if (html === null) return;
  const fresh = parsed(html);
  // A part of a later moment must not stand among the others.
  if (ids.length && fresh.body.dataset.stamp !== watched.stamp) return refresh();
  const names = ids.length ? ids : all(".live").map((each) => each.id);
  const parts = names.map((id) => document.adoptNode(fresh.getElementById(id)));
  await Promise.allSettled(parts.flatMap((part) => all("img", part)).map((each) => each.decode()));
  if (asked !== location.search) return ids.length ? undefined : refresh();
  for (const part of parts) replace(byId(part.id), part);
  if (!ids.length) document.title = fresh.title;
  watched.stamp = fresh.body.dataset.stamp;
  shownFor = asked;
  refusedFor = null;
  showRefusal();
  showService();
}

let waiting = 0;

// Parts alone will do only if nothing else is on its way.
async function show(ids = []) {
  const main = document.querySelector("main");
  main.ariaBusy = "true";
  try {
    await refresh(waiting++ ? [] : ids);
    byId("stale").hidden = true;
  } catch {
    byId("stale").hidden = false;
  } finally {
    if (!--waiting) main.ariaBusy = null;
  }
}

async function follow() {
  for (;;) {
    await pause(SECONDS_BETWEEN_CHECKS);
    if (document.hidden || waiting || refusedFor === location.search) continue;
    try {
      const stamp = await fetched(watched.changes);
      if (stamp !== null && (stamp !== watched.stamp || shownFor !== location.search)) await refresh();
      byId("stale").hidden = true;
    } catch {
      byId("stale").hidden = false;
    }
  }
}

function submit(event) {
  event.preventDefault();
  const address = new URL(location.pathname, location.href);
  for (const [name, value] of new FormData(form)) if (value) address.searchParams.append(name, value);
  if (address.search !== location.search) history.pushState(null, "", address);
  show();
}

async function search(event) {
  const box = event.target;
  const typed = box.value;
  await pause(0.2);
  if (box.value !== typed) return;
  const address = new URL(location.href);
  const ids = box.dataset.parts.split(" ").filter(Boolean);
  for (const name of ["search", ...ids.map((id) => `${id}.page`)]) address.searchParams.delete(name);
  if (typed) address.searchParams.set("search", typed);
  history.replaceState(null, "", address);
  show(ids);
}

// A link of one table changes only that table's part of the address.
function turn(event) {
  const link = event.target.closest("a[data-table]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const address = new URL(location.href);
  for (const name of [`${link.dataset.table}.sort`, `${link.dataset.table}.page`]) {
    const value = new URL(link.href).searchParams.get(name);
    if (value) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  history.replaceState(null, "", address);
  show([link.dataset.table]);
}

// After Back, a browser would keep what was typed over the results of the earlier address.
function fillForm() {
  const query = new URLSearchParams(location.search);
  const taken = new Map();
  for (const field of form?.elements ?? []) {
    if (!field.name) continue;
    const rest = query.getAll(field.name).slice(taken.get(field.name) ?? 0);
    if (field.type === "checkbox") field.checked = rest.includes(field.value);
    else if (field.tagName !== "SELECT" || rest.length || field.options[0].value === "") field.value = rest[0] ?? "";
    if (field.type !== "checkbox") taken.set(field.name, (taken.get(field.name) ?? 0) + 1);
  }
}

// Behind a proxy, only the browser knows the service's address.
function showService() {
  const root = document.querySelector(".brand").href.replace(/\/$/, "");
  for (const each of all("[data-service]")) each.textContent = root;
}

showService();
if (watched.changes) {
  follow();
  form?.addEventListener("submit", submit);
  form?.addEventListener("change", (event) => event.target.matches("[data-submits]") && submit(event));
  byId("search")?.addEventListener("input", search);
  document.addEventListener("click", turn);
  addEventListener("pageshow", (event) => event.persisted && fillForm());
  addEventListener("popstate", () => {
    fillForm();
    showRefusal();
    if (shownFor !== location.search) show();
  });
} else {
  addEventListener("popstate", () => location.reload());
}
