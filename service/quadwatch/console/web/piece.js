// One piece of equipment.

import { get, query } from "./api.js";
import { MOST_LINES, byQuantity, chartsCard } from "./chart.js";
import { upToLastSeen } from "./devices.js";
import { badge, definitions, facts, h, table } from "./dom.js";
import { pieceLinks, placeOf } from "./equipment.js";
import { incidentList } from "./incidents.js";
import { Lanes } from "./lanes.js";
import { deviceLink, seriesLink } from "./links.js";
import { ago, count, meaningOf, measure, plain, pointName, sentence } from "./words.js";

const CHARTS = 5;
const INCIDENTS_SHOWN = 3;
const RULES_SHOWN = 8;
const GAPS_SHOWN = 4;
const POINTS_SHOWN = 30;
const LINK_SOURCES = { inferred: "Inferred from names and layout", spreadsheet: "From the spreadsheet", model: "From the building model" };

export async function piecePage(view) {
  const { id } = view.query;
  let piece, incidents;
  const charts = chartsCard(view, [], upToLastSeen(() => 1000 * piece.last_seen), { title: "State and points", above: new Lanes(id) });
  const details = [];
  const head = await view.live(async () => {
    [piece, incidents] = await Promise.all([get("/equipment/detail", { id }), get("/equipment/incidents", { id })]);
    await Promise.all(details.map((update) => update()));
    const [shown, more] = view.folded("incidents", incidents, INCIDENTS_SHOWN);
    return [headCard(view, piece), shown.length > 0 && [h(".heading", h("h2", "Incidents"), more), incidentList(shown)]];
  });
  const body = await view.live(() => {
    const [shown, more] = view.folded("charts", chartsOf(piece.points), CHARTS);
    charts.show(shown);
    return [more && h("p", "Charts: ", more), h(".columns.even", armedCard(view, piece), gapsCard(view, piece)), pointsTable(view, piece)];
  });
  details.push(view.updates.pop()); // it shows what the head has fetched
  return [head, charts, body];
}

/** What its rules read most comes first. A measured point stands with its set points, and valves and dampers share a chart. */
function chartsOf(points) {
  const isSame = (a) => (b) => a.device === b.device && a.attribute === b.attribute;
  const ranked = points.filter((each) => each.role !== "housekeeping").sort((a, b) => b.rules - a.rules || Boolean(b.quantity) - Boolean(a.quantity));
  const measured = ranked.filter((each) => each.numeric && each.role === "measured" && each.quantity !== "position");
  const own = measured.map((each) => [each, ...each.set_points.map((wanted) => points.find(isSame(wanted))).filter((wanted) => wanted?.numeric)].slice(0, MOST_LINES));
  const rest = ranked.filter((each) => !own.flat().includes(each));
  const charts = [...own, ...byQuantity(rest.filter((each) => each.numeric)), ...rest.filter((each) => !each.numeric).map((each) => [each])];
  const weight = ([first]) => first.rules * (first.quantity !== "running"); // the bar above the charts shows that
  return charts.sort((a, b) => weight(b) - weight(a));
}

function headCard(view, piece) {
  const devices = [...new Set(piece.points.map((each) => each.device))];
  const pairs = [
    piece.served_by.length > 0 && ["Served by", [pieceLinks(view, "served_by", piece.served_by), h("p.muted.small", LINK_SOURCES[piece.link_source])]],
    piece.serves.length > 0 && ["Serves", pieceLinks(view, "serves", piece.serves)],
  ].filter(Boolean);
  const carrier = devices.length === 1 ? deviceLink(devices[0]) : h("a", { href: `#/devices${query({ search: piece.id })}` }, count(devices.length, "device"));
  return h(
    `section.card.alarm.${piece.state}`,
    facts(badge(piece.state), sentence(plain(piece.kind)), placeOf(piece), carrier, ["Last seen ", ago(new Date(1000 * piece.last_seen).toISOString())]),
    h("h1", piece.name),
    pairs.length ? definitions(pairs) : h("p.muted", "Nothing is known to serve it, or to be served by it."),
  );
}

function armedCard(view, { armed }) {
  const [shown, more] = view.folded("armed", armed, RULES_SHOWN);
  const item = ({ id, title, risk, points }) => h("li", h("strong", { title: id }, title), risk === "high" && [" ", badge("note", "pages")], h("p.muted.small", points.map(pointName).join(", ")));
  return h("section.card.armed", h("h2", armed.length ? `${count(armed.length, "rule watches", "rules watch")} it` : "No rule watches it"), h("ul.plain-list", shown.map(item)), more);
}

function gapsCard(view, { gaps }) {
  const [shown, more] = view.folded("gaps", gaps, GAPS_SHOWN);
  const item = ({ needs, rules }) => h("li", h("strong", sentence(needs.join(" and "))), h("p.muted.small", `Would arm: ${rules.map((each) => each.title).join(" · ")}`));
  const hint = gaps.length ? ["If it has such a point under another name, correct that point below or in ", h("a", { href: "#/setup" }, "Set-up"), "."] : "No rule for its kind lacks a point.";
  return h("section.card.gaps", h("h2", "Points that would arm more"), h("ul.plain-list", shown.map(item)), more, h("p.muted.small", hint));
}

function pointsTable(view, { points }) {
  const [shown, more] = view.folded("points", points, POINTS_SHOWN);
  const row = (each) => [seriesLink(each, pointName(each)), each.latest != null && measure(each.latest, each.unit), meaningOf(each) || h("span.muted", "not recognised")];
  return h("section.stack", h("h2", count(points.length, "point")), table(["Point", "Latest", "Measures"], shown.map(row), ".brief"), more);
}
