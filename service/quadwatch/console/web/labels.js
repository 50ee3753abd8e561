import { get, post } from "./api.js";
import { ask, badge, empty, h, heading, table } from "./dom.js";
import { ago, count, sentence } from "./words.js";

const READ = 1000;
const SHOWN = 100;

/** A campaign is one row: its latest label, and how many there were. */
function grouped(labels) {
  const groups = new Map();
  for (const label of labels) {
    const key = JSON.stringify([label.principal, label.principal_bound, label.zone, label.activity]);
    groups.set(key, { ...(groups.get(key) ?? label), times: (groups.get(key)?.times ?? 0) + 1 });
  }
  return [...groups.values()].slice(0, SHOWN);
}

export async function labelsPage(view) {
  const revoke = ({ principal, principal_bound }) => () => {
    const about = [
      h("p", "Every label that was accepted from ", h("strong", principal), " is unlearned."),
      !principal_bound && h("p.muted", "The name is only a claim: someone else may have sent these labels under it."),
    ];
    ask("Revoke this principal's labels?", about, "Revoke", async () => {
      const { revoked } = await post("/labels/revoke", { principal });
      await view.refresh();
      return `Unlearned ${count(revoked, "label")}.`;
    });
  };
  const row = (label) => [
    [label.principal, " ", badge("note", label.principal_bound ? "logged in" : "claimed")],
    label.zone,
    ago(label.timestamp),
    [label.activity, label.times > 1 && h("span.muted.unbroken", ` × ${label.times}`)],
    label.expected,
    sentence(label.reason),
    h("button", { onclick: revoke(label) }, "Revoke…"),
  ];
  const list = await view.live(async () => {
    const held = await get("/labels/held", { limit: READ });
    if (!held.length) return empty("No label is held back.", "Occupants' activity labels appear here when they do not fit the room's readings.");
    return table(["Principal", "Room", "Latest", "Label", "Expected", "Why", ""], grouped(held).map(row));
  });
  const about = ["Nothing learns from these. To trust their author again, call the ", h("a", { href: "#/incidents?kind=poisoning" }, "poisoning incident"), " a false alarm."];
  return [heading("Held-back labels", about), list];
}
