import { get } from "./api.js";
import { badge, chips, empty, h, heading, table } from "./dom.js";
import { deviceLink } from "./incident.js";
import { filterBy, pager } from "./incidents.js";
import { ago, number } from "./words.js";

const PAGE = 50;
const STATES = ["high", "medium", "learning", "ready"];

export async function devicesPage(view) {
  const list = await view.live(async () => {
    const { total, states, unfiltered: all, devices } = await get("/devices", { ...view.query, limit: PAGE });
    const chosen = view.query.state ?? "";
    const choices = STATES.filter((state) => states[state] || state === chosen).map((state) => [state, `${number(states[state] ?? 0)} ${state}`]);
    const first = Number(view.query.offset) || 0;
    const why = (device) => (device.incident ? h("a.muted", { href: `#/incidents/${device.incident}` }, device.why) : h("span.muted", device.why));
    const rows = devices.map((device) => [deviceLink(device.name), badge(device.state), ago(device.last_seen), why(device)]);
    return [
      all > 0 && chips([["", `All ${number(all)}`], ...choices], chosen, (state) => filterBy(view, list, { state })),
      rows.length ? table(["Device", "State", "Last seen", "Why"], rows, ".brief") : empty(view.status.devices ? "No device matches." : "No device has been heard yet."),
      total > PAGE && pager(view, PAGE, first + PAGE < total, `${number(first + 1)} to ${number(first + rows.length)} of ${number(total)}`),
    ];
  });
  let typing;
  const search = h("input", { type: "search", placeholder: "Search by name or room", "aria-label": "Search devices", value: view.query.search, maxlength: 500 });
  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => filterBy(view, list, { search: search.value }), 150);
  });
  view.cleanups.push(() => clearTimeout(typing));
  const about = view.query.zone && [`In ${view.query.zone} · `, h("a", { href: "#/devices" }, "Show all")];
  return [heading("Devices", about, search), list];
}
