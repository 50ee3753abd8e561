import { get, post } from "./api.js";
import { action, ask, badge, empty, h, heading, table } from "./dom.js";
import { incidentsLink } from "./links.js";
import { ago, count, number, sentence } from "./words.js";

const KEPT = 500; // of one principal

export async function labelsPage(view) {
  const revoke = ({ principal, principal_bound }) => async () => {
    const { learned } = await get("/labels/learned", { principal });
    const about = [
      h("p", "The rooms have learned ", h("strong", count(learned, "label")), " from ", h("strong", principal), `. ${learned ? "They are all unlearned, and the" : "The"} name counts as a newcomer from now on.`),
      !principal_bound && h("p.muted", "The name is only a claim: someone else may have sent these labels under it."),
    ];
    ask("Revoke this principal's labels?", about, "Revoke", async () => view.refresh(`Unlearned ${count((await post("/labels/revoke", { principal })).revoked, "label")}.`));
  };
  const row = ({ state, labels, zones, latest }) => [
    [latest.principal, " ", badge("note", latest.principal_bound ? "logged in" : "claimed")],
    number(labels) + (labels >= KEPT ? " or more" : ""),
    [latest.zone, zones > 1 && h("span.muted", ` and ${zones - 1} more`)],
    ago(latest.timestamp),
    sentence(latest.reason),
    state !== "revoked" && action("button.for-admin", "Revoke…", revoke(latest)),
  ];
  const list = await view.live(async () => {
    const groups = await get("/labels/principals");
    const section = (state, title, about) => {
      const rows = groups.filter((group) => group.state === state).map(row);
      return rows.length > 0 && h(`section.stack.labels-${state}`, h("", h("h2", title), h("p.muted", about)), table(["Principal", "Labels", "Room", "Latest", "Why it was held", ""], rows));
    };
    const trust = ["Nothing learns from these. To trust their author again, call the ", incidentsLink({ kind: "poisoning" }, "poisoning incident"), " a false alarm."];
    return [
      section("held", "Held back", trust) || empty("No label is held back.", "Occupants' activity labels appear here when they do not fit the room's readings."),
      section("released", "Released by a verdict", "An operator judged these honest, so their rooms have learned from the latest of them."),
      section("revoked", "Revoked", "All that the rooms had learned from these principals was unlearned."),
    ];
  });
  return [heading("Labels", "Occupants' activity labels that did not fit their room's readings, by principal."), list];
}
