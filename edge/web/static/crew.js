// The form for an extraction: a new one, one that an `emptied` event offers, or a correction.
import { ask, byId, say } from "./page.js";

const dialog = byId("entry");
const form = dialog.querySelector("form");
let entry = null;

// In the site's time, wherever the phone thinks that it is.
const now = () => new Date().toLocaleString("sv-SE", { timeZone: dialog.dataset.zone }).slice(0, 16).replace(" ", "T");
const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

async function send(changes) {
  form.inert = true;
  try {
    await ask(dialog.dataset.url, { id: entry.id, event_id: entry.event_id, ...changes });
    dialog.close();
    document.dispatchEvent(new Event("changed"));
  } catch (error) {
    say("entry-outcome", `Not saved: ${error.message}`, true);
  }
  form.inert = false;
}

document.addEventListener("click", ({ target }) => {
  if (!target.dataset.entry) return;
  const given = JSON.parse(target.dataset.entry);
  entry = { id: newId(), time: now(), kg: "", note: "", emptied: true, ...given };
  for (const name of ["time", "kg", "note"]) form[name].value = entry[name];
  form.escaped.checked = form.kg.disabled = !entry.emptied;
  byId("entry-delete").hidden = !given.id;
  say("entry-outcome", "");
  dialog.showModal();
});
form.escaped.onchange = () => (form.kg.disabled = form.escaped.checked);
form.onsubmit = (event) => {
  event.preventDefault();
  send({ time: form.time.value, kg: form.kg.value, note: form.note.value, emptied: !form.escaped.checked });
};
byId("entry-cancel").onclick = () => dialog.close();
byId("entry-delete").onclick = () => confirm("Delete this entry?") && send({ deleted: true });
