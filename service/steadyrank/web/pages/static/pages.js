// Two conveniences: the page follows new runs, and the search box answers as one types.
// Every page also works without them.

const SECONDS_BETWEEN_CHECKS = 3;
const byId = (id) => document.getElementById(id);
const pause = (seconds) => new Promise((resume) => setTimeout(resume, seconds * 1000));

async function fetched(address) {
  const response = await fetch(address);
  if (response.status === 401 || response.status === 404) location.reload();
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

const parsed = (html) => new DOMParser().parseFromString(html, "text/html");

// Only the parts marked "live" are replaced, so that a half-typed form is left alone.
async function refresh() {
  const address = location.href;
  const fresh = parsed(await fetched(address));
  if (address !== location.href) return; // The search changed meanwhile; the next check tries again.
  for (const part of document.querySelectorAll(".live")) {
    const open = [...part.querySelectorAll("details[open]")].map((each) => each.dataset.title);
    const scrolled = new Map([...part.querySelectorAll(".scroll")].map((each) => [each.ariaLabel, [each.scrollLeft, each.scrollTop]]));
    const replacement = fresh.getElementById(part.id);
    await Promise.all([...document.adoptNode(replacement).querySelectorAll("img")].map((each) => each.decode()));
    part.replaceWith(replacement);
    for (const each of replacement.querySelectorAll("details")) each.open = open.includes(each.dataset.title);
    for (const each of replacement.querySelectorAll(".scroll")) each.scrollTo(...(scrolled.get(each.ariaLabel) ?? [0, 0]));
  }
  document.body.dataset.stamp = fresh.body.dataset.stamp;
}

async function follow() {
  const watched = document.body.dataset;
  for (;;) {
    await pause(SECONDS_BETWEEN_CHECKS);
    if (document.hidden) continue;
    try {
      if ((await fetched(watched.changes)) !== watched.stamp) await refresh();
      byId("stale").hidden = true;
    } catch {
      byId("stale").hidden = false;
    }
  }
}

async function search() {
  const typed = byId("search").value;
  const address = new URL(location.href);
  address.searchParams.set("search", typed);
  history.replaceState(null, "", address);
  await pause(0.2);
  if (byId("search").value !== typed) return;
  address.searchParams.set("part", "matches");
  const matches = parsed(await fetched(address)).getElementById("matches");
  if (byId("search").value === typed) byId("matches").replaceWith(matches);
}

if (document.body.dataset.changes) follow();
byId("search")?.addEventListener("input", () => search().catch(() => (byId("stale").hidden = false)));
byId("modules")?.addEventListener("change", (event) => event.target.form.requestSubmit());
