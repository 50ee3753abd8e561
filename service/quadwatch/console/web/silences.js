import { get, post, remove } from "./api.js";
import { action, ask, empty, field, h, heading, select, table } from "./dom.js";
import { clock, plain } from "./words.js";

const SPANS = [[3600, "1 hour"], [4 * 3600, "4 hours"], [12 * 3600, "12 hours"], [86400, "1 day"], [7 * 86400, "1 week"], [30 * 86400, "30 days"]];

/** `scopes` are [fields, text] pairs to choose from. Without them the operator types a name. */
export function askForSilence(view, scopes) {
  const what = scopes
    ? field("What", select("scope", scopes.map(([, text], at) => [at, text])))
    : [field("By", select("by", [["zone", "Zone"], ["device", "Device"], ["kind", "Kind of incident"]])), field("Its whole name", h("input", { name: "name", required: true, autocapitalize: "none" }))];
  const content = [
    h("p.muted", "Incidents are still recorded. One that is open when the silence ends is announced then."),
    what,
    field("For", select("seconds", SPANS)),
    field("Reason", h("input", { name: "reason", required: true, maxlength: 500, placeholder: "For the other operators" })),
  ];
  ask("Silence notifications", content, "Silence", async ({ scope, by, name, seconds, reason }) => {
    const made = await post("/silences", { ...(scopes ? scopes[scope][0] : { [by]: name.trim() }), seconds: Number(seconds), reason });
    await view.refresh();
    return `Silenced until ${clock(made.ends_at)}. ${made.warning ?? ""}`;
  });
}

function covered({ incident, zone, device, kind }) {
  const parts = [kind && `“${plain(kind)}”`, device, zone && `${kind || device ? "in" : "Everything in"} ${zone}`];
  return [incident && h("a", { href: `#/incidents/${incident}` }, `Incident ${incident} `), parts.filter(Boolean).join(" ")];
}

export async function silencesPage(view) {
  const end = (id) => action("button", "End now", () => remove(`/silences/${id}`).then(() => view.refresh()).then(() => "The silence has ended."));
  const list = await view.live(async () => {
    const rows = (await get("/silences")).map((each) => [covered(each), clock(each.ends_at), each.author, each.reason, end(each.id)]);
    return rows.length ? table(["Covers", "Until", "By", "Reason", ""], rows) : empty("No silence is in force.", "Set one before planned work, so that no one is paged for it.");
  });
  return [heading("Silences", "They hold back notifications, never incidents.", h("button.primary", { onclick: () => askForSilence(view) }, "New silence…")), list];
}
