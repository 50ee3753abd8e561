import { get, query } from "./api.js";
import { badge, chips, empty, h, heading } from "./dom.js";
import { ago, clock, count, plain, span } from "./words.js";

const PAGE = 50;

/** Changes a filter in the address without leaving the page, so that Back and a shared link keep it. */
export function filterBy(view, list, change) {
  Object.assign(view.query, { offset: null }, change);
  history.replaceState(null, "", location.hash.split("?")[0] + query(view.query));
  return list.update();
}

export function pager(view, size, hasMore, text) {
  const offset = Number(view.query.offset) || 0;
  const link = (to, label) => h("a.button", { href: location.hash.split("?")[0] + query({ ...view.query, offset: to || null }) }, label);
  return h(".pager", offset > 0 && link(Math.max(offset - size, 0), "Previous"), h("span.muted", text), hasMore && link(offset + size, "Next"));
}

export async function incidentsPage(view) {
  const list = await view.live(async () => {
    const found = await get("/incidents", { ...view.query, limit: PAGE + 1 });
    if (!found.length) return Object.values(view.query).some(Boolean) ? empty("No incident matches.") : empty("No incident so far.", "The overview shows how far learning has come.");
    return [incidentList(found.slice(0, PAGE)), pager(view, PAGE, found.length > PAGE)];
  });
  const filter = (name, choices) => chips(choices, view.query[name] ?? "", (value) => filterBy(view, list, { [name]: value }));
  return [
    heading("Incidents", view.query.device ?? view.query.zone ?? view.query.kind ?? "Open ones come first, the worst on top."),
    h(".filters", filter("status", [["", "All"], ["firing", "Open"], ["resolved", "Resolved"]]), filter("risk", [["", "Any risk"], ["high", "High"], ["medium", "Medium"]])),
    list,
  ];
}

export const incidentList = (incidents) => h(".card.flush.list", incidents.map(incidentRow));

export const riskBadge = (incident) => (incident.status === "firing" ? badge(incident.risk) : badge("resolved"));

function incidentRow(incident) {
  const when = incident.ends_at
    ? `${clock(incident.starts_at)}, for ${span(Date.parse(incident.ends_at) - Date.parse(incident.starts_at))}`
    : ["began ", ago(incident.starts_at)];
  const facts = [
    incident.ends_at ? `${plain(incident.kind)}, ${incident.risk} risk` : plain(incident.kind),
    incident.zone,
    incident.devices.length > 1 && count(incident.devices.length, "device"),
    when,
  ];
  const marks = [incident.silence && badge("note", "silenced"), incident.acknowledged && badge("note", `${incident.acknowledged.author} is on it`)];
  return h(
    "a.incident",
    { href: `#/incidents/${incident.id}` },
    riskBadge(incident),
    h("", h("strong", incident.summary), h("p.facts", facts.filter(Boolean).map((fact) => h("span", fact)))),
    marks.some(Boolean) && h(".marks", marks),
  );
}
