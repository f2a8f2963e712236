// Zooming and moving a picture by pinch, wheel, buttons or keys. One finger or the left button goes to the tool.
import { byId } from "./page.js";

const MOST_ZOOM = 16;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

// `sheet` holds the picture, inside `viewport`. The tool is given places as fractions of the picture.
export function zoomable(viewport, sheet, tool) {
  const pointers = new Map();
  let [zoom, left, top] = [1, 0, 0]; // The sheet's corner, in viewports.
  let isDrawing = false;

  function apply() {
    [left, top] = [left, top].map((edge) => clamp(edge, 1 - zoom, 0));
    Object.assign(sheet.style, { width: `${100 * zoom}%`, height: `${100 * zoom}%`, left: `${100 * left}%`, top: `${100 * top}%` });
  }

  function within(box, x, y) {
    const { left, top, width, height } = box.getBoundingClientRect();
    return [(x - left) / width, (y - top) / height];
  }

  // What was at `from` comes to lie at `to`.
  function move(factor, from = [0.5, 0.5], to = from) {
    const grown = clamp(zoom * factor, 1, MOST_ZOOM) / zoom;
    [zoom, left, top] = [zoom * grown, to[0] - (from[0] - left) * grown, to[1] - (from[1] - top) * grown];
    apply();
  }

  function grip() {
    const [one, two = one] = pointers.values();
    return [Math.hypot(one[0] - two[0], one[1] - two[1]) || 1, within(viewport, (one[0] + two[0]) / 2, (one[1] + two[1]) / 2)];
  }

  viewport.onpointerdown = (event) => {
    if (event.button > 1) return;
    pointers.set(event.pointerId, [event.clientX, event.clientY]);
    viewport.setPointerCapture(event.pointerId);
    if (isDrawing) tool.cancel();
    isDrawing = pointers.size === 1 && event.button === 0 && !tool.isMoving();
    if (isDrawing) tool.down(within(sheet, event.clientX, event.clientY));
  };
  viewport.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return;
    const [spanBefore, from] = grip();
    pointers.set(event.pointerId, [event.clientX, event.clientY]);
    const [span, to] = grip();
    if (isDrawing) tool.move(within(sheet, event.clientX, event.clientY));
    else move(span / spanBefore, from, to);
  };
  viewport.onpointerup = viewport.onpointercancel = (event) => {
    pointers.delete(event.pointerId);
    if (isDrawing) tool[event.type === "pointerup" ? "up" : "cancel"]();
    isDrawing = false;
  };
  viewport.addEventListener("wheel", (event) => {
    if (zoom === 1 && event.deltaY > 0) return; // The page scrolls.
    event.preventDefault();
    move(Math.exp(-clamp(event.deltaY, -100, 100) / 300), within(viewport, event.clientX, event.clientY));
  });
  byId("zoom-in").onclick = () => move(1.5);
  byId("zoom-out").onclick = () => move(1 / 1.5);
  addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.target.matches("input:not([type=radio]), select")) return;
    const step = event.target === viewport && { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5, 0: 1 / MOST_ZOOM }[event.key];
    if (!step && !factor) return;
    event.preventDefault();
    move(factor ?? 1, [0.5, 0.5], step ? step.map((way) => 0.5 + 0.1 * way) : undefined);
  });
  const picture = sheet.querySelector("img");
  picture.addEventListener("load", () => viewport.style.setProperty("--shape", picture.naturalWidth / picture.naturalHeight));
  return {
    reset: () => move(1 / MOST_ZOOM),
    middle: () => [(0.5 - left) / zoom, (0.5 - top) / zoom],
  };
}
