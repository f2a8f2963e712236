// Coverage over time, with its gaps named, and with `full_at`, each raised alarm and each change of basis marked.
import { ask, byId, element } from "./page.js";
import { view } from "./viewer.js";

const [holder, marks] = [byId("chart"), byId("marks")];
const fullAt = () => byId("now").dataset.fullAt;
const tone = (mark) => getComputedStyle(mark).getPropertyValue("--tone");
const colour = (name) => getComputedStyle(holder).getPropertyValue(name);
const percent = (_, value) => (value == null ? "–" : `${value.toFixed(1)}%`);
const size = () => ({ width: holder.clientWidth, height: 260 });
const format = (options) => new Intl.DateTimeFormat("en-GB", { timeZone: holder.dataset.zone, ...options }).format;
const [clock, date] = [format({ timeStyle: "short" }), format({ day: "numeric", month: "short", year: "numeric" })];
const moment = format({ dateStyle: "medium", timeStyle: "short" });
const NOTHING = { from: 0, to: 1, columns: [[], [], [], []], events: [], gaps: [], changes: [] };

let shown = NOTHING;
const keyOf = (name) => [...marks.children].find((mark) => mark.dataset.name === name);

function drawGaps({ ctx, bbox, valToPos }) {
  for (const [start, end, name] of shown.gaps) {
    const [left, right] = [Math.max(start, shown.from), Math.min(end, shown.to)].map((at) => valToPos(at, "x", true));
    ctx.fillStyle = getComputedStyle(keyOf(name)).backgroundColor;
    ctx.fillRect(left, bbox.top, right - left, bbox.height);
  }
}

function drawMarks({ ctx, bbox, valToPos }) {
  ctx.save();
  ctx.lineWidth = devicePixelRatio;
  const side = 5 * devicePixelRatio;
  for (const [at, kind] of shown.events) {
    const [x, y] = [valToPos(at, "x", true), bbox.top + 1.6 * side * [...marks.children].indexOf(keyOf(kind))];
    ctx.fillStyle = tone(keyOf(kind));
    ctx.fill(new Path2D(`M${x - side} ${y}h${2 * side}l${-side} ${1.5 * side}z`));
  }
  for (const [at, name] of shown.changes) {
    ctx.strokeStyle = tone(keyOf(name));
    ctx.stroke(new Path2D(`M${valToPos(at, "x", true)} ${bbox.top}v${bbox.height}`));
  }
  if (fullAt()) {
    ctx.strokeStyle = colour("--full");
    ctx.setLineDash([side, side]);
    ctx.stroke(new Path2D(`M${bbox.left} ${valToPos(100 * fullAt(), "y", true)}h${bbox.width}`));
  }
  ctx.restore();
}

const axis = { stroke: colour("--quiet"), grid: { stroke: colour("--rule"), width: 1 }, ticks: { show: false } };
const bound = { width: 0, stroke: `${colour("--water")}40`, value: percent, points: { show: false } };
const tick = (at) => (clock(1000 * at) === "00:00" ? date(1000 * at).replace(/ (?=\d{4})/, "\n") : clock(1000 * at));
const plot = new uPlot(
  {
    ...size(),
    tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), holder.dataset.zone),
    cursor: { drag: { x: false, click: () => {} }, y: false },
    scales: {
      x: { range: () => [shown.from, shown.to] },
      y: { range: (_, __, most) => [0, 1.25 * Math.max(most ?? 0, 100 * fullAt(), 4)] },
    },
    axes: [
      { ...axis, size: 40, space: 60, values: (_, ticks) => ticks.map(tick) },
      { ...axis, size: 46, values: (_, ticks) => ticks.map((value) => (value <= 100 ? `${value}%` : "")) },
    ],
    series: [
      { value: (_, at) => (at == null ? "–" : moment(1000 * at)) },
      { ...bound, label: "Least" },
      { label: "Mean", stroke: colour("--water"), width: 2, value: percent, points: { show: true, size: 3 } },
      { ...bound, label: "Most" },
    ],
    bands: [{ series: [3, 1], fill: `${colour("--water")}40` }],
    hooks: { drawClear: [drawGaps], draw: [drawMarks] },
  },
  NOTHING.columns,
  holder,
);

function key(entries, className, sign) {
  const names = [...new Set(entries.map((entry) => entry.at(-1)))].sort();
  return names.map((name) => {
    const mark = element("span", { className: `${className} ${name.replaceAll(" ", "-")}` }, `${sign}${name.replace("_", " ")}`);
    mark.dataset.name = name;
    return mark;
  });
}

async function load() {
  const answer = await ask(holder.dataset.url).then((response) => response.json(), () => null);
  if (!answer && shown !== NOTHING) return; // The page says that it gets no answer.
  shown = answer ?? NOTHING;
  marks.replaceChildren(...key(shown.events, "alarm", "▼ "), ...key(shown.changes, "alarm", "│ "), ...key(shown.gaps, "gap", ""));
  if (!shown.columns[0].length) marks.append(answer ? " No readings in this time." : "The chart did not load.");
  plot.setData(shown.columns);
  holder.dataset.points = shown.columns[0].length;
}

plot.over.onclick = ({ clientX }) => view({ at: plot.posToVal(clientX - plot.over.getBoundingClientRect().left, "x") });
byId("browse").onclick = () => view({ at: shown.to });
document.addEventListener("refreshed", load);
new ResizeObserver(() => plot.setSize(size())).observe(holder);
load();
