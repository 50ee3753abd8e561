// Readings with their expected band. Plotly reads markup in labels, so it is given numbers and times only.

import { get } from "./api.js";
import { chips, fill, h } from "./dom.js";
import { exact } from "./words.js";

const RANGES = [[1, "1 h"], [6, "6 h"], [24, "24 h"], [168, "7 days"]];
const REDRAW_AFTER = 15_000;
let library;

function plotly() {
  library ??= new Promise((resolve, reject) => {
    const failed = () => ((library = null), reject(new Error("The chart library did not load.")));
    document.head.append(h("script", { src: "web/plotly.js", onload: () => resolve(window.Plotly), onerror: failed }));
  });
  return library;
}

/** `series` are {device, attribute}, or pieces of evidence. `window(hours)` gives {since, until, marked?} in milliseconds. */
export function chartsCard(view, series, window, title = "Readings") {
  let hours = 24;
  let drawnAt = 0;
  const figures = series.map((each) => new Figure(each, series.some((other) => other.device !== series[0].device)));
  const draw = () => ((drawnAt = Date.now()), Promise.all(figures.map((figure) => figure.draw(window(hours), hours))));
  view.updates.push(() => Date.now() - drawnAt > REDRAW_AFTER && draw());
  view.cleanups.push(() => figures.forEach((figure) => figure.clear()));
  draw(); // the words do not wait for it
  const key = (kind, text) => h("span", h(`i.${kind}`), text);
  const hasLimit = series.some((each) => limitsOf(each).length);
  const legend = h(".legend", key("line", "Reading"), key("band", "Expected"), hasLimit && key("limit", "Limit"), window(hours).marked && [key("dot", "Out of bounds"), key("marked", "Incident")]);
  const ranges = chips(RANGES, hours, (chosen) => ((hours = chosen), draw()));
  return h("section.card", h(".heading", h("h2", title), ranges), figures.map((figure) => figure.element), legend);
}

class Figure {
  turn = 0;

  constructor(series, namesDevice) {
    this.series = series;
    this.unit = h("span.muted");
    this.plot = h(".plot", { role: "img", "aria-label": `A chart of ${series.attribute}` });
    this.note = h("p.muted", "Loading…");
    this.element = h("figure", h("figcaption", h("strong", series.attribute), this.unit, namesDevice && h("span.muted", ` · ${series.device}`)), h(".stage", this.plot, this.note));
    new ResizeObserver(() => this.plot.data && this.plot.offsetWidth && window.Plotly.Plots.resize(this.plot)).observe(this.plot);
  }

  async draw(range, hours) {
    const turn = ++this.turn;
    const [since, until] = [range.since, range.until].map((time) => new Date(time).toISOString());
    try {
      const [data, Plotly] = await Promise.all([get("/devices/history", { name: this.series.device, attribute: this.series.attribute, since, until }), plotly()]);
      if (turn !== this.turn) return;
      fill(this.unit, data.per_hour && " · increase per hour");
      fill(this.note, !data.times.length && "No reading was stored in this time.");
      if (data.times.length) await Plotly.react(this.plot, traces(data, range, this.series), layout(range, hours), { displayModeBar: false, showTips: false, doubleClick: "reset" });
      else Plotly.purge(this.plot);
    } catch (error) {
      if (!this.plot.data) fill(this.note, error.message);
    }
  }

  clear() {
    this.turn++;
    window.Plotly?.purge(this.plot);
  }
}

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** Cut where the device fell silent, so that no line pretends to know what happened there. */
function stretches(points) {
  const gaps = points.slice(1).map((point, at) => point.time - points[at].time);
  const longest = Math.max(5 * [...gaps].sort((a, b) => a - b)[Math.floor(0.9 * gaps.length)], 600_000);
  const cut = [];
  points.forEach((point, at) => (at === 0 || gaps[at - 1] > longest ? cut.push([point]) : cut.at(-1).push(point)));
  return cut;
}

const limitsOf = ({ detector, low, high }) => (detector === "hard_limits" ? [low, high].filter((limit) => limit != null) : []);

function traces(data, { since, until, marked }, evidence) {
  const points = data.times.map((time, at) => ({ time: 1000 * time, x: exact(1000 * time), y: data.values[at], low: data.low[at], high: data.high[at] }));
  const xy = (list) => ({ x: list.map((point) => point.x), y: list.map((point) => point.y) });
  const gap = { x: null, y: null };
  const outline = (part) => [...part.map(({ x, high }) => ({ x, y: high })), ...part.map(({ x, low }) => ({ x, y: low })).reverse(), gap];
  const banded = points.filter((point) => point.low != null && point.high != null);
  const limits = data.per_hour ? [] : limitsOf(evidence);
  const isOutside = (point) => {
    const { low, high } = limits.length || point.low == null ? evidence : point; // a counter has no stored band
    return point.y < (low ?? -Infinity) || point.y > (high ?? Infinity);
  };
  const outside = marked ? points.filter((point) => point.time >= marked[0] - 60_000 && point.time <= marked[1] && isOutside(point)) : [];
  const across = (y) => [{ x: exact(since), y }, { x: exact(until), y }, gap];
  const parts = stretches(points);
  const lonely = points.length < 60 ? points : parts.filter((part) => part.length === 1).flat();
  return [
    { ...xy(stretches(banded).flatMap(outline)), mode: "lines", fill: "toself", fillcolor: colour("band"), line: { width: 0 }, hoverinfo: "skip" },
    { ...xy(parts.flatMap((part) => [...part, gap])), mode: "lines", line: { color: colour("accent"), width: 1.75 }, hovertemplate: "%{y:,.6~r}<br>%{x|%a %-d %b %H:%M:%S}<extra></extra>" },
    { ...xy(lonely), mode: "markers", marker: { color: colour("accent"), size: 4 }, hoverinfo: "skip" },
    { ...xy(outside), mode: "markers", marker: { color: colour("high"), size: outside.length > 20 ? 5 : 8 }, hoverinfo: "skip" },
    { ...xy(limits.flatMap(across)), mode: "lines", line: { color: colour("high"), width: 1, dash: "dash" }, hoverinfo: "skip" },
  ];
}

function layout({ since, until, marked }, hours) {
  const room = (until - since) / 50; // an incident that has just begun must not hide at the edge
  const axis = { gridcolor: colour("line"), zeroline: false, automargin: true };
  const isTouch = matchMedia("(pointer: coarse)").matches; // a finger should scroll the page
  const shade = marked && { x0: exact(marked[0]), x1: exact(Math.max(marked[1], marked[0] + room / 2)), y0: 0, y1: 1, yref: "paper" };
  return {
    uirevision: hours,
    margin: { l: 44, r: 4, t: 6, b: 24 },
    showlegend: false,
    hovermode: "closest",
    hoverdistance: 60,
    dragmode: isTouch ? false : "zoom",
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: getComputedStyle(document.body).fontFamily, color: colour("muted"), size: 12 },
    xaxis: { ...axis, type: "date", range: [exact(since), exact(until + room)], tickangle: 0, tickformatstops: [{ dtickrange: [null, 43_200_000], value: "%H:%M<br>%a" }, { dtickrange: [43_200_001, null], value: "%a %-d" }] },
    yaxis: { ...axis, fixedrange: true, nticks: 6, ticklabelstandoff: 6 },
    shapes: shade ? [{ ...shade, type: "rect", layer: "below", fillcolor: colour("marked"), line: { width: 0 } }] : [],
  };
}
