// One reading with its picture, and those before and after it.
import { ask, byId, say } from "./page.js";

const [viewer, picture, overlay] = [byId("viewer"), byId("viewed"), byId("overlay")];
let shown = null;
let turn = 0;

function showPicture() {
  picture.hidden = overlay.parentNode.hidden = !shown.picture;
  byId("no-picture").hidden = Boolean(shown.picture);
  if (shown.picture) picture.src = shown.picture + (overlay.checked ? "" : "&plain=1");
}

export async function view(query) {
  const own = ++turn;
  if (!viewer.open) {
    picture.hidden = true;
    for (const id of ["viewed-time", "viewed-said"]) say(id, "");
    viewer.showModal();
  }
  try {
    const reading = await (await ask(`${viewer.dataset.url}?${new URLSearchParams(query)}`)).json();
    if (own !== turn) return;
    shown = reading;
    picture.removeAttribute("src"); // Never the last picture under this reading's time.
    showPicture();
    say("viewed-time", shown.time);
    say("viewed-said", shown.said);
    say("viewer-outcome", "");
    for (const way of ["earlier", "later"]) byId(`${way}-reading`).ariaDisabled = !shown[way];
    byId("this-is-full").hidden = !shown.full_at;
  } catch (error) {
    say("viewer-outcome", error.message, true);
  }
}

const go = (way) => shown?.[way] && view({ id: shown[way] });
byId("earlier-reading").onclick = () => go("earlier");
byId("later-reading").onclick = () => go("later");
viewer.onkeydown = (event) => go({ ArrowLeft: "earlier", ArrowRight: "later" }[event.key]) && event.preventDefault();
overlay.onchange = showPicture;
byId("this-is-full").onclick = async ({ target }) => {
  try {
    await ask(target.dataset.url, { full_at: shown.full_at });
    say("viewer-outcome", `Saved. The barrier now counts as full at ${(100 * shown.full_at).toFixed(1)}%.`);
  } catch (error) {
    say("viewer-outcome", error.message, true);
  }
};
document.addEventListener("click", ({ target }) => {
  const id = target.closest("[data-reading]")?.dataset.reading;
  if (id) view({ id });
});
