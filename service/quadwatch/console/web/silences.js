import { get, post, remove } from "./api.js";
import { action, ask, badge, empty, field, h, heading, select, suggesting, table } from "./dom.js";
import { incidentLink } from "./links.js";
import { clock, sentence } from "./words.js";

const SPANS = [[3600, "1 hour"], [4 * 3600, "4 hours"], [12 * 3600, "12 hours"], [86400, "1 day"], [7 * 86400, "1 week"], [30 * 86400, "30 days"]];
const OFFERED = 50;
const REPEATS = [["", "Never"], ["daily", "Every day"], ["weekdays", "On weekdays"], ["weekends", "At weekends"], ["weekly", "Every week"]];

/** `scopes` are [fields, text] pairs to choose from. Without them the operator picks a name. */
export function askForSilence(view, scopes) {
  const content = [
    h("p.muted", "Incidents are still recorded. One that still holds when the silence ends is announced then."),
    scopes ? field("What", select("scope", scopes.map(([, text], at) => [at, text]))) : anyScope(),
    field("For", select("seconds", SPANS)),
    !scopes && h(".pair", field("From (empty for now)", h("input", { type: "datetime-local", name: "starts_at" })), field("Repeat", select("repeat", REPEATS))),
    field("Reason", h("input", { name: "reason", required: true, maxlength: 500, placeholder: "For the other operators" })),
    h("label.check.for-admin", h("input", { type: "checkbox", name: "dangers" }), "Also hold back dangers: smoke, gas, leaks, frost and calls for help"),
  ];
  ask("Silence notifications", content, "Silence", async ({ scope, by, name, seconds, reason, starts_at, repeat, dangers }) => {
    const when = { seconds: Number(seconds), starts_at: starts_at || undefined, repeat: repeat || undefined };
    const made = await post("/silences", { ...(scopes ? scopes[scope][0] : { [by]: name.trim() }), ...when, reason, dangers: Boolean(dangers) });
    const said = made.in_force ? `Silenced ${made.scope}` : `Planned, and not yet in force: ${made.scope}, from ${clock(made.starts_at)}`;
    return view.refresh(`${said} until ${clock(made.ends_at)}. ${made.warning ?? ""}`);
  });
}

function anyScope() {
  const by = select("by", [["zone", "Room or zone"], ["building", "Building"], ["device", "Device"], ["kind", "Kind of incident"]]);
  let rooms;
  const names = async (text) => {
    if (by.value === "kind") return [...new Set((await get("/incidents")).map((incident) => incident.kind))];
    if (by.value === "device") return (await get("/devices", { search: text, limit: OFFERED })).devices.map((device) => device.name);
    const all = new Set((await (rooms ??= get("/rooms"))).map((zone) => (by.value === "zone" ? zone.name : zone.building_name)));
    return [...all].filter((name) => name?.toLowerCase().includes(text.toLowerCase())).slice(0, OFFERED);
  };
  return [field("By", by), field("Name", suggesting(h("input", { name: "name", required: true, autocapitalize: "none", autocomplete: "off", placeholder: "Type, and pick from the list" }), names))];
}

const end = (view, { id }) => remove(`/silences/${id}`).then(() => view.refresh("The silence has ended."));

/** From an incident, where it is not plain to see how much else the silence covers. */
export function askToEnd(view, silence) {
  const about = [
    h("p", "It covers ", h("strong", silence.scope), `. ${silence.author} set it: ${silence.reason}.`),
    !silence.incident && h("p.warning", "It ends for all of that, not only for this incident. Whatever is still open there is announced at once."),
    silence.repeat && h("p.warning", "It will not repeat again."),
  ];
  ask("End this silence?", about, "End the silence", () => end(view, silence));
}

export async function silencesPage(view) {
  const row = (each) => [
    [each.incident ? incidentLink(each.incident, sentence(each.scope)) : sentence(each.scope), each.warning && h("p.warning", each.warning)],
    each.in_force ? badge("medium", "in force") : badge("note", `from ${clock(each.starts_at)}`),
    [clock(each.ends_at), each.repeat && h("p.muted", `Repeats: ${each.repeat}`)],
    each.author,
    each.reason,
    action("button.for-operator", each.in_force ? "End now" : "Cancel", () => end(view, each)),
  ];
  const list = await view.live(async () => {
    const rows = (await get("/silences")).map(row);
    return rows.length ? table(["Covers", "State", "Until", "By", "Reason", ""], rows) : empty("No silence is in force.", "Set one before planned work, so that no one is paged for it.");
  });
  return [heading("Silences", "They hold back notifications, never incidents.", h("button.primary.for-operator", { onclick: () => askForSilence(view) }, "New silence…")), list];
}
