// A card of charts that share one time axis, one cursor and one zoom.

import { get } from "./api.js";
import { chips, fill, h } from "./dom.js";
import { plot } from "./plot.js";
import { exact, isRate, measure, pointName, unsaid } from "./words.js";

const HOUR = 3_600_000;
const RANGES = [[1, "1 h"], [6, "6 h"], [24, "24 h"], [168, "7 days"], [720, "30 days"]];
const RELOADS_IN_RANGE = 20_000; // a day is loaded again at each refresh, and a month every two minutes
const SHORTEST = 60_000;
const LEAST_DRAG = 8; // pixels
export const MOST_LINES = 6; // there are as many colours

/**
 * Each chart is a list of series, {device, attribute}, of which the first may be a piece of evidence.
 * `window(length)` gives {since, until, marked?, chosen?}. All are in milliseconds. The card's `show` changes the charts.
 * `own` names a range that comes first, in place of the shortest two so that a phone has room. For it, `window` is given no length.
 * `above` is drawn first on the same axis, and `pick` hears of the time that a click or a tap chooses.
 */
export function chartsCard(view, charts, window, { title = "Readings", own, above, pick } = {}) {
  const memory = (view.memory.charts ??= { hours: own ? 0 : 24, zoom: null });
  const [stack, legend] = [h(".charts"), h(".legend")];
  let figures = new Map();
  let loadedAt = 0;
  let namesDevices = false;
  const range = () => ({ ...window(memory.hours * HOUR), ...memory.zoom });
  const load = async (which = [...figures.values()]) => {
    const wanted = range();
    loadedAt = Date.now();
    zoomOut.hidden = !memory.zoom;
    await Promise.all([above, ...which].map((figure) => figure?.load(wanted)));
    figures.forEach((figure) => figure.draw());
    above?.draw(together.start(wanted));
    fill(legend, Object.entries(KEYS).map(([kind, text]) => card.querySelector(`svg .${kind}`) && h("span", h(`i.${kind}`), text)));
  };
  const together = {
    start: (range) => (memory.zoom ? range.since : startOf([...figures.values()].flatMap((figure) => (figure.series[0].relation ? [] : figure.lines)), range)),
    namesDevices: () => namesDevices,
    pick,
    point: (time) => figures.forEach((figure) => figure.point(time)),
    zoom: (zoom) => ((memory.zoom = zoom), load()),
  };
  const zoomOut = h("button.plain", { onclick: () => together.zoom(null) }, "Zoom out");
  const ranges = chips(own ? [[0, own], ...RANGES.slice(2)] : RANGES, memory.hours, (hours) => ((memory.hours = hours), together.zoom(null)));
  const card = h("section.card", h(".heading", h("h2", title), h(".buttons", zoomOut, ranges)), above?.element, stack, legend);
  card.reload = () => load();
  card.zoomOut = () => together.zoom(null);
  card.show = (wanted) => {
    const key = (chart) => JSON.stringify(chart.map((each) => [each.device, each.attribute, showsTotal(each)]));
    card.hidden = !wanted.length;
    if (String(wanted.map(key)) === String([...figures.keys()])) return;
    const old = figures;
    namesDevices = new Set(wanted.flat().map((each) => each.device)).size > 1;
    figures = new Map(wanted.map((chart) => [key(chart), old.get(key(chart)) ?? new Figure(chart, together)]));
    fill(stack, [...figures.values()].map((figure) => figure.element));
    load([...figures.values()].filter((figure) => !figure.turn)); // the words do not wait for it
  };
  const length = ({ since, until }) => until - since;
  view.updates.push(() => void (Date.now() - loadedAt > (memory.hours * HOUR || length(window(0))) / RELOADS_IN_RANGE && load()));
  card.show(charts);
  return card;
}

/** A young series fills the width, or its readings would pile up at the edge. */
function startOf(lines, { since, until }) {
  const born = Math.min(...lines.map((line) => 1000 * line.first_at));
  return born < until ? Math.max(since, Math.min(born - (until - born) / 30, until - SHORTEST)) : since;
}

/** One chart with no controls. */
export function smallChart(series, range) {
  const together = { start: (range) => startOf(figure.lines, range), namesDevices: () => series.some((each) => each.device !== series[0].device), point: (time) => figure.point(time), zoom: () => {} };
  const figure = new Figure(series, together);
  figure.load(range).then(() => figure.draw());
  return h(".charts", figure.element);
}

const KEYS = { running: "Running", idle: "Off", high: "High risk", medium: "Medium risk", band: "Expected", limit: "Limit", outside: "Out of bounds", marked: "Incident" };

/** Series that measure the same thing in the same unit share a chart. */
export function byQuantity(series) {
  const groups = new Map();
  for (const each of series) {
    const unit = each.unit ?? (each.quantity === "position" ? "%" : null); // a valve that has never opened shows no scale
    const key = JSON.stringify([each.quantity && unit ? each.quantity : each.attribute, unit]);
    groups.set(key, [...(groups.get(key) ?? []), each]);
  }
  const split = (group) => (group.length ? [group.slice(0, MOST_LINES), ...split(group.slice(MOST_LINES))] : []);
  return [...groups.values()].flatMap(split);
}

/** A hard limit on a counter is drawn on what it applies to: the total, or the increase. */
const showsTotal = (series) => series.total || (series.detector === "hard_limits" && !isRate(series)) || null;

class Figure {
  turn = 0;
  lines = [];

  constructor(series, together) {
    Object.assign(this, { series, together });
    this.caption = h("figcaption", h("strong", pointName(series[0])));
    this.plot = h(".plot", { role: "img", "aria-label": `A chart of ${series.map((each) => each.attribute).join(", ")}` });
    [this.note, this.cursor, this.tip, this.drag] = [h("p.muted", "Loading…"), h(".cursor"), h(".tip"), h(".drag")];
    const stage = h(".stage", this.plot, this.note, this.drag, this.cursor, this.tip);
    this.element = h("figure", this.caption, stage);
    this.point(null);
    this.follow(stage, together);
    new ResizeObserver(() => this.draw()).observe(this.plot);
  }

  async load(range) {
    const turn = ++this.turn;
    const [since, until] = [range.since, range.until].map((time) => new Date(time).toISOString());
    const answers = await Promise.allSettled(this.series.map((each) => get("/devices/history", { name: each.device, attribute: each.attribute, since, until, total: showsTotal(each) })));
    if (turn !== this.turn) return;
    if (answers[0].reason) return this.scales || fill(this.note, answers[0].reason.message);
    this.range = range;
    this.lines = onOneAxis(answers.filter((answer) => answer.value).map((answer) => lineOf(answer.value)));
    const key = (line, at) => h(`span.series-${at}`, this.lines.length > 1 && h("i"), h("strong", pointName(line)), line.unit && ` (${line.unit})`, unsaid(line, line.part ?? (line.quantity === "temperature" && unsaid(line, "temp") && line.context)), this.together.namesDevices() && h("span.muted", ` · ${line.title}`));
    const caption = h("", this.lines.map(key));
    if (caption.textContent !== this.caption.textContent) fill(this.caption, [...caption.childNodes]);
  }

  draw() {
    if (!this.lines.length || !this.plot.offsetWidth) return;
    const since = this.together.start(this.range);
    this.shown = this.lines.map((line) => line.points.filter((point) => point.time >= since));
    const isEmpty = this.shown.every((points) => !points.length);
    const [evidence] = this.series;
    const { marked } = this.range;
    const limits = ["hard_limits", "physical"].includes(evidence.detector) && this.lines[0].per_hour === isRate(evidence) ? [evidence.low, evidence.high].filter((limit) => limit != null) : [];
    const isOutside = (point) => {
      const { low, high } = limits.length || point.low == null ? evidence : point; // a counter has no stored band
      const isDuring = evidence.detector && marked && point.time >= marked[0] - 60_000 && point.time <= marked[1];
      return isDuring && (point.value < (low ?? -Infinity) || point.value > (high ?? Infinity));
    };
    const hasBand = Boolean(marked && evidence.detector) || this.lines.slice(1).every((line) => line.role === "set_point");
    this.scales = !isEmpty && plot(this.shown, { ...this.range, since, hasBand, limits, isOutside, states: this.lines[0].states }, this.plot.offsetWidth, this.plot.offsetHeight);
    fill(this.plot, this.scales.picture);
    fill(this.note, isEmpty && "No reading was stored in this time.");
  }

  /** Shows the readings nearest to a time. */
  point(time) {
    this.cursor.hidden = this.tip.hidden = time == null || !this.scales;
    if (this.cursor.hidden) return;
    const nearest = (points) => points.reduce((best, each) => (Math.abs(each.time - time) <= Math.abs(best.time - time) ? each : best));
    const found = this.shown.map((points) => points.length > 0 && nearest(points));
    const moment = nearest(found.filter(Boolean)).time;
    const row = (point, at) => point && h(`p.series-${at}`, h("i"), h("strong", this.lines[at].states?.[point.value] ?? measure(this.lines[at].per_hour ? +point.value.toPrecision(4) : point.value, this.lines[at].unit)), h("span.muted", ` ${exact(point.time).slice(5)}`));
    const left = this.scales.x(moment);
    fill(this.tip, found.map(row));
    this.cursor.style.left = `${left}px`;
    this.tip.style.left = `${Math.max(left + this.tip.offsetWidth + 10 < this.plot.offsetWidth ? left + 10 : left - this.tip.offsetWidth - 10, 0)}px`;
  }

  /** A mouse zooms by dragging. A finger only points, since it must also scroll the page. */
  follow(stage, together) {
    const pixel = (event) => event.clientX - stage.getBoundingClientRect().left;
    let start = null;
    const release = () => ((start = null), (this.drag.style.width = 0));
    stage.onpointerdown = (event) => {
      if (event.pointerType === "mouse" && event.button === 0) start = pixel(event);
      stage.onpointermove(event);
    };
    stage.onpointermove = (event) => {
      if (this.scales) together.point(this.scales.timeAt(pixel(event)));
      if (start != null) Object.assign(this.drag.style, { left: `${Math.min(start, pixel(event))}px`, width: `${Math.abs(start - pixel(event))}px` });
    };
    stage.onpointerup = (event) => {
      if (this.scales && start != null && Math.abs(start - pixel(event)) >= LEAST_DRAG) {
        const [since, until] = [start, pixel(event)].map(this.scales.timeAt).sort((a, b) => a - b);
        if (until - since >= 1000) together.zoom({ since, until });
      }
      release();
    };
    stage.onpointerleave = (event) => (release(), event.pointerType === "mouse" && together.point(null));
    stage.onclick = (event) => this.scales && together.pick?.(this.scales.timeAt(pixel(event)));
    stage.ondblclick = () => together.zoom(null);
  }
}

/** Each series numbers its own states, and a chart has one axis for them all. */
function onOneAxis(lines) {
  const states = [...new Set(lines.flatMap((line) => line.states ?? []))].sort();
  return lines.map((line) => (line.states ? { ...line, states, points: line.points.map((point) => ({ ...point, value: states.indexOf(line.states[point.value]) })) } : line));
}

function lineOf({ times, values, low, high, ...named }) {
  if (named.quantity === "running" && !named.states && values.every((value) => value === 0 || value === 1)) return lineOf({ ...named, times, values, low: [], high: [], states: ["off", "on"] });
  const points = times.map((time, at) => ({ time: 1000 * time, value: values[at], low: low[at], high: high[at] }));
  return { ...named, unit: named.per_hour ? `${named.unit ?? "increase"} per hour` : named.unit, points: points.filter((point) => point.value != null) };
}
