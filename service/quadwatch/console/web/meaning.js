// An operator's corrections to the inventory: what a series measures, and where its device is.

import { get, post, query, remove } from "./api.js";
import { action, ask, field, h, select, suggesting, toast } from "./dom.js";
import { plain } from "./words.js";

const SOURCES = { values: "its values", name: "its name", message: "its messages", discovery: "a discovery message", spreadsheet: "the spreadsheet", model: "a building model", answer: "an answer in Set-up", operator: "an operator" };
export const NONE = "-"; // as the gateway spells "it has none"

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
    return view.refresh(["Corrected.", ...series.map((each) => each.disarmed ?? "")].join(" ").trim());
  });
  return form;
}

/** The label and the control of each fact of a series. */
export function meaningControls(known, words) {
  const choice = (fact, names, ...first) => select(fact, [...first, ...[...new Set([...names, known[fact]])].filter(Boolean).sort().map((name) => [name, plain(name)])], known[fact] ?? "");
  const quantity = choice("quantity", Object.keys(words.quantities), ["", "Not known"]);
  return {
    quantity: ["Quantity", quantity],
    unit: ["Unit", suggesting(h("input", { name: "unit", value: known.unit, autocapitalize: "none", autocomplete: "off" }), async () => words.quantities[quantity.value] ?? [])],
    context: ["Context", choice("context", words.contexts, ["", "Not known"])],
    part: ["Part", choice("part", words.parts, ["", "None"])],
    role: ["Role", choice("role", words.roles)],
  };
}

export const failed = (error) => toast(error.message, true);

export const askToCorrectSeries = (view, { device, attribute }) =>
  Promise.all([get("/inventory", { device }), get("/inventory/words")])
    .then(([series, words]) => {
      const known = series.find((each) => each.attribute === attribute);
      if (!known) throw new Error(`The inventory has no series ${attribute}.`);
      askToCorrect(view, `What ${attribute} measures`, "This decides which checks judge it, and which of its faults page. It applies from the next reading.", { device, attribute }, known, meaningControls(known, words));
    })
    .catch(failed);

export const askToCorrectPlace = (view, { name: device, building, room }) =>
  get("/inventory", { device })
    .then(([known = { building, room, sources: {} }]) => {
      const text = (fact, label) => [label, h("input", { name: fact, value: known[fact], maxlength: 200 })];
      askToCorrect(view, "Name and place", device, { device }, known, { name: text("name", "Name"), building: text("building", "Building"), room: text("room", "Room") });
    })
    .catch(failed);
