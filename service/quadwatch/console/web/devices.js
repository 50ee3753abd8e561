import { get } from "./api.js";
import { badge, chips, empty, h, heading, table } from "./dom.js";
import { deviceLink } from "./links.js";
import { ago, now, number } from "./words.js";

const PAGE = 50;

/** A chart's window, which ends now unless that would leave it empty. */
export const upToLastSeen = (lastSeen) => (length) => {
  const until = now() - lastSeen() < length ? now() + 1000 : lastSeen() + length / 50;
  return { since: until - length, until };
};

export function deviceTable(devices) {
  const why = (device) => (device.incident ? h("a.muted", { href: `#/incidents/${device.incident}` }, device.why) : h("span.muted", device.why));
  const name = (device) => [deviceLink(device.name, device.title), device.title !== device.name && h("p.muted.small", device.name)];
  return table(["Device", "State", "Last seen", "Why"], devices.map((device) => [name(device), badge(device.state), device.last_seen && ago(device.last_seen), why(device)]), ".brief");
}

export async function devicesPage(view) {
  const list = await view.live(async () => {
    const { total, states, unfiltered: all, devices } = await get("/devices", { ...view.query, limit: PAGE });
    const chosen = view.query.state ?? "";
    const choices = Object.keys(states).filter((state) => states[state] || state === chosen).map((state) => [state, `${number(states[state])} ${state}`]);
    const first = Number(view.query.offset) || 0;
    return [
      all > 0 && chips([["", `All ${number(all)}`], ...choices], chosen, (state) => view.filter(list, { state })),
      devices.length ? deviceTable(devices) : empty(view.query.search || view.status.devices ? "No device matches." : "No device has been heard yet."),
      view.pager(PAGE, first + PAGE < total, `${number(first + 1)} to ${number(first + devices.length)} of ${number(total)}`),
    ];
  });
  const about = view.query.zone && [`In ${view.query.zone} · `, h("a", { href: "#/devices" }, "Show all")];
  return [heading("Devices", about, view.searchBox(list, "search", "Search by name, room or topic")), list];
}
