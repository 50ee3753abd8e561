import { get } from "./api.js";
import { badge, chips, empty, facts, field, h, heading, select, suggesting } from "./dom.js";
import { incidentsLink } from "./links.js";
import { CATEGORIES, ago, clock, count, exact, lasted, now, plain, sentence, verdictName } from "./words.js";

const PAGE = 50;
const LATEST = 5;
const DAY = 86_400_000;
const PERIODS = [["", "Any time"], ["night", "Last night"], ["1", "The last 24 hours"], ["7", "The last 7 days"], ["30", "The last 30 days"], ["between", "Between…"]];

function period(when) {
  const date = (time) => exact(time).slice(0, 10);
  if (when === "night") return { since: `${date(now() - DAY)}T18:00`, until: `${date(now())}T08:00` };
  return Number(when) ? { since: new Date(now() - when * DAY).toISOString() } : {};
}

export async function incidentsPage(view) {
  const list = await view.live(async () => {
    const { when, ...filters } = view.query;
    const found = await get("/incidents", { ...filters, ...period(when), limit: PAGE + 1 }).catch((error) => (error.status === 422 ? error : Promise.reject(error)));
    if (found.message) return empty(found.message.replace("since must come before until", "“From” must come before “To”"), incidentsLink({}, "Show all"));
    if (!found.length) return Object.values(view.query).some(Boolean) ? empty("No incident matches.", incidentsLink({}, "Show all")) : empty("No incident so far.", "The overview shows how far learning has come.");
    const group = (title, test) => {
      const members = found.slice(0, PAGE).filter(test);
      return members.length > 0 && [h("h2", title), incidentList(members)];
    };
    return [
      group("Dangers", (each) => each.status === "firing" && each.danger),
      group("Open, high risk", (each) => each.status === "firing" && each.risk === "high" && !each.danger),
      group("Open, medium risk", (each) => each.status === "firing" && each.risk !== "high" && !each.danger),
      group("Resolved", (each) => each.status !== "firing"),
      view.pager(PAGE, found.length > PAGE),
    ];
  });
  const { device, zone, kind } = view.query;
  const only = [device, zone, kind && plain(kind)].filter(Boolean).join(", ");
  return [heading("Incidents", only ? [`Only ${only} · `, incidentsLink({}, "Show all")] : "In each group, the latest to begin comes first."), filters(view, list), list];
}

function filters(view, list) {
  const { query } = view;
  const toggle = (name, choices) => chips(choices, query[name] ?? "", (value) => view.filter(list, { [name]: value }));
  const moment = (name, label) => field(label, h("input", { type: "datetime-local", value: query[name], onchange: ({ target }) => view.filter(list, { [name]: target.value }) }));
  const between = h(".filters.fields", moment("since", "From"), moment("until", "To"));
  const when = select("when", PERIODS, query.when ?? (query.since || query.until ? "between" : ""));
  when.ariaLabel = "Time";
  between.hidden = when.value !== "between";
  when.onchange = () => {
    between.hidden = when.value !== "between";
    for (const input of between.querySelectorAll("input")) input.value = "";
    view.filter(list, { when: when.value, since: null, until: null });
  };
  return [
    h(".filters.fields", view.searchBox(list, "search", "Search the text"), placeBox(view, list), categoryBox(view, list), when),
    between,
    h(".filters", toggle("status", [["", "All"], ["firing", "Open"], ["resolved", "Resolved"]]), toggle("risk", [["", "Any risk"], ["high", "High"], ["medium", "Medium"]]), toggle("standing", [["", "Any"], ["true", "On the work list"], ["false", "Not on it"]])),
  ];
}

export function placeBox(view, list) {
  let rooms;
  return suggesting(view.searchBox(list, "place", "Place"), async (text) => {
    const zones = await (rooms ??= get("/rooms"));
    const names = new Set([...zones.map((zone) => zone.building_name), ...zones.map((zone) => zone.name.split("/").slice(-2).join("/"))]);
    return [...names].filter((name) => name?.toLowerCase().includes(text.toLowerCase())).slice(0, PAGE);
  });
}

export function categoryBox(view, list) {
  const box = select("category", [["", "Any category"], ...CATEGORIES.map((name) => [name, sentence(name)])], view.query.category);
  return Object.assign(box, { ariaLabel: "Category", onchange: () => view.filter(list, { category: box.value }) });
}

/** The first few incidents of a device or a zone. */
export const incidentsOf = (view, filters) =>
  view.live(async () => {
    const found = await get("/incidents", { ...filters, limit: LATEST + 1 });
    return found.length > 0 && [h(".heading", h("h2", "Incidents"), found.length > LATEST && incidentsLink(filters, "All its incidents")), incidentList(found.slice(0, LATEST))];
  });

export const incidentList = (incidents) => h(".card.flush.list", incidents.map(incidentRow));

export const riskBadge = (incident) => (incident.status === "firing" ? badge(incident.risk) : badge("resolved"));

/** The summary of a resolved incident is of the time when it was open. */
export const told = ({ status, summary }) => (status === "firing" ? summary : `At the time: ${summary}`);
export const titled = ({ title, place }) => (place ? `${title} · ${place}` : title);

function incidentRow(incident) {
  const { silence, acknowledged, verdict, devices } = incident;
  const isOpen = incident.status === "firing";
  const when = isOpen ? ["began ", ago(incident.starts_at)] : `${clock(incident.starts_at)}${lasted(incident)}`;
  const marks = [incident.resolution?.includes("goes on as") && "goes on as another", incident.mended && "mended, being confirmed", silence && "silenced", incident.partly_silenced && "partly silenced", isOpen && incident.standing && "on the work list", isOpen && acknowledged && `${acknowledged.author} is on it`, verdict && verdictName(verdict.verdict)].filter(Boolean);
  return h(
    "a.incident",
    { href: `#/incidents/${incident.id}` },
    riskBadge(incident),
    h("", h("strong", titled(incident)), h("p.summary", told(incident)), facts(when, !isOpen && `${incident.risk} risk`, devices.length > 1 && count(devices.length, "device"))),
    marks.length > 0 && h(".marks", marks.map((text) => badge("note", text))),
  );
}
