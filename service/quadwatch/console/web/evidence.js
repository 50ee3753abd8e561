// A detector's evidence, as a sentence.

import { measure, number, sentence, span } from "./words.js";

const BOUND_DIGITS = 4; // of what was learned; a limit that someone set keeps all its own

function expected({ detector, unit, ...piece }) {
  const [low, high] = [piece.low, piece.high].map((bound) => (bound == null || detector === "hard_limits" || Math.abs(bound) >= 10 ** BOUND_DIGITS ? bound : +bound.toPrecision(BOUND_DIGITS)));
  if (low == null) return high == null ? null : `at most ${measure(high, unit)}`;
  if (high == null) return `at least ${measure(low, unit)}`;
  return low === high ? measure(low, unit) : `${number(low)} to ${measure(high, unit)}`;
}

const seen = (p) => measure(p.observed, p.unit);

// By detector. One that is not listed gets its reading, its band and its note.
const WORDING = {
  seasonal: (p) => `${p.attribute} was ${seen(p)}. At this hour on such a day it is usually ${expected(p)}.`,
  range: (p) => `${p.attribute} was ${seen(p)}. So far it has stayed within ${expected(p)}.`,
  trend: (p) => `${p.attribute} was ${seen(p)}: within the usual ${expected(p)}, but it got there in an unusual way.`,
  stuck: (p) => `${p.attribute} stayed at ${seen(p)} for longer than it usually holds still.`,
  noise: (p) => `${p.attribute} jumped about more than usual. It was ${seen(p)}, and is usually a steady ${expected(p)}.`,
  hard_limits: (p) => expected(p) && `${p.attribute} was ${seen(p)}. Its limit is ${expected(p)}.`,
  silence: (p) => p.device && `It counts as silent after ${span(1000 * p.high)} without a message.`,
  cadence: (p) => `A message came ${span(1000 * p.observed)} after the one before. Its usual pause is over ${span(1000 * p.low)}.`,
  size: (p) => `A payload had ${number(p.observed)} bytes. The largest before had ${number(p.high)}.`,
  flood: (p) => `It sent about ${number(p.observed)} messages a minute. Its busiest minute before had ${number(Math.round(p.high))}.`,
  identity: (p) => `Its name was used on the topic ${p.observed} (${p.note}).`,
  labels: (p) => `${p.note}.`,
  newcomers: (p) => `It had never been heard before it published on ${p.observed}.`,
};

export function inWords(piece) {
  const worded = Object.hasOwn(WORDING, piece.detector) && WORDING[piece.detector](piece);
  if (worded) return worded;
  const value = { string: `“${piece.observed}”`, boolean: piece.observed ? "on" : "off" }[typeof piece.observed] ?? seen(piece);
  const band = expected(piece) ? `, where ${expected(piece)} was expected` : "";
  const said = piece.observed != null && `${piece.attribute ?? "The measure"} was ${value}${band}.`;
  return [said, piece.note && `${sentence(piece.note)}.`].filter(Boolean).join(" ");
}
