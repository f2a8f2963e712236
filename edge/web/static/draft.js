// A camera's drawing as it is being edited, with undo and redo, and what of it differs from the config.
const LISTS = { roi: "roi", barrier: "barrier", upstream: "upstream", ground_points: "ground" };
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const listed = (value) => (Array.isArray(value) ? structuredClone(value) : []);

// As people type it: with a decimal comma, or a percent sign. NaN if it is no number.
export const number = (text) => (/^\s*[-+]?(\d+[.,]?\d*|[.,]\d+)\s*%?\s*$/.test(text) ? parseFloat(text.replace(",", ".")) : NaN);

// Each tool has a list of [x, y]. A ground point carries its position as two more items, as they were typed.
function fromConfig(keys) {
  const unit = keys.ground_points?.[0].degrees ? "degrees" : "metres";
  return {
    roi: listed(keys.roi),
    barrier: listed(keys.barrier),
    upstream: keys.upstream ? [listed(keys.upstream)] : [],
    ground: listed(keys.ground_points).map((point) => [...point.image, ...point[unit].map(String)]),
    unit,
    fullAt: keys.full_at ? String(+(100 * keys.full_at).toPrecision(12)) : "",
    isSet: { roi: keys.roi !== null, barrier: keys.barrier !== null },
  };
}

function toConfig({ roi, barrier, upstream, ground, unit, fullAt, isSet }) {
  return {
    roi: roi.length ? roi : isSet.roi ? "all" : null,
    barrier: barrier.length ? barrier : isSet.barrier ? "none" : null,
    upstream: upstream[0] ?? null,
    ground_points: ground.length ? ground.map(([x, y, ...place]) => ({ image: [x, y], [unit]: place.map(number) })) : null,
    full_at: fullAt.trim() ? +(number(fullAt) / 100).toPrecision(12) : null,
  };
}

export class Draft {
  past = [];
  future = [];

  constructor(saved) {
    this.saved = saved;
    this.now = fromConfig(saved);
  }

  keys = () => toConfig(this.now);

  // Only these are saved, so that what somebody else has changed meanwhile stays.
  changes() {
    const before = toConfig(fromConfig(this.saved));
    return Object.fromEntries(Object.entries(this.keys()).filter(([key, value]) => !same(value, before[key])));
  }

  snapshot = () => structuredClone(this.now);

  // One step is done, which began at `before`.
  commit(before) {
    if (same(before, this.now)) return;
    this.past.push(before);
    this.future = [];
  }

  undo = () => this.#step(this.past, this.future);
  redo = () => this.#step(this.future, this.past);

  #step(from, to) {
    if (!from.length) return;
    to.push(this.now);
    this.now = from.pop();
  }

  // The config is now `saved`. Our own changes stay, but for the keys in `dropped`.
  rebase(saved, dropped = []) {
    const ours = Object.keys(this.changes()).filter((key) => !dropped.includes(key));
    const [mine, merged] = [this.now, fromConfig(saved)];
    for (const key of ours) merged[LISTS[key] ?? "fullAt"] = mine[LISTS[key] ?? "fullAt"];
    for (const key of ours) if (key in merged.isSet) merged.isSet[key] ||= mine.isSet[key];
    if (ours.includes("ground_points")) merged.unit = mine.unit;
    if (!same(merged, mine)) this.past = this.future = []; // Undoing would take somebody else's change back.
    [this.saved, this.now, this.future] = [saved, merged, [...this.future]];
  }

  unfinished() {
    const { roi, barrier, upstream, ground, unit } = this.now;
    if ([1, 2].includes(roi.length)) return "A region needs three corners or more.";
    if (barrier.length === 1) return "A barrier needs two points or more.";
    if (barrier.length && !upstream.length) return "Choose Upstream, and tap the side where trash collects.";
    if ([1, 2, 3].includes(ground.length)) return "Square metres need four ground points or more.";
    const blank = ground.findIndex((point) => point.slice(2).map(number).some(Number.isNaN));
    return blank < 0 ? null : `Give point ${blank + 1} its position, as two numbers${unit === "degrees" ? " such as -6.16012 and 106.78921" : " of metres"}.`;
  }

  fullAtProblem() {
    const share = this.keys().full_at;
    return share === null || (share > 0 && share <= 1) ? null : "Type a number from 1 to 100, such as 60.";
  }
}
