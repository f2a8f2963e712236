// Fetches the page again when a reading is due, and swaps the parts that changed.
// With no answer, the ages go on counting, and a verdict that is no longer backed becomes "Unknown".
const PATIENCE_SECONDS = 30;
const stale = document.getElementById("stale");
let loaded = Date.now();
let unansweredSince = null;
let timer;

const controls = (part) => [...part.querySelectorAll("a, button")];
const since = (time) => Math.abs(Date.now() - time) / 1000;

function span(seconds) {
  const units = [["s", 1, 90], ["min", 60, 90], ["h", 3600, 48], ["days", 86400, Infinity]];
  const [name, length] = units.find(([, length, limit]) => seconds < limit * length);
  return `${Math.round(seconds / length)}\u00a0${name}`;
}

function withdraw(card, why) {
  const was = card.dataset.verdict;
  card.classList.replace(was, "unknown");
  card.dataset.verdict = "unknown";
  const word = Object.assign(document.createElement("strong"), { textContent: "Unknown" });
  card.querySelector(".said").replaceChildren(word, `: ${why}; it was ${was}.`);
}

function grow() {
  const elapsed = since(loaded);
  for (const age of document.querySelectorAll("[data-age]")) {
    age.textContent = `${span(Number(age.dataset.age) + elapsed)} ago`;
  }
  if (!stale.hidden) stale.textContent = `No answer. This page is ${span(elapsed)} old.`;
  const givenUp = unansweredSince !== null && since(unansweredSince) > PATIENCE_SECONDS;
  for (const card of document.querySelectorAll("[data-verdict]:not([data-verdict=unknown])")) {
    if (givenUp) withdraw(card, "this page gets no answer");
    else if (elapsed > (card.dataset.holdsFor ?? Infinity)) withdraw(card, "there is no recent reading");
  }
}

async function refresh() {
  clearTimeout(timer);
  if (document.hidden) return;
  unansweredSince ??= Date.now();
  grow();
  let seconds = 10;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(1000 * PATIENCE_SECONDS) });
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    loaded = Date.now();
    unansweredSince = null;
    stale.hidden = true;
    seconds = page.body.dataset.refresh;
    for (const part of page.querySelectorAll("[data-live]")) {
      const shown = document.getElementById(part.id);
      if (!shown || shown.isEqualNode(part)) continue;
      document.adoptNode(part);
      await part.querySelector("img:not([loading])")?.decode().catch(() => {}); // So that the picture does not blink.
      const focused = controls(shown).indexOf(document.activeElement);
      shown.replaceWith(part);
      controls(part)[focused]?.focus({ preventScroll: true });
    }
    document.dispatchEvent(new Event("refreshed"));
  } catch {
    stale.hidden = false;
    grow();
  }
  clearTimeout(timer);
  timer = setTimeout(refresh, 1000 * seconds);
}

timer = setTimeout(refresh, 1000 * document.body.dataset.refresh);
setInterval(() => document.hidden || grow(), 1000);
document.addEventListener("visibilitychange", refresh);
document.addEventListener("changed", refresh);
