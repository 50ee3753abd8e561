// One series, and why a reading of it did or did not alert.

import { get } from "./api.js";
import { chartsCard } from "./chart.js";
import { upToLastSeen } from "./devices.js";
import { badge, definitions, facts, h } from "./dom.js";
import { deviceLink, incidentLink, pieceLink } from "./links.js";
import { askToTune, tuningsOf } from "./tune.js";
import { clock, exact, meaningOf, measure, number, pointName, sentence } from "./words.js";

export async function seriesPage(view) {
  const { name, attribute } = view.query;
  let asked = Date.parse(view.query.at); // an incident's link, or a typed time, opens the chart there
  let [device, chosen] = [null, asked];
  const latest = upToLastSeen(() => Date.parse(device.last_seen));
  const window = (length) => {
    const until = Math.min(asked + length / 2 || Infinity, latest(length).until);
    return { since: until - length, until, chosen };
  };
  const moment = h("input.moment", { type: "datetime-local", "aria-label": "Time", onchange: () => goTo(moment.value) });
  const choose = async (at) => (await view.filter(why, { at }), charts.reload());
  const goTo = async (at) => (await view.filter(why, { at }), (asked = at ? chosen : NaN), charts.zoomOut());
  const charts = chartsCard(view, [], window, { title: "History", pick: (time) => choose(new Date(time).toISOString()) });
  const [head, why] = await Promise.all([
    view.live(async () => {
      device = await get("/devices/detail", { name });
      const series = device.attributes.find((each) => each.attribute === attribute);
      if (!series) throw Object.assign(new Error(`${name} has sent no ${attribute}.`), { status: 404 });
      charts.show(series.counter ? [[series], [{ ...series, total: true }]] : [[series]]);
      return headCard(view, device, series);
    }),
    view.live(async () => {
      const account = await get("/devices/why", { name, attribute, at: view.query.at });
      chosen = view.query.at && Date.parse(account.time ?? account.at);
      if (document.activeElement !== moment) moment.value = view.query.at ? exact(account.at).slice(0, 16).replace(" ", "T") : "";
      return told(account);
    }),
  ]);
  const about = h("p.muted.small", "Click or tap the chart to ask about another reading.");
  return [head, h(".columns", charts, h("section.card.why", h(".heading", h("h2", "Did it alert?"), moment), why, about)), view.later(tuningsOf(view, [name]))];
}

function headCard(view, device, series) {
  return h(
    "section.card",
    facts(badge(series.ready ? "ready" : "learning"), deviceLink(device.name, device.title), series.equipment && ["A point of ", pieceLink(series.equipment)], meaningOf(series) || "not recognised"),
    h(".heading", h("h1", pointName(series), series.latest != null && h("span.muted", ` ${measure(series.latest, series.sent_in)}`)), h("button.for-operator", { onclick: () => askToTune(view, series) }, "Tune or correct…")),
  );
}

function told({ time, value, unit, expected, why, rules, limits, incidents }) {
  const [low, high] = (expected ?? []).map((edge) => (expected[1] - expected[0] >= 1 ? +edge.toFixed(1) : edge));
  const band = expected && `, where ${number(low)} to ${measure(high, unit)} was expected`;
  const incident = ({ id, risk, title, notifications }) =>
    h("li", badge(risk, risk === "high" ? "page" : "task"), " ", incidentLink(id, title), h("p.muted.small", notifications.length ? notifications.map((line) => h("", line.replace(/^\S+/, clock))) : "No notification of it is recorded."));
  const watching = [Object.keys(rules).length > 0 && ["Checked for", [...new Set(Object.values(rules))].join(" · ")], limits.length > 0 && ["Its limits", limits.map((each) => h("", each))]];
  return [
    h("p", h("strong", incidents.length ? "Yes. " : "No. "), time && [`On ${clock(time)} it read ${measure(value, unit)}`, band, "."]),
    why.filter((reason) => !incidents.some(({ id }) => reason.endsWith(id))).map((reason) => h("p", `${sentence(reason)}.`)),
    incidents.length > 0 && [h("p.muted.small", "Open within an hour of that reading:"), h("ul.plain-list", incidents.map(incident))],
    definitions(watching),
  ];
}
