import { get, post } from "./api.js";
import { chartsCard } from "./chart.js";
import { upToLastSeen } from "./devices.js";
import { ask, badge, definitions, facts, h, table } from "./dom.js";
import { incidentsOf } from "./incidents.js";
import { pieceLink, roomLink, seriesLink } from "./links.js";
import { askToCorrectPlace } from "./meaning.js";
import { askForSilence } from "./silences.js";
import { askToTune, tuningsOf } from "./tune.js";
import { ago, clock, count, exact, meaningOf, measure, number, sentence, until } from "./words.js";

const CHARTS = 3;
const SERIES_SHOWN = 30;
const PIECES_SHOWN = 5;
const ROWS_SHOWN = 10;

const dullness = ({ role, quantity }) => (role === "housekeeping" ? 3 : role !== "measured" ? 2 : quantity ? 0 : 1);

export async function devicePage(view) {
  const { name } = view.query;
  let device;
  const charts = chartsCard(view, [], upToLastSeen(() => Date.parse(device.last_seen)), { title: "History" });
  const [body, incidents] = await Promise.all([
    view.live(async () => {
      let rows;
      [device, rows] = await Promise.all([get("/devices/detail", { name }), get("/devices/rows", { name })]);
      const numeric = device.attributes.filter((each) => each.numeric).sort((a, b) => dullness(a) - dullness(b));
      charts.show([...numeric, ...device.attributes.filter((each) => !each.numeric && device.state !== "retained")].slice(0, CHARTS).map((each) => [each]));
      return [seriesTable(view, device), h(".columns.even", inventoryCard(view, device), rowsTable(rows))];
    }),
    incidentsOf(view, { device: name }),
  ]);
  const head = await view.live(() => headCard(view, device));
  view.updates.splice(view.updates.indexOf(body.update), 1, () => body.update().then(head.update));
  return [head, incidents, charts, view.later(tuningsOf(view, [name])), body];
}

function seriesTable(view, { attributes, state }) {
  const row = (each) => [
    state !== "retained" ? seriesLink(each) : each.attribute,
    each.latest != null && measure(each.latest, each.sent_in),
    meaningOf(each) || h("span.muted", "not recognised"),
    state === "retained" ? badge(state) : each.ready ? badge("ready") : [badge("learning"), h("span.muted", each.ready_at ? ` about ${until(each.ready_at)} more` : " too few messages to say how long")],
    h("button.for-operator", { onclick: () => askToTune(view, each) }, "Tune or correct…"),
  ];
  const [shown, more] = view.folded("series", attributes, SERIES_SHOWN);
  return h("section.stack", shown.length > 0 && [h("h2", "Series"), table(["Attribute", "Latest", "Measures", "State", ""], shown.map(row)), more]);
}

function rowsTable(rows) {
  const row = (each) => [exact(each.timestamp), each.attribute, [number(each.value), each.principal != null && h("span.muted", ` from ${each.principal}`)]];
  return h("section", rows.length > 0 && [h("h2", "Latest rows"), table(["Time", "Attribute", "Value"], rows.slice(0, ROWS_SHOWN).map(row))]);
}

function inventoryCard(view, device) {
  const known = (value) => value ?? h("span.muted", "not known");
  const [pieces, more] = view.folded("pieces", [...new Set(device.attributes.map((each) => each.equipment))].filter(Boolean), PIECES_SHOWN);
  const pairs = [
    ["Device", device.name],
    ["Building", known(device.building)],
    ["Room", known(device.room)],
    pieces.length > 0 && ["Equipment", [pieces.map((id) => h("", pieceLink(id))), more]],
    device.topics.length > 0 && [device.topics.length > 1 ? "Topics" : "Topic", device.topics.map((topic) => h("", h("code", topic)))],
    device.families.length > 0 && ["Family", device.families.join(", ")],
    ["Messages", number(device.messages)],
  ];
  return h("section", h("h2", "Inventory"), h("section.card", definitions(pairs), h(".buttons.for-admin", h("button", { onclick: () => askToCorrectPlace(view, device) }, "Correct name or place…"))));
}

function headCard(view, { name, title, zone, state, why, first_seen, last_seen, labels_at_stake }) {
  const warning = labels_at_stake > 0 && `It is the only sensor of its room, so the ${count(labels_at_stake, "label")} that the room has learned from its occupants will be erased too.`;
  const forget = (verb, about, done) => () =>
    ask(`${verb} this device?`, [h("p", h("strong", name)), h("p", about), warning && h("p.warning", warning), h("p.muted", "The activity log keeps its rows. This cannot be undone.")], verb, () =>
      post(`/devices/${verb.toLowerCase()}`, { name }).then(done),
    );
  const relearn = forget("Relearn", "For a sensor that was replaced or moved. What was learned of it is dropped. It stays on the list, and is missed if it does not speak.", () => view.refresh("It is learned afresh from its next message."));
  const retire = forget("Retire", "For a device that is gone. It leaves the list, and its silence is no longer an incident. If it speaks again, it is a new device.", () => ((location.hash = "#/devices"), "Retired."));
  return h(
    `section.card.alarm.${state}`,
    facts(badge(state), roomLink(zone), last_seen && ["Last seen ", ago(last_seen)], first_seen && `First seen ${clock(first_seen)}`),
    h("h1", title),
    !["high", "medium"].includes(state) && h("p.muted", `${sentence(why)}.`),
    h(
      ".buttons.for-operator",
      { hidden: state === "retained" },
      h("button", { onclick: () => askForSilence(view, [[{ device: name }, `The device ${name}`], [{ zone }, `Everything in ${zone}`]]) }, "Silence…"),
      h("button", { onclick: relearn }, "Relearn…"),
      h("button.for-admin", { onclick: retire }, "Retire…"),
    ),
  );
}
