import { get, query } from "./api.js";
import { byQuantity, chartsCard } from "./chart.js";
import { deviceTable, upToLastSeen } from "./devices.js";
import { badge, facts, h } from "./dom.js";
import { incidentsOf } from "./incidents.js";
import { incidentsLink } from "./links.js";
import { askForSilence } from "./silences.js";
import { count, number } from "./words.js";

const CHARTS = 6;
const LEAST_TO_MOST = ["power", "occupancy", "humidity", "carbon_dioxide", "temperature"];

/** What people in the room would feel comes first. */
const interest = ({ quantity, context }) => 2 * LEAST_TO_MOST.indexOf(quantity) + (context === "room");

export async function roomPage(view) {
  const { zone } = view.query;
  let room;
  const charts = chartsCard(view, [], upToLastSeen(() => Math.max(...room.members.map((each) => Date.parse(each.last_seen) || 0))));
  const [members, incidents] = await Promise.all([
    view.live(async () => {
      room = await get("/rooms/detail", { zone });
      const [shown, more] = view.folded("charts", byQuantity([...room.series].sort((a, b) => interest(b) - interest(a))), CHARTS);
      charts.show(shown);
      const all = room.devices > room.members.length && h("a", { href: `#/devices${query({ zone })}` }, `All ${number(room.devices)}`);
      return [more && h("p", "Charts: ", more), h(".heading", h("h2", "Devices"), all), deviceTable(room.members)];
    }),
    incidentsOf(view, { zone }),
  ]);
  const head = await view.live(() =>
    h(
      `section.card.alarm.${room.state}`,
      facts(badge(room.state), zone, count(room.devices, "device"), room.building_name && incidentsLink({ place: room.building_name }, `Incidents in ${room.building_name}`)),
      h("h1", [room.building_name, room.room ?? zone].filter(Boolean).join(" ")),
      h(".buttons", h("a.button", { href: `#/incidents${query({ zone })}` }, "Its incidents"), h("button.for-operator", { onclick: () => askForSilence(view, [[{ zone }, `Everything in ${zone}`]]) }, "Silence…")),
    ),
  );
  return [head, incidents, charts, members];
}
