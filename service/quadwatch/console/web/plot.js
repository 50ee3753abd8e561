// Draws lines over time as SVG. The first line may have an expected band, limits, and readings marked as out of bounds.

import { timeTicks, valueAxis } from "./axes.js";
import { svg } from "./dom.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [56, 10, 8, 24]; // the same for all, so that charts above each other line up
const DOTS_UP_TO = 60; // readings
const STATES_NAMED = 8; // on the axis; the cursor names any
const WIDTH_PER_TICK = 70;

/** Gives the picture, and the scales from time and value to pixels. A point is {time, value, low, high}. */
export function plot(lines, { since, until, marked, chosen, hasBand, limits, isOutside, states }, width, height) {
  const [first] = lines;
  const banded = hasBand ? first.filter((point) => point.low != null && point.high != null) : [];
  const axis = states ? stateAxis(states) : valueAxis([...lines.flat().map((point) => point.value), ...banded.flatMap((point) => [point.low, point.high]), ...limits]);
  const { x, timeAt } = timeScale(since, until, width);
  const y = (value) => TOP + (height - TOP - BOTTOM) * ((axis.high - value) / (axis.high - axis.low));
  const through = (points, key) => points.map((point) => `${x(point.time).toFixed(1)} ${y(point[key]).toFixed(1)}`).join("L");
  const across = (kind, value) => svg(`line.${kind}`, { x1: LEFT, x2: width - RIGHT, y1: y(value), y2: y(value) });
  const dots = (kind, points) => points.length > 0 && svg(`path.${kind}`, { d: points.map((point) => `M${through([point], "value")}h0`).join("") });
  const line = (points, at) => {
    const parts = states ? [stepped(points)] : stretches(points);
    const lonely = points.length <= DOTS_UP_TO ? points : parts.filter((part) => part.length === 1).flat();
    return svg(`g.series-${at}`, svg("path.reading", { d: parts.map((part) => `M${through(part, "value")}`).join("") }), dots("dots", lonely));
  };
  const [from, to] = marked ? [Math.max(marked[0], since), Math.min(marked[1], until)] : [];
  const picture = svg(
    "svg",
    { width, height, "aria-hidden": true },
    from <= to && svg("rect.marked", { x: x(from), y: TOP, width: Math.max(x(to) - x(from), 4), height: height - TOP - BOTTOM }),
    axis.ticks.map(({ at, text }) => [across("grid", at), svg("text.value", { x: LEFT - 6, y: y(at) + 4, textLength: text.length > 8 && LEFT - 8, lengthAdjust: "spacingAndGlyphs" }, text)]),
    timeTicks(since, until, (width - LEFT) / WIDTH_PER_TICK).map(({ at, text }) => [
      svg("line.grid", { x1: x(at), x2: x(at), y1: TOP, y2: height - BOTTOM }),
      svg("text.time", { x: Math.min(x(at), width - 3.5 * text.length), y: height - 7 }, text),
    ]),
    banded.length > 0 && svg("path.band", { d: stretches(banded).map((part) => `M${through(part, "high")}L${through([...part].reverse(), "low")}Z`).join("") }),
    chosen >= since && chosen <= until && svg("line.chosen", { x1: x(chosen), x2: x(chosen), y1: TOP, y2: height - BOTTOM }),
    limits.map((limit) => across("limit", limit)),
    lines.map(line).reverse(),
    dots("outside", first.filter(isOutside)),
  );
  return { picture, x, y, timeAt };
}

export function timeScale(since, until, width) {
  const end = until + (until - since) / 50; // an incident that has just begun must not hide at the edge
  return {
    x: (time) => LEFT + ((width - LEFT - RIGHT) * (time - since)) / (end - since),
    timeAt: (pixel) => Math.min(Math.max(since + ((pixel - LEFT) / (width - LEFT - RIGHT)) * (end - since), since), until),
  };
}

const stateAxis = (states) => ({ low: -0.5, high: states.length - 0.5, ticks: states.length > STATES_NAMED ? [] : states.map((text, at) => ({ at, text: text.slice(0, 12) })) });

/** A state holds until the next one comes. */
const stepped = (points) => points.flatMap((point, at) => (at ? [{ ...points[at - 1], time: point.time }, point] : [point]));

/** Cut where the device fell silent, so that no line pretends to know what happened there. */
function stretches(points) {
  const gaps = points.slice(1).map((point, at) => point.time - points[at].time);
  const longest = Math.max(5 * [...gaps].sort((a, b) => a - b)[Math.floor(0.9 * gaps.length)], 600_000);
  const cut = [];
  points.forEach((point, at) => (at === 0 || gaps[at - 1] > longest ? cut.push([point]) : cut.at(-1).push(point)));
  return cut;
}
