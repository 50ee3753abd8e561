// Times and numbers as people read them. Times follow the site's zone and the gateway's clock, as alerts do.

import { h } from "./dom.js";

let skew = 0;
let formats;

export function setClock(status) {
  skew = Date.parse(status.now) + 500 - Date.now();
  const timeZone = status.timezone;
  formats ??= {
    short: new Intl.DateTimeFormat("en-GB", { timeZone, weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" }),
    exact: new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" }), // 2026-03-01 02:07:10
  };
}

export const now = () => Date.now() + skew;
export const clock = (time) => formats.short.format(new Date(time)).replaceAll(",", "");
export const exact = (time) => formats.exact.format(new Date(time));

export function span(milliseconds) {
  const seconds = Math.max(milliseconds / 1000, 0);
  const [size, unit] = [[86400, "days"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 1.5 * size) ?? [1, "s"];
  return `${Math.round(seconds / size)}\u00a0${unit}`;
}

export const ago = (time) => h("time", { datetime: time, title: exact(time) }, `${span(now() - Date.parse(time))} ago`);
export const until = (time) => span(Math.max(Date.parse(time) - now(), 60_000));

export const number = (value) =>
  typeof value === "number" ? value.toLocaleString("en", { maximumSignificantDigits: Math.abs(value) < 1e5 ? 6 : 15 }) : String(value);
export const count = (amount, noun, plural = `${noun}s`) => `${number(amount)} ${amount === 1 ? noun : plural}`;
export const plain = (word) => word.replaceAll("_", " ");
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
