// Times and numbers as people read them. Times follow the site's zone and the gateway's clock, as alerts do.

import { h } from "./dom.js";

export const CATEGORIES = ["safety", "security", "equipment", "sensor", "comfort", "energy", "gateway"];
const LONGEST_CODE = 16; // characters, as in SAFLOW_SP
const YEAR_SHOWN_FROM = 300 * 86_400_000; // milliseconds from now
let skew = 0;
let formats;

export function setClock(status) {
  skew = Date.parse(status.now) + 500 - Date.now();
  const timeZone = status.timezone;
  formats ??= {
    short: new Intl.DateTimeFormat("en-GB", { timeZone, weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" }),
    dated: new Intl.DateTimeFormat("en-GB", { timeZone, day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit" }),
    exact: new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" }), // 2026-03-01 02:07:10
  };
}

export const now = () => Date.now() + skew;
export const clock = (time) => formats[Math.abs(now() - new Date(time)) > YEAR_SHOWN_FROM ? "dated" : "short"].format(new Date(time)).replaceAll(",", "");
export const exact = (time) => formats.exact.format(new Date(time));
/** The time whose UTC reading is what the site's clocks showed. */
export const onSiteClock = (time) => Date.parse(`${exact(time).replace(" ", "T")}Z`);

export function span(milliseconds) {
  const seconds = Math.max(milliseconds / 1000, 0);
  const [size, unit] = [[86400, "days"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 1.5 * size) ?? [1, "s"];
  return `${Math.round(seconds / size)}\u00a0${unit}`;
}

export const ago = (time) => h("time", { datetime: time, title: exact(time) }, `${span(now() - Date.parse(time))} ago`);
export const lasted = ({ starts_at, ends_at }) => (Date.parse(ends_at) - Date.parse(starts_at) >= 1000 ? `, for ${span(Date.parse(ends_at) - Date.parse(starts_at))}` : "");
export const until = (time) => span(Math.max(Date.parse(time) - now(), 60_000));

/** With every digit that was sent, short of the noise in a binary fraction. */
export const number = (value) =>
  typeof value === "number" ? value.toLocaleString("en", { maximumSignificantDigits: Number.isInteger(value) ? 21 : 14, notation: Math.abs(value) < 1e18 ? "standard" : "scientific" }) : String(value);
export const measure = (value, unit) => (unit && typeof value === "number" ? `${number(value)}\u00a0${unit}` : number(value));
/** A piece of evidence whose numbers are a counter's increase. */
export const isRate = ({ unit }) => Boolean(unit?.endsWith("per hour"));
export const count = (amount, noun, plural = `${noun}s`) => `${number(amount)} ${amount === 1 ? noun : plural}`;
export const verdictName = (isTrue) => (isTrue ? "real problem" : "false alarm");
export const plain = (word) => word.replaceAll("_", " ");
/** What a series measures, such as "supply air temperature, set point". */
export const meaningOf = ({ quantity, context, part, role }) => [[quantity && (part ?? context), quantity].filter(Boolean).join(" "), role !== "measured" && role].filter(Boolean).map(plain).join(", ");

/** Where each point has a topic of its own, its attribute says nothing. A long one must be able to break. */
export function pointName({ device, attribute, unit }) {
  if (/^(value|state|status|present_?value)$/i.test(attribute)) return `${device.split("/").at(-1)} ${attribute}`;
  if (attribute.length <= LONGEST_CODE) return attribute;
  const suffix = unit && `_${unit.normalize("NFKC").replace(/[°/]/g, "").toLowerCase()}`; // the "c" of "temperature c" is no word
  return plain(suffix && attribute.toLowerCase().endsWith(suffix) ? attribute.slice(0, -suffix.length) : attribute);
}

/** A fact of a point, unless its name says that already. */
export const unsaid = ({ attribute }, fact) => fact && !plain(attribute).toLowerCase().includes(plain(fact)) && h("span.muted", ` ${plain(fact)}`);
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
