// What every page's script needs.
const PATIENCE_MS = 60_000;

export const byId = (id) => document.getElementById(id);

export function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

// A problem is brought into view, since on a phone it may lie below the fold.
export function say(id, text, isProblem = false) {
  const place = byId(id);
  place.textContent = text.charAt(0).toUpperCase() + text.slice(1);
  place.classList.toggle("problem", isProblem);
  if (isProblem && place.role === "alert") place.scrollIntoView({ block: "nearest" });
}

// With a body, it is a change. Throws an Error in plain words, which has the server's whole `answer`.
export async function ask(path, body) {
  const options = { headers: { "Content-Type": "application/json" }, signal: AbortSignal.timeout(PATIENCE_MS) };
  if (body) Object.assign(options, { method: "POST", body: JSON.stringify(body) });
  const response = await fetch(new URL(path, location.origin + location.pathname), options).catch(() => null);
  if (response?.ok) return response;
  const answer = (await response?.json().catch(() => null)) ?? { error: "There was no answer. Check the connection, and try again." };
  throw Object.assign(new Error(answer.error), { answer });
}
