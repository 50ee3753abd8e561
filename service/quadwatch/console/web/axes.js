// Where a chart's ticks go, and what they say.

import { exact, onSiteClock } from "./words.js";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const TIME_STEPS = [1_000, 5_000, 15_000, MINUTE, 2 * MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY, 28 * DAY];
const day = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", weekday: "short", day: "numeric" });
const date = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", day: "numeric", month: "short" });

/** At most `most` ticks, on round times of the site's clock. */
export function timeTicks(since, until, most) {
  const step = TIME_STEPS.find((size) => (until - since) / size <= most) ?? TIME_STEPS.at(-1);
  const offset = (time) => onSiteClock(time) - Math.floor(time / 1000) * 1000;
  const ticks = [];
  for (let local = Math.ceil(onSiteClock(since) / step) * step; local <= onSiteClock(until); local += step) {
    const at = local - offset(local - offset(since)); // the clocks may have changed on the way
    const text = step > DAY ? date.format(local) : local % DAY ? exact(at).slice(11, step < MINUTE ? 19 : 16) : day.format(local);
    if (at >= since && at <= until) ticks.push({ at, text });
  }
  return ticks;
}

/** A range with some room around the values, and about five round ticks in it. */
export function valueAxis(values) {
  const [least, most] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  const size = Math.max(Math.abs(least), Math.abs(most));
  const room = most - least > 1e-12 * size ? 0.06 * (most - least) : 0.05 * size || 1;
  const [low, high] = [size ? least - room : -0.06, most + room]; // what has only been 0 is not shown as if it could be less
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= (high - low) / 6);
  const digits = Math.min(Math.max(Math.ceil(Math.log10((size + room) / step)) + 1, 1), 15);
  const notation = size >= 1e9 || size + room < 1e-4 ? "scientific" : "standard";
  const ticks = [];
  for (let count = Math.ceil(low / step); count * step <= high && ticks.length < 8; count++) {
    ticks.push({ at: count * step, text: (count * step + 0).toLocaleString("en", { notation, maximumSignificantDigits: digits }) });
  }
  return { low, high, ticks };
}
