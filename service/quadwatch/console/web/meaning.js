// An operator's corrections to the inventory: what a series measures, and where its device is.

import { get, post, query, remove } from "./api.js";
import { action, ask, field, h, select, suggesting, toast } from "./dom.js";
import { plain } from "./words.js";

const SOURCES = { values: "its values", name: "its name", message: "its messages", discovery: "a discovery message", spreadsheet: "the spreadsheet", operator: "an operator" };
const NONE = "-"; // as the gateway spells "it has none"

/** `controls` gives each fact its label and control. Only the facts that were changed become corrections. */
function askToCorrect(view, title, about, target, known, controls) {
  const facts = Object.keys(controls);
  const source = (fact) => known.sources[fact] && h("span.muted.small", ` from ${SOURCES[known.sources[fact]] ?? known.sources[fact]}`);
  const undo = async () => {
    await remove(`/inventory/corrections${query(target)}`);
    form.parentElement.close();
    return view.refresh("The corrections are taken back.");
  };
  const content = [
    h("p.muted", about),
    facts.map((fact) => field(h("span", controls[fact][0], source(fact)), controls[fact][1])),
    facts.some((fact) => known.sources[fact] === "operator") && h("p", action("button", "Undo the corrections", undo)),
  ];
  const form = ask(title, content, "Correct", async (given) => {
    const changed = facts.filter((fact) => given[fact].trim() !== (known[fact] ?? ""));
    if (!changed.length) throw new Error("Nothing has been changed.");
    const series = await post("/inventory/corrections", { ...target, ...Object.fromEntries(changed.map((fact) => [fact, given[fact].trim() || NONE])) });
    const now = series.find((each) => !target.attribute || each.attribute === target.attribute);
    const kept = ["building", "room"].filter((fact) => changed.includes(fact) && !given[fact].trim() && now?.[fact]);
    const said = kept.map((fact) => `Its topic puts it in the ${fact} ${now[fact]}, which stays until you name another.`);
    return view.refresh([...(said.length ? said : ["Corrected."]), ...series.map((each) => each.disarmed ?? "")].join(" ").trim());
  });
  return form;
}

const failed = (error) => toast(error.message, true);

export const askToCorrectSeries = (view, { device, attribute }) =>
  Promise.all([get("/inventory", { device }), get("/inventory/words")])
    .then(([series, words]) => {
      const known = series.find((each) => each.attribute === attribute);
      if (!known) throw new Error(`The inventory has no series ${attribute}.`);
      const choice = (fact, names, ...first) => select(fact, [...first, ...[...new Set([...names, known[fact]])].filter(Boolean).sort().map((name) => [name, plain(name)])], known[fact] ?? "");
      const quantity = choice("quantity", Object.keys(words.quantities), ["", "Not known"]);
      const unit = suggesting(h("input", { name: "unit", value: known.unit, autocapitalize: "none", autocomplete: "off" }), async () => words.quantities[quantity.value] ?? []);
      askToCorrect(view, `What ${attribute} measures`, "This decides which checks judge it, and which of its faults page. It applies from the next reading.", { device, attribute }, known, {
        quantity: ["Quantity", quantity],
        unit: ["Unit", unit],
        context: ["Context", choice("context", words.contexts, ["", "Not known"])],
        role: ["Role", choice("role", words.roles)],
      });
    })
    .catch(failed);

export const askToCorrectPlace = (view, { name: device, building, room }) =>
  get("/inventory", { device })
    .then(([known = { building, room, sources: {} }]) => {
      const text = (fact, label) => [label, h("input", { name: fact, value: known[fact], maxlength: 200 })];
      askToCorrect(view, "Name and place", device, { device }, known, { name: text("name", "Name"), building: text("building", "Building"), room: text("room", "Room") });
    })
    .catch(failed);
