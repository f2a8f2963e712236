// Strokes go to the server one change at a time. Each answer is the mask, and means that the strokes are saved.
import { ask, byId, say } from "/static/page.js";
import { zoomable } from "/static/viewport.js";

const [easel, picture, list] = [byId("easel"), byId("picture"), byId("pictures")];
const colours = JSON.parse(easel.dataset.colours);
const tools = [...document.querySelectorAll("[name=tool]")];
const tool = () => tools.find((choice) => choice.checked).value;
const STATES = { new: "", painted: "painted", accepted: "✓ accepted", changed: "changed since it was accepted" };
const MOST_POINTS = 2000;

let open = null; // The picture's option, with its strokes, what was undone, and what the server has.
let stroke = null;
let pending = Promise.resolve();

function drawStrokes() {
  const canvas = Object.assign(byId("strokes"), { width: picture.naturalWidth, height: picture.naturalHeight });
  const pen = Object.assign(canvas.getContext("2d"), { lineCap: "round", lineJoin: "round" });
  for (const { paint, radius, points } of [...(open?.strokes ?? []), ...(stroke ? [stroke] : [])]) {
    pen.globalCompositeOperation = paint === "eraser" ? "destination-out" : "source-over";
    pen.strokeStyle = `rgb(${colours[paint] ?? colours.water})`;
    pen.lineWidth = 2 * radius * canvas.width;
    pen.stroke(new Path2D(`M${[points[0], ...points].map(([x, y]) => [x * canvas.width, y * canvas.height]).join("L")}`));
  }
  byId("undo").disabled = !open?.strokes.length;
  byId("redo").disabled = !open?.undone.length;
}

function showStates() {
  for (const [n, option] of [...list.options].entries()) {
    option.textContent = `${n + 1}. ${option.dataset.name} ${STATES[option.dataset.state]}`;
  }
  const count = list.querySelectorAll("[data-state=accepted], [data-state=changed]").length;
  say("accepted", `${count} of ${list.length} pictures accepted.${count < 5 ? " Five are enough to start." : ""}`);
  byId("withdraw").hidden = !["accepted", "changed"].includes(open?.option.dataset.state);
}

async function showMask(own, response) {
  const mask = await createImageBitmap(await response.blob());
  const hasChanged = own.option.dataset.state !== response.headers.get("Picture-State");
  own.option.dataset.state = response.headers.get("Picture-State");
  if (own !== open) return showStates();
  Object.assign(byId("mask"), { width: mask.width, height: mask.height }).getContext("2d").drawImage(mask, 0, 0);
  easel.dataset.shown = `${list.selectedIndex + 1} ${own.strokes.length}`;
  say("outcome", { accepted: "Accepted.", new: "" }[own.option.dataset.state] ?? "Saved. Accept it when the mask is right.");
  if (hasChanged) showStates();
}

function inTurn(action) {
  pending = pending.then(action).catch((error) => say("outcome", error.message, true));
}

async function save(own) {
  const strokes = own.strokes;
  if (strokes === own.saved) return;
  const response = await ask(`pictures/${own.option.value}/strokes`, { strokes, revision: own.revision });
  Object.assign(own, { saved: strokes, revision: own.revision + 1 });
  await showMask(own, response);
}

function change(strokes, undone) {
  const own = Object.assign(open, { strokes, undone });
  drawStrokes();
  inTurn(() => save(own));
}

const show = () => inTurn(async () => {
  const option = [...list.options].find((own) => `#${own.value}` === location.hash) ?? list.options[0];
  if (open) await save(open);
  open = stroke = null;
  option.selected = true;
  byId("mask").width = 0;
  say("outcome", "Looking at the picture…");
  picture.src = `pictures/${option.value}.jpg`;
  const { strokes, revision } = await (await ask(`pictures/${option.value}/strokes`)).json();
  await picture.decode().catch(() => {}); // The request for its mask says what is wrong with it.
  view.reset();
  const own = (open = { option, strokes, revision, saved: strokes, undone: [] });
  drawStrokes();
  showStates();
  await showMask(own, await ask(`pictures/${option.value}/mask.png`));
});

const view = zoomable(byId("viewport"), byId("sheet"), {
  isMoving: () => tool() === "hand",
  down(place) {
    if (open) stroke = { paint: tool(), radius: byId("size").value / 2 / byId("sheet").clientWidth, points: [] };
    this.move(place);
  },
  move(place) {
    if (!stroke || stroke.points.length >= MOST_POINTS) return;
    stroke.points.push(place.map((share) => +Math.min(Math.max(share, -1), 2).toFixed(4)));
    drawStrokes();
  },
  up() {
    const done = stroke;
    stroke = null;
    if (done) change([...open.strokes, done], []);
  },
  cancel() {
    stroke = null;
    drawStrokes();
  },
});

const turn = (by) => (location.hash = list.options[(list.selectedIndex + by + list.length) % list.length].value);
const resize = (by) => (byId("size").valueAsNumber += by);
const decide = (action) => () => {
  const own = open;
  if (own) inTurn(async () => {
    await save(own);
    await showMask(own, await ask(`pictures/${own.option.value}/${action}`, { revision: own.revision }));
    if (action === "accept" && own === open && list.length > 1) turn(1);
  });
};
byId("undo").onclick = () => change(open.strokes.slice(0, -1), [...open.undone, open.strokes.at(-1)]);
byId("redo").onclick = () => change([...open.strokes, open.undone.at(-1)], open.undone.slice(0, -1));
byId("previous").onclick = () => turn(-1);
byId("next").onclick = () => turn(1);
byId("accept").onclick = decide("accept");
byId("withdraw").onclick = decide("withdraw");
list.onchange = () => turn(0);

const BUTTONS = { z: "undo", y: "redo", m: "show", n: "next", p: "previous", a: "accept" };
addEventListener("keydown", (event) => {
  const key = event.shiftKey && event.key.toLowerCase() === "z" ? "y" : event.key.toLowerCase();
  const isBrowsers = event.altKey || ((event.ctrlKey || event.metaKey) && !"zy".includes(key));
  if (isBrowsers || event.target === list) return;
  if (key in BUTTONS) byId(BUTTONS[key]).click();
  else if ("[]".includes(key)) resize(key === "[" ? -3 : 3);
  else tools[key - 1]?.click();
});
addEventListener("hashchange", show);
addEventListener("beforeunload", (event) => open && open.saved !== open.strokes && event.preventDefault());
for (const [paint, colour] of Object.entries(colours)) easel.querySelector(`.paint-${paint}`).style.setProperty("--paint", `rgb(${colour})`);
show();
