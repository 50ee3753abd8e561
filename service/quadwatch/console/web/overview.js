import { get, query } from "./api.js";
import { empty, h } from "./dom.js";
import { incidentList } from "./incidents.js";
import { incidentsLink } from "./links.js";
import { ago, count, number, until } from "./words.js";

const INCIDENTS_SHOWN = 6;
const BUILDINGS_SHOWN = 12;
const ROOMS_SHOWN = 30;
const STATES = { high: "High risk", medium: "Medium risk", ready: "Normal", learning: "Learning", retained: "Not heard yet" };
const urgency = (state) => ({ high: 2, medium: 1 })[state] ?? 0;
const natural = new Intl.Collator("en", { numeric: true }).compare;

export function overviewPage(view) {
  const open = (filters) => get("/incidents", { ...filters, limit: INCIDENTS_SHOWN });
  const [pages, tasks] = [{ status: "firing", risk: "high" }, { status: "firing", risk: "medium", standing: false }];
  const group = (title, found, total, filters) =>
    h("section.stack", { hidden: !found.length }, h(".heading", h("h2", title), total > found.length && incidentsLink(filters, `All ${number(total)}`)), incidentList(found));
  return view.live(async () => {
    const [urgent, others, zones] = await Promise.all([open(pages), open(tasks), get("/rooms").catch((error) => error), view.gateway.read()]);
    const { status } = view;
    return [
      headline(status),
      group("Act now", urgent, status.open_high, pages),
      group("For working hours", others, status.open_tasks, tasks),
      h(".tiles", work(status), traffic(status), learning(status), notifications(status)),
      h(".heading", h("h2", "Buildings and rooms"), legend()),
      zones.message ? empty(zones.message) : zones.length ? buildings(view, zones) : empty("No device has been heard yet.", `Listening to ${status.topics.join(", ")} on ${status.broker}.`),
    ];
  });
}

function headline(status) {
  const [state, title, about] = verdictOn(status);
  return h(`.headline.${state}`, h("h1", title), h("p", about));
}

function verdictOn(status) {
  const { open_high: high, open_tasks: tasks, open_standing: standing, series_ready: ready, series_learning: learning } = status;
  if (high) return ["high", count(high, "high-risk incident"), status.open_medium ? `${number(status.open_medium)} more at medium risk can wait for working hours.` : "Nothing else is open."];
  if (!status.watching) return ["high", "Nothing is being watched", "A fault would go unnoticed. The red bar says why."];
  if (tasks) return ["medium", `${count(tasks, "incident")} for working hours`, "Nothing is at high risk."];
  if (standing) return ["ready", "Nothing urgent", `The work list has ${count(standing, "standing problem")}.`];
  if (!status.devices) return ["learning", "Waiting for messages", "Each device appears here with its first message."];
  if (learning > ready) {
    const rest = "Until a series is ready, only hard limits judge its values.";
    return ["learning", "Still learning what is normal", `${number(learning)} of ${number(learning + ready)} series need more history. ${rest}`];
  }
  return ["ready", "All quiet", `No open incident among ${count(status.devices, "device")}.`];
}

const tile = (title, figure, unit, ...rest) => h("section.card.tile", h("h2", title), h("p.figure", figure, h("small", ` ${unit}`)), rest);

const work = ({ open_standing: standing }) =>
  tile("Work list", number(standing), "to mend", h("p.muted", h("a", { href: "#/work" }, "Standing problems")), h("p.muted", incidentsLink({ when: "night" }, "Last night's incidents")));

function traffic(status) {
  const rate = status.messages_per_second;
  const [figure, unit] = rate < 1 ? [60 * rate, "a minute"] : [rate, "a second"];
  const rejected = status.rejected > 0 && [" · ", h("a", { href: "#/rejected" }, `${number(status.rejected)} rejected`)];
  const last = status.last_message_at ? ["The last came ", ago(status.last_message_at)] : "None has come yet";
  return tile("Messages", number(+figure.toFixed(figure < 10 ? 1 : 0)), unit, bars(status.recent_rates), h("p.muted", last, rejected));
}

function bars(rates) {
  const most = Math.max(...rates, 1e-9);
  const padded = [...Array(Math.max(60 - rates.length, 0)).fill(0), ...rates];
  return h(".bars", { role: "img", "aria-label": "The recent message rate" }, padded.map((rate) => h("i", { style: `height:${(100 * rate) / most}%` })));
}

function learning(status) {
  const all = status.series_ready + status.series_learning;
  const waiting = h("a", { href: "#/devices?state=learning" }, `${number(status.series_learning)} learning`);
  const estimate = status.half_ready_at && `, typically ${until(status.half_ready_at)} from ready`;
  return tile(
    "Learning",
    `${all ? Math.floor((100 * status.series_ready) / all) : 0}%`,
    `of ${number(all)} series ready`,
    h("progress", { max: all || 1, value: status.series_ready, "aria-label": "Series that are ready" }),
    h("p.muted", status.series_learning ? [waiting, estimate] : all ? `On ${count(status.devices, "device")}` : "Nothing to learn from yet"),
  );
}

function notifications(status) {
  const names = ["MQTT", ...status.receivers.map((receiver) => receiver.name + (receiver.waiting ? ` (${number(receiver.waiting)} waiting)` : ""))];
  const silences = h("a", { href: "#/silences" }, status.silences ? `${count(status.silences, "silence")} in force` : "No silence");
  const model = h("a", { href: "#/models" }, status.model === "online" ? "No model trained yet" : `Model ${status.model}`);
  return tile("Alerts go to", number(names.length), names.length === 1 ? "receiver" : "receivers", h("p", names.join(", ")), h("p.muted", silences, " · ", model));
}

const legend = () => h(".legend", Object.entries(STATES).map(([state, text]) => h("span", h(`i.room.${state}`), text)));

function buildings(view, zones) {
  const byUrgency = (a, b) => b.urgency - a.urgency || natural(a.name, b.name);
  const grouped = new Map();
  for (const zone of zones) {
    const name = zone.building_name ?? "";
    if (!grouped.has(name)) grouped.set(name, []);
    grouped.get(name).push({ ...zone, urgency: urgency(zone.state) });
  }
  const all = [...grouped].map(([name, rooms]) => ({ name, rooms: rooms.sort(byUrgency), urgency: rooms[0].urgency }));
  const [shown, more] = view.folded(null, all.sort(byUrgency), BUILDINGS_SHOWN);
  return [h(".buildings", shown.map((each) => building(view, each))), more];
}

function building(view, { name, rooms }) {
  const [shown, more] = view.folded(name, rooms, ROOMS_SHOWN);
  const devices = rooms.reduce((sum, room) => sum + room.devices, 0);
  const room = (zone) => {
    const title = `${zone.name}: ${STATES[zone.state].toLowerCase()}, ${count(zone.devices, "device")}`;
    return h(`a.room.${zone.state}`, { href: `#/room${query({ zone: zone.name })}`, title, "aria-label": title }, zone.room ?? (name ? "No room" : zone.name));
  };
  const title = name ? incidentsLink({ place: name }, name) : "Outside any building";
  return h("section.card", h("h3", title, h("small.muted", count(devices, "device"))), h(".rooms", shown.map(room), more));
}
