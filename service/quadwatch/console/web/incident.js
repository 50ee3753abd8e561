import { get, post } from "./api.js";
import { MOST_LINES, byQuantity, chartsCard } from "./chart.js";
import { action, badge, definitions, facts, h } from "./dom.js";
import { inWords } from "./evidence.js";
import { riskBadge, titled, told } from "./incidents.js";
import { deviceLink, incidentLink, incidentsLink, roomLink, seriesLink } from "./links.js";
import { reachCard } from "./reach.js";
import { verdictButtons, verdictNote, verdictOf } from "./review.js";
import { askForSilence, askToEnd } from "./silences.js";
import { askToTune, tuningsOf } from "./tune.js";
import { ago, clock, count, lasted, measure, now, plain, pointName, sentence, unsaid } from "./words.js";
import { askForNote } from "./work.js";

const CHARTS = 3;
const RELATED_CHARTS = 3;
const PROOF_CHARTS = 4;
const CONDITIONS_SHOWN = 5;
const DEVICES_SHOWN = 12;
const STEPS_SHOWN = 12;
const HOUR = 3_600_000;
const [SHORTEST_LEAD, LONGEST_LEAD] = [6 * HOUR, 7 * 24 * HOUR]; // before an incident, to show what was usual
const LONGEST_SHOWN = 90 * 24 * HOUR;

export async function incidentPage(view) {
  let incident, verdict, timeline, conditions, charts;
  const path = `/incidents/${view.id}`;
  const details = [];
  const head = await view.live(async () => {
    [incident, verdict, timeline, { conditions }] = await Promise.all([get(path), verdictOf(view.id), get(`${path}/timeline`), get(`${path}/conditions`)]);
    await Promise.all(details.map((update) => update()));
    charts?.follow();
    return headCard(view, incident, verdict, timeline);
  });
  const body = await view.live(() => [conditionsCard(view, incident, conditions), timelineCard(view, timeline), factsCard(view, incident)]);
  details.push(view.updates.pop()); // it shows what the head has fetched
  const window = (length) => {
    const [start, end] = [Date.parse(incident.starts_at), incident.ends_at ? Date.parse(incident.ends_at) : now()];
    const seen = Math.max(start, ...conditions.map((each) => Date.parse(each.seen_at)));
    const last = end - seen > LONGEST_LEAD ? seen : end; // its readings may have stopped long ago, as an export's do
    const lead = Math.min(Math.max(last - start, SHORTEST_LEAD), LONGEST_LEAD);
    const until = Math.min(last + (length || lead) / 6, now() + 1000);
    return { since: length ? until - length : Math.max(start - lead, until - LONGEST_SHOWN), until, marked: [start, end] };
  };
  charts = evidenceCharts(view, () => incident, window);
  const tuned = view.later(tuningsOf(view, incident.devices));
  const reach = view.later(view.live(async () => reachCard(view, await get(`${path}/equipment`), incident)));
  return [head, reach, tuned, h(".columns", charts, body)];
}

/** The series in the evidence at once, and then the ones that help to read the first. */
function evidenceCharts(view, current, window) {
  const card = chartsCard(view, [], window, { own: "Incident" });
  let related = [];
  card.follow = () => {
    if (current().suspects) return card.show(proofCharts(current()));
    const own = numeric(current().evidence, "boolean").slice(0, CHARTS);
    const others = related.filter((each) => !own.some((piece) => piece.device === each.device && piece.attribute === each.attribute));
    const beside = others.filter((each) => each.relation === "set_point" && own.length).slice(0, MOST_LINES - 1);
    const rest = byQuantity(others.filter((each) => !beside.includes(each))).slice(0, RELATED_CHARTS);
    card.show([...own.map((piece, at) => (at ? [piece] : [piece, ...beside])), ...rest]);
  };
  card.follow();
  if (!current().suspects) relatedTo(current()).then((found) => ((related = found), card.follow()), () => {}); // a retired device has none
  return card;
}

/** The cause's points, and below their first chart what suffers. */
function proofCharts({ conditions }) {
  const chartsOf = (isCause) => byQuantity(numeric(conditions.filter((each) => Boolean(each.suspects) === isCause).flatMap((each) => each.evidence)).map(asProof));
  const causes = chartsOf(true);
  return [...causes.slice(0, 1), ...chartsOf(false).slice(0, 1), ...causes.slice(1)].slice(0, PROOF_CHARTS);
}

/** Points prove a fault together, so a reading outside its usual band is not marked. */
const asProof = (piece) => ((piece.low ?? piece.high) == null ? { ...piece, detector: null } : piece);

function numeric(evidence, alsoType) {
  const pieces = evidence.filter((piece) => piece.device && piece.attribute && ["number", alsoType].includes(typeof piece.observed));
  return pieces.filter((piece, at) => at === pieces.findIndex((other) => other.device === piece.device && other.attribute === piece.attribute));
}

/** Where the evidence names no number: what the first device sent around that time. */
async function relatedTo({ evidence, devices }) {
  const [first] = numeric(evidence);
  if (first) return get("/devices/related", { name: first.device, attribute: first.attribute });
  if (numeric(evidence, "boolean").length) return [];
  const { attributes } = devices.length ? await get("/devices/detail", { name: devices[0] }) : { attributes: [] };
  return attributes.filter((each) => each.numeric && each.role !== "housekeeping").slice(0, 1);
}

function headCard(view, incident, verdict, { owner, reopened_as }) {
  const { id, revision, silence, acknowledged, zone } = incident;
  const isOpen = incident.status === "firing";
  const when = isOpen ? ["Began ", ago(incident.starts_at), `, ${clock(incident.starts_at)}`] : `${clock(incident.starts_at)}${lasted(incident)}`;
  const acknowledge = (take_over) => () => post(`/incidents/${id}/acknowledge`, { take_over, revision }).finally(() => view.refresh()).then((now) => (now.acknowledged ? "Acknowledged. Reminders and escalation stop." : "More has joined meanwhile. Look at it, and acknowledge again."));
  const isRoom = incident.devices.some((name) => name === zone || name.replace(/\/[^/]*$/, "") === zone);
  const notes = [
    !isOpen && incident.resolution && h("p", `Resolved ${clock(incident.updated_at)}: `, incident.resolution.split(/(?<=as )incident (\w+)/).map((part, at) => (at % 2 ? incidentLink(part) : part)), "."),
    reopened_as && h("p", "The trouble was reopened as ", incidentLink(reopened_as), "."),
    acknowledged && h("p", badge("note", "acknowledged"), ` by ${acknowledged.author}, `, ago(acknowledged.time)),
    owner && h("p", badge("note", "owner"), ` ${owner}`),
    silence && h("p", badge("note", "silenced"), ` by ${silence.author} until ${clock(silence.ends_at)}: ${silence.reason}. No notification goes out.`),
    incident.partly_silenced && h("p", badge("note", "partly silenced"), " ", h("a", { href: "#/silences" }, "A silence"), " holds back some of its conditions."),
    verdict && verdictNote(verdict),
  ];
  const buttons = [
    isOpen && !acknowledged && action("button.primary", "Acknowledge", acknowledge(false)),
    isOpen && acknowledged && acknowledged.author !== view.status.operator && action("button", "Take over", acknowledge(true)),
    isOpen && h("button", { onclick: () => (silence ? askToEnd(view, silence) : askForSilence(view, scopesOf(incident))) }, silence ? "End the silence…" : "Silence…"),
    h("button", { onclick: () => askForNote(view, id, owner) }, "Note or owner…"),
  ];
  return h(
    `section.card.alarm.${isOpen ? incident.risk : "resolved"}`,
    facts(riskBadge(incident), sentence(plain(incident.kind)), zone && (isRoom ? roomLink(zone) : incidentsLink({ zone }, zone)), when),
    h("h1", titled(incident)),
    h("p.sentence", told(incident)),
    incident.cost && h("p.cost", h("strong", `${incident.cost.text}. `), h("span.muted.small", incident.cost.assumed)),
    h(".notes", notes),
    h(".actions.for-operator", h(".buttons", buttons), verdictButtons(incident, verdict, () => view.refresh())),
  );
}

function scopesOf({ id, revision, devices, zone, kind }) {
  return [
    [{ incident: id, revision }, "This incident"],
    devices.length === 1 && [{ device: devices[0] }, `The device ${devices[0]}`],
    zone && [{ zone, kind }, `“${plain(kind)}” in ${zone}`],
    zone && [{ zone }, `Everything in ${zone}`],
  ].filter(Boolean);
}

function conditionsCard(view, incident, conditions) {
  const piece = (each, starts_at) => {
    const course = each.attribute && each.first != null && typeof each.first !== "boolean" && [["First", each.first], ["Worst", each.worst], ["Latest", each.latest]];
    const canTune = each.device && each.attribute && typeof each.observed !== "string";
    return [
      h(conditions.length > 1 ? "p.muted" : "p", inWords(each)),
      course && h(".course", course.map(([name, value]) => h("", h("small.muted", name), h("strong", measure(value, each.unit))))),
      h(".heading", facts(each.device && deviceLink(each.device), each.device && each.attribute && seriesLink(each, "Why it alerted", starts_at)), canTune && h("button.for-operator", { onclick: () => askToTune(view, each) }, "Tune this…")),
    ];
  };
  // A rule for equipment holds its points against each other, so they belong in one list.
  const proof = ({ evidence, starts_at }) => [
    h("dl.proof", evidence.map((each) => [h("dt", seriesLink(each, pointName(each), starts_at)), h("dd", (each.quantity === "running" && ["off", "on"][each.observed]) || measure(each.observed ?? "no reading", each.unit), each.quantity !== "running" && (each.unit ?? "%") === "%" && unsaid(each, each.quantity))])),
    h(".heading", facts(deviceLink(evidence[0].device)), h("button.for-operator", { onclick: () => askToTune(view, evidence[0]) }, "Tune this…")),
  ];
  const item = (each) => {
    const when = each.ends_at ? `${clock(each.starts_at)}${lasted(each)}` : `since ${clock(each.starts_at)}`;
    return h(
      "li",
      facts(each.ends_at ? badge("resolved", "ended") : badge(each.risk), plain(each.kind), when, each.count > 1 && `${each.count} times lately`, each.ending, conditions.length > 1 && each.cost?.text),
      conditions.length > 1 && [h("strong", each.title), h("p", each.summary)],
      each.suspects ? proof(each) : each.evidence.map((one) => piece(one, each.starts_at)),
    );
  };
  const [shown, more] = view.folded("conditions", conditions, CONDITIONS_SHOWN);
  return h("section.card", h("h2", conditions.length > 1 ? count(conditions.length, "condition") : "Evidence"), h("ul.evidence", shown.map(item)), more);
}

function timelineCard(view, { steps }) {
  const [shown, more] = view.folded("steps", [...steps].reverse(), STEPS_SHOWN);
  const step = ({ time, kind, author, text }) => h(`li.step-${kind}`, h("time.muted", clock(time)), h("p", author && [h("strong", author), " "], text));
  return h("section.card", h("h2", "Timeline"), h("ol.timeline", shown.map(step)), more);
}

function factsCard(view, incident) {
  const { devices, principal } = incident;
  const [shown, more] = view.folded("devices", devices, DEVICES_SHOWN);
  const pairs = [
    devices.length > 0 && [devices.length > 1 ? count(devices.length, "device") : "Device", [shown.map((name) => h("", deviceLink(name))), more]],
    principal != null && ["Principal", [principal, h("p.muted", incident.principal_bound ? "The broker ties this name to a login." : "Only a claim: anyone could have sent this name.")]],
    ["Category", sentence(incident.category)],
    ["Risk", `${sentence(incident.risk)}, with a score of ${incident.score}`],
    ["Judged by", incident.model === "online" ? "The online detectors" : incident.model],
    ["Id", h("code", incident.id)],
  ];
  return h("section.card", h("h2", "Details"), definitions(pairs));
}
