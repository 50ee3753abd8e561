import { get, post, query } from "./api.js";
import { chartsCard } from "./chart.js";
import { ask, badge, fill, h, table } from "./dom.js";
import { incidentList } from "./incidents.js";
import { askForSilence } from "./silences.js";
import { ago, clock, exact, now, number, sentence, until } from "./words.js";

const CHARTS = 3;
const ROWS_SHOWN = 10;
const HOUR = 3_600_000;

export async function devicePage(view) {
  const { name } = view.query;
  let device;
  const [head, incidents] = await Promise.all([
    view.live(async () => headCard(view, (device = await get("/devices/detail", { name })))),
    view.live(async () => {
      const found = await get("/incidents", { device: name, limit: 6 });
      const more = found.length > 5 && h("p", h("a", { href: `#/incidents${query({ device: name })}` }, "All its incidents"));
      return found.length > 0 && [h("h2", "Incidents"), incidentList(found.slice(0, 5)), more];
    }),
  ]);
  const numeric = device.attributes.filter((series) => series.numeric).map((series) => series.attribute);
  const charted = view.query.attribute ? [view.query.attribute] : numeric.slice(0, CHARTS);
  const window = (hours) => {
    const end = now() - Date.parse(device.last_seen) < hours * HOUR ? now() : Date.parse(device.last_seen) + HOUR / 4;
    return { since: end - hours * HOUR, until: end };
  };
  const series = ({ attribute, numeric, ready, ready_at }) => [
    numeric ? h("a", { href: `#/devices${query({ name, attribute })}` }, attribute) : attribute,
    ready ? badge("ready") : [badge("learning"), h("span.muted", ready_at ? ` about ${until(ready_at)} more` : " too few messages to say how long")],
  ];
  const row = (each) => [exact(each.timestamp), each.attribute, [number(each.value), each.principal != null && h("span.muted", ` from ${each.principal}`)]];
  const latest = h("section");
  get("/devices/rows", { name }).then(
    (rows) => rows.length > 0 && fill(latest, h("h2", "Latest rows"), table(["Time", "Attribute", "Value"], rows.slice(0, ROWS_SHOWN).map(row))),
    (error) => fill(latest, h("p.muted", error.message)),
  );
  return [
    head,
    incidents,
    charted.length > 0 && chartsCard(view, charted.map((attribute) => ({ device: name, attribute })), window, "History"),
    h(
      ".columns.even",
      h("section", h("h2", "Series"), table(["Attribute", "State"], device.attributes.map(series))),
      latest,
    ),
  ];
}

function headCard(view, { name, zone, state, why, first_seen, last_seen }) {
  const forget = (path, verb, about, said) => () =>
    ask(`${verb} this device?`, [h("p", h("strong", name)), h("p", about), h("p.muted", "The activity log keeps its rows. This cannot be undone.")], verb, async () => {
      await post(path, { name });
      location.hash = "#/devices";
      return said;
    });
  const relearn = forget("/devices/relearn", "Relearn", "For a sensor that was replaced or moved. What was learned of it is dropped, and its values are not judged until it is ready again.", "It is learned afresh from its next message.");
  const retire = forget("/devices/retire", "Retire", "For a device that is gone. It leaves the list, and its silence is no longer an incident. If it speaks again, it is a new device.", "Retired.");
  return h(
    `section.card.alarm.${state}`,
    h("p.facts", badge(state), h("span", h("a", { href: `#/devices${query({ zone })}` }, zone)), h("span", "Last seen ", ago(last_seen)), h("span", `First seen ${clock(first_seen)}`)),
    h("h1", name),
    ["learning", "ready"].includes(state) && h("p.muted", `${sentence(why)}.`),
    h(
      ".buttons",
      h("button", { onclick: () => askForSilence(view, [[{ device: name }, `The device ${name}`], [{ zone }, `Everything in ${zone}`]]) }, "Silence…"),
      h("button", { onclick: relearn }, "Relearn…"),
      h("button", { onclick: retire }, "Retire…"),
    ),
  );
}
