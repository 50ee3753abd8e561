import { get, post, query, remove } from "./api.js";
import { chartsCard } from "./chart.js";
import { action, badge, h } from "./dom.js";
import { riskBadge } from "./incidents.js";
import { verdictButtons, verdictNote, verdictOf } from "./review.js";
import { askForSilence } from "./silences.js";
import { ago, clock, count, now, number, plain, sentence, span } from "./words.js";

const CHARTS = 3;
const DEVICES_SHOWN = 12;
const HOUR = 3_600_000;

export const deviceLink = (name) => h("a", { href: `#/devices${query({ name })}` }, name);

export async function incidentPage(view) {
  let incident;
  let showsAll = false;
  const details = h(".columns");
  const head = await view.live(async () => {
    const [found, verdict] = await Promise.all([get(`/incidents/${view.id}`), verdictOf(view.id)]);
    if (found.revision !== incident?.revision) {
      const unfold = () => ((showsAll = true), details.lastChild.replaceWith(factsCard(incident, true)));
      details.replaceChildren(evidenceCard(found), factsCard(found, showsAll, unfold));
    }
    incident = found;
    return headCard(view, incident, verdict);
  });
  const start = Date.parse(incident.starts_at);
  const end = () => (incident.ends_at ? Date.parse(incident.ends_at) : now());
  const window = (hours) => {
    const until = Math.min(end() + (hours * HOUR) / 6, now(), start + 21 * 24 * HOUR);
    return { since: start - hours * HOUR, until, marked: [start, end()] };
  };
  const series = await seriesOf(incident);
  if (!series.length) return [head, details];
  if (series[0].detector) return [head, chartsCard(view, series, window), details];
  return [head, details, chartsCard(view, series, window, `What ${series[0].device} sent around that time`)];
}

function headCard(view, incident, verdict) {
  const { id, silence, acknowledged } = incident;
  const isOpen = incident.status === "firing";
  const act = (call, said) => () => call().then(() => view.refresh()).then(() => said);
  const when = isOpen
    ? ["Began ", ago(incident.starts_at), `, ${clock(incident.starts_at)}`]
    : `${clock(incident.starts_at)}, for ${span(Date.parse(incident.ends_at) - Date.parse(incident.starts_at))}`;
  const notes = [
    acknowledged && h("p", badge("note", "acknowledged"), ` by ${acknowledged.author}, `, ago(acknowledged.time)),
    silence && h("p", badge("note", "silenced"), ` by ${silence.author} until ${clock(silence.ends_at)}: ${silence.reason}. No notification goes out.`),
    verdict && verdictNote(verdict),
  ];
  return h(
    `section.card.alarm.${isOpen ? incident.risk : "resolved"}`,
    h("p.facts", riskBadge(incident), h("span", sentence(plain(incident.kind))), incident.zone && h("span", incident.zone), h("span", when)),
    h("h1", incident.summary),
    notes,
    h(
      ".actions",
      isOpen &&
        h(
          ".buttons",
          !acknowledged && action("button.primary", "Acknowledge", act(() => post(`/incidents/${id}/acknowledge`), "Acknowledged.")),
          silence
            ? action("button", "End the silence", act(() => remove(`/silences/${silence.id}`), "The silence has ended."))
            : h("button", { onclick: () => askForSilence(view, scopesOf(incident)) }, "Silence…"),
        ),
      verdictButtons(id, verdict, () => view.refresh()),
    ),
  );
}

function scopesOf({ id, devices, zone, kind }) {
  return [
    [{ incident: id }, "This incident"],
    devices.length === 1 && [{ device: devices[0] }, `The device ${devices[0]}`],
    zone && [{ zone, kind }, `“${plain(kind)}” in ${zone}`],
    zone && [{ zone }, `Everything in ${zone}`],
  ].filter(Boolean);
}

/** The series in the evidence or, where it names none, a few of the first device's. */
async function seriesOf({ evidence, devices }) {
  const named = evidence.filter((piece) => piece.device && piece.attribute);
  if (named.length) {
    const numeric = named.filter((piece) => typeof piece.observed === "number");
    return [...new Map(numeric.map((piece) => [JSON.stringify([piece.device, piece.attribute]), piece])).values()].slice(0, CHARTS);
  }
  const device = devices.length ? await get("/devices/detail", { name: devices[0] }).catch(() => null) : null;
  return (device?.attributes ?? []).filter((each) => each.numeric).slice(0, 1).map(({ attribute }) => ({ device: device.name, attribute }));
}

function evidenceCard({ evidence }) {
  const item = (piece) => h("li", h("p", inWords(piece)), h("p.facts", piece.device && h("span", deviceLink(piece.device)), h("span", `${plain(piece.detector)} detector`)));
  return h("section.card", h("h2", "Evidence"), h("ul.evidence", evidence.map(item)));
}

function expected({ low, high }) {
  if (low == null) return high == null ? null : `at most ${number(high)}`;
  if (high == null) return `at least ${number(low)}`;
  return low === high ? number(low) : `${number(low)} to ${number(high)}`;
}

// By detector. One that is not listed gets its reading, its band and its note.
const WORDING = {
  seasonal: (p) => `${p.attribute} was ${number(p.observed)}. At this hour on such a day it is usually ${expected(p)}.`,
  range: (p) => `${p.attribute} was ${number(p.observed)}. So far it has stayed within ${expected(p)}.`,
  trend: (p) => `${p.attribute} was ${number(p.observed)}: within the usual ${expected(p)}, but it got there in an unusual way.`,
  stuck: (p) => `${p.attribute} has stayed at ${number(p.observed)} for longer than it usually holds still.`,
  noise: (p) => `${p.attribute} jumps about more than usual. It was ${number(p.observed)}, and is usually a steady ${expected(p)}.`,
  hard_limits: (p) => `${p.attribute} was ${number(p.observed)}. The limit in the settings is ${expected(p)}.`,
  silence: (p) => p.device && `It had sent nothing for ${span(1000 * p.observed)}, and counts as silent after ${span(1000 * p.high)}.`,
  cadence: (p) => `A message came ${span(1000 * p.observed)} after the one before. Its usual pause is over ${span(1000 * p.low)}.`,
  size: (p) => `A payload had ${number(p.observed)} bytes. The largest before had ${number(p.high)}.`,
  flood: (p) => `It sent about ${number(p.observed)} messages a minute. Its busiest minute before had ${number(Math.round(p.high))}.`,
  identity: (p) => `Its name was used on the topic ${p.observed} (${p.note}).`,
  labels: (p) => `${p.note}.`,
  newcomers: (p) => `It had never been heard before it published on ${p.observed}.`,
};

function inWords(piece) {
  const worded = Object.hasOwn(WORDING, piece.detector) && WORDING[piece.detector](piece);
  if (worded) return worded;
  const value = typeof piece.observed === "string" ? `“${piece.observed}”` : number(piece.observed);
  const band = expected(piece) ? `, where ${expected(piece)} was expected` : "";
  const seen = piece.observed != null && `${piece.attribute ?? "The measure"} was ${value}${band}.`;
  return [seen, piece.note && `${sentence(piece.note)}.`].filter(Boolean).join(" ");
}

function factsCard(incident, showsAll, unfold) {
  const { devices, principal } = incident;
  const shown = showsAll ? devices : devices.slice(0, DEVICES_SHOWN);
  const more = devices.length > shown.length && h("button.plain", { onclick: unfold }, `${number(devices.length - shown.length)} more`);
  const facts = [
    devices.length > 0 && [devices.length > 1 ? count(devices.length, "device") : "Device", [shown.map((name) => h("", deviceLink(name))), more]],
    principal != null && ["Principal", [principal, h("p.muted", incident.principal_bound ? "The broker ties this name to a login." : "Only a claim: anyone could have sent this name.")]],
    ["Risk", `${sentence(incident.risk)}, with a score of ${incident.score}`],
    ["Judged by", incident.model === "online" ? "The online detectors" : incident.model],
    ["Updated", clock(incident.updated_at)],
    ["Id", h("code", incident.id)],
  ];
  return h("section.card", h("h2", "Details"), h("dl", facts.filter(Boolean).map(([name, value]) => [h("dt", name), h("dd", value)])));
}
