// Drawing a camera's region. The box works out the catchment and the grid, so they are what it will measure.
import { Draft } from "./draft.js";
import { ask, byId, element, say } from "./page.js";
import { zoomable } from "./viewport.js";

const [svg, frame, viewport] = [byId("drawing"), byId("frame"), byId("viewport")];
const HINTS = {
  roi: "Tap the corners of the water, in order. To measure the whole picture, press Clear.",
  barrier: "Tap along the boom, from bank to bank. With no line, all trash in the region counts.",
  upstream: "Tap the water on the side where trash collects.",
  ground: "Tap four or more places on the water, and give each one's position below.",
};
const NAMES = { roi: "the region", barrier: "the barrier", upstream: "upstream", ground_points: "the ground points", full_at: '"Full at"' };
const AXES = { metres: ["x", "y"], degrees: ["latitude", "longitude"] };
const GRAB_PX = 16;

const draft = new Draft(JSON.parse(byId("editor").dataset.drawing));
const tool = () => document.querySelector("[name=tool]:checked").value;
const points = () => draft.now[tool()] ?? [];
let chosen = null; // An index into the tool's points.
let beforeDrag = null;
let preview = {};
let picture = null;
let turn = 0;

function shape(name, attributes, text = "") {
  const made = document.createElementNS(svg.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.textContent = text;
  svg.append(made);
}

const onScreen = ([x, y]) => [x * svg.clientWidth, y * svg.clientHeight];
const path = (list) => list.map(onScreen).join(" ");
const onPicture = (place) => place.map((share) => +Math.min(Math.max(share, 0), 1).toFixed(4));
const snapped = (place) => onPicture(place.map((share, axis) => (Math.abs(share - Math.round(share)) * onScreen([1, 1])[axis] < 6 ? Math.round(share) : share)));

// Dragging the middle of an edge adds a corner there.
function middles() {
  const list = points();
  const count = { roi: list.length > 2 ? list.length : 0, barrier: list.length - 1 }[tool()] ?? 0;
  return list.slice(0, Math.max(count, 0)).map((point, n) => [0, 1].map((axis) => (point[axis] + list[(n + 1) % list.length][axis]) / 2));
}

function draw() {
  svg.replaceChildren();
  if (preview.catchment) shape("polygon", { class: "catchment", points: path(preview.catchment) });
  for (const line of preview.grid ?? []) shape("polyline", { class: "grid", points: path(line) });
  shape("polygon", { class: "roi", points: path(draft.now.roi) });
  shape("polyline", { class: "barrier", points: path(draft.now.barrier) });
  for (const name of Object.keys(HINTS)) {
    draft.now[name].map(onScreen).forEach(([cx, cy], n) => {
      shape("circle", { class: name === tool() && n === chosen ? `${name} chosen` : name, cx, cy, r: name === tool() ? 8 : 4 });
      if (name === "ground") shape("text", { x: cx + 10, y: cy - 8 }, n + 1);
    });
  }
  for (const [cx, cy] of middles().map(onScreen)) shape("circle", { class: `${tool()} middle`, cx, cy, r: 4 });
  say("hint", tool() in HINTS ? `${HINTS[tool()]} Drag a point to move it. Pinch or scroll to zoom.` : "Drag to move a zoomed picture.");
  byId("undo").disabled = !draft.past.length;
  byId("redo").disabled = !draft.future.length;
  byId("delete").disabled = !points()[chosen];
  byId("clear").disabled = !(tool() in HINTS);
}

// All that is typed into a field while it has the focus is one step to undo.
function typed(field, keep) {
  let isOpen = false;
  field.onblur = () => (isOpen = false);
  field.oninput = () => {
    const before = draft.snapshot();
    keep(field.value);
    if (!isOpen) draft.commit(before);
    isOpen = true;
    check();
  };
  return field;
}

function showFields() {
  const { ground, unit, fullAt } = draft.now;
  byId("full-at").value = fullAt;
  byId("unit").value = unit;
  byId("survey").hidden = !ground.length;
  const cell = (n, axis, offset) => {
    const field = element("input", { className: "position", placeholder: axis, ariaLabel: `Point ${n + 1} ${axis}`, value: ground[n][2 + offset] });
    return element("td", {}, typed(field, (text) => (draft.now.ground[n][2 + offset] = text)));
  };
  byId("ground").replaceChildren(
    ...ground.map((_, n) => element("tr", {}, element("td", {}, `Point ${n + 1}`), ...AXES[unit].map((axis, offset) => cell(n, axis, offset)))),
  );
}

async function check() {
  const own = ++turn;
  byId("conflict").hidden = true;
  say("outcome", "");
  say("full-at-problem", draft.fullAtProblem() ?? "", Boolean(draft.fullAtProblem()));
  draw();
  let [answer, problem] = [{}, draft.unfinished()];
  try {
    if (!problem) answer = await (await ask("preview", { ...draft.keys(), full_at: null })).json();
  } catch (error) {
    problem = error.message;
  }
  if (own !== turn) return;
  preview = answer;
  const fit = answer.error_m == null ? "Add a fifth point to test the fit." : `The points fit within ${answer.error_m.toFixed(2)} m.`;
  const metres = answer.grid ? `: ${answer.area_m2.toFixed(0)} m², under a grid of ${answer.grid_m} m. ${fit}` : ".";
  say("preview", problem ?? `The catchment is shaded green${metres}`, Boolean(problem));
  draw();
}

function changed() {
  preview = {};
  showFields();
  check();
}

const step = (change) => () => {
  const before = draft.snapshot();
  change();
  draft.commit(before);
  changed();
};

function add(place, index) {
  if (tool() === "upstream") points().length = 0;
  chosen = Math.min(index, points().length);
  points().splice(chosen, 0, tool() === "ground" ? [...place, "", ""] : place);
}

const view = zoomable(viewport, byId("sheet"), {
  isMoving: () => tool() === "hand" || !picture,
  down(place) {
    beforeDrag = draft.snapshot();
    const under = (others) => others.findIndex((other) => Math.hypot(...onScreen([other[0] - place[0], other[1] - place[1]])) < GRAB_PX);
    const edge = under(middles());
    chosen = under(points());
    if (chosen < 0) add(snapped(place), edge < 0 ? Infinity : edge + 1);
    draw();
  },
  move(place) {
    points()[chosen]?.splice(0, 2, ...snapped(place));
    draw();
  },
  up() {
    draft.commit(beforeDrag);
    changed();
  },
  cancel() {
    [draft.now, chosen] = [beforeDrag, null];
    draw();
  },
});

viewport.onkeydown = (event) => {
  const [list, reach] = [points(), event.shiftKey ? 0.05 : 0.005];
  const way = list[chosen] && { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  const choose = (index) => () => ((chosen = index), draw());
  const action = way
    ? step(() => list[chosen].splice(0, 2, ...onPicture(way.map((own, axis) => list[chosen][axis] + reach * own))))
    : {
        Enter: tool() in HINTS && step(() => add(onPicture(view.middle()), (chosen ?? Infinity) + 1)),
        ".": choose(((chosen ?? -1) + 1) % list.length),
        ",": choose(((chosen ?? 0) + list.length - 1) % list.length),
        Escape: choose(null),
        Delete: () => byId("delete").click(),
        Backspace: () => byId("delete").click(),
      }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
};
addEventListener("keydown", (event) => {
  const key = (event.ctrlKey || event.metaKey) && !event.target.matches("input:not([type=radio])") && event.key.toLowerCase();
  if (key === "z" || key === "y") byId(key === "y" || event.shiftKey ? "redo" : "undo").click();
});

async function retake() {
  try {
    const response = await ask("frame", {});
    const jpeg = await response.blob();
    URL.revokeObjectURL(frame.src);
    frame.src = URL.createObjectURL(jpeg);
    picture = response.headers.get("Picture-Token");
    byId("ground-is-right").checked = false;
  } catch (error) {
    say("outcome", error.message, true);
  }
}

async function save(acceptView) {
  const problem = draft.unfinished() ?? (draft.fullAtProblem() && `"Full at": ${draft.fullAtProblem()}`);
  if (problem || (acceptView && !picture)) return say("outcome", problem ?? 'There is no picture to accept. Press "New picture".', true);
  const terms = { was: draft.saved, picture, accept_view: acceptView, ground_is_right: byId("ground-is-right").checked };
  byId("conflict").hidden = byId("editor").inert = true;
  say("outcome", "Saving…");
  try {
    const changes = draft.changes();
    draft.rebase(await (await ask("region", { ...changes, ...terms })).json(), Object.keys(changes));
    byId("confirm").hidden = true;
    changed();
    say("outcome", `Saved${acceptView ? ", and this view is accepted" : ""}. It applies from the next frame.`);
  } catch (error) {
    const { conflicts, drawing, confirm_ground } = error.answer ?? {};
    if (confirm_ground) byId("confirm").hidden = false;
    if (conflicts) offerChoice(conflicts, drawing, acceptView);
    else say("outcome", `Not saved. ${error.message.charAt(0).toUpperCase()}${error.message.slice(1)}`, true);
  }
  byId("editor").inert = false;
  byId(acceptView ? "accept" : "save").focus();
}

function offerChoice(conflicts, theirs, acceptView) {
  say("outcome", `Not saved. Somebody else has changed ${conflicts.map((key) => NAMES[key]).join(" and ")} since you opened this page.`, true);
  byId("conflict").hidden = false;
  byId("keep-mine").onclick = () => (draft.rebase(theirs), showFields(), save(acceptView));
  byId("take-theirs").onclick = () => (draft.rebase(theirs, conflicts), changed());
}

byId("undo").onclick = () => (draft.undo(), changed());
byId("redo").onclick = () => (draft.redo(), changed());
byId("delete").onclick = step(() => (points().splice(chosen, 1), (chosen = null)));
byId("clear").onclick = step(() => {
  points().length = 0;
  if (tool() in draft.now.isSet) draft.now.isSet[tool()] = true;
});
byId("unit").onchange = step(() => (draft.now.unit = byId("unit").value));
byId("retake").onclick = retake;
byId("save").onclick = () => save(false);
byId("accept").onclick = () => save(true);
typed(byId("full-at"), (text) => (draft.now.fullAt = text));
for (const choice of document.querySelectorAll("[name=tool]")) choice.onchange = () => ((chosen = null), draw());
addEventListener("beforeunload", (event) => (Object.keys(draft.changes()).length || draft.fullAtProblem()) && event.preventDefault());
new ResizeObserver(draw).observe(frame);
changed();
retake();
