import { get, post, query } from "./api.js";
import { ask, badge, empty, facts, field, h, heading } from "./dom.js";
import { categoryBox, placeBox, titled } from "./incidents.js";
import { incidentLink, incidentsLink } from "./links.js";
import { clock, count, now, number, span } from "./words.js";

const [ROWS_WANTED, LEAST_EACH, MOST_IN_ONE] = [100, 3, 500]; // on the page; for each building; with a place chosen
const BUILDINGS_SHOWN = 30;

export function askForNote(view, id, owner) {
  const content = [
    field("Owner", h("input", { name: "owner", value: owner, maxlength: 100, placeholder: "An operator, a team or a contractor" })),
    field("Note", h("textarea", { name: "text", rows: 3, maxlength: 1000 })),
  ];
  ask("Note or owner", content, "Save", async (given) => {
    const hasNewOwner = given.owner.trim() !== (owner ?? "");
    if (!hasNewOwner && !given.text.trim()) throw new Error("Write a note, or change the owner.");
    if (hasNewOwner) await post(`/incidents/${id}/owner`, { owner: given.owner });
    if (given.text.trim()) await post(`/incidents/${id}/notes`, { text: given.text });
    return view.refresh("Saved.");
  });
}

export async function workPage(view) {
  const download = h("a.button", "Export CSV");
  const list = await view.live(async () => {
    const { place, category } = view.query;
    download.href = `api/v1/work.csv${query({ place, category })}`;
    const buildings = await get("/work", { place, category, limit: place ? MOST_IN_ONE : ROWS_WANTED / 5 });
    if (!buildings.length) return place || category ? empty("Nothing matches.") : empty("Nothing needs mending.", "Dead probes, flat batteries, waste and other standing problems appear here.");
    const each = place ? MOST_IN_ONE : Math.max(Math.floor(ROWS_WANTED / buildings.length), LEAST_EACH);
    const [shown, more] = view.folded("buildings", buildings, BUILDINGS_SHOWN);
    return [shown.map((building) => section(view, building, building.items.slice(0, each))), more];
  });
  return [
    heading("Work list", "Problems that stay until someone mends them, ranked by risk, category, cost and age.", download),
    h(".filters.fields", placeBox(view, list), categoryBox(view, list)),
    list,
  ];
}

function section(view, { name, total }, items) {
  const text = `All ${number(total)}`;
  const all = name && !view.query.place ? h("a", { href: view.address({ place: name }) }, text) : incidentsLink({ ...view.query, status: "firing", standing: true }, text);
  return [
    h(".heading", h("h2", name ?? "Elsewhere", h("small.muted", ` ${count(total, "problem")}`)), total > items.length && all),
    h(".card.flush.list", items.map((item) => row(view, item))),
  ];
}

function row(view, { id, rank, risk, category, title, place, summary, mended, starts_at, problems, cost, owner, notes }) {
  const note = notes.at(-1);
  return h(
    ".case",
    h("span.rank", { title: "Its rank on the whole list" }, number(rank)),
    h(
      ".story",
      incidentLink(id, h("strong", titled({ title, place }))),
      h("p", summary),
      facts(mended ? badge("ready", "mended, being confirmed") : risk === "high" && badge(risk), `for ${span(now() - Date.parse(starts_at))}`, category, problems > 1 && count(problems, "condition"), cost && h("strong.cost", { title: cost.assumed }, cost.text), owner ? h("strong", owner) : "no owner"),
      note && h("p.remark", note.text, h("span.muted", ` · ${note.author}, ${clock(note.time)}${notes.length > 1 ? `, and ${notes.length - 1} earlier` : ""}`)),
    ),
    h(".buttons.for-operator", h("button", { onclick: () => askForNote(view, id, owner) }, "Note or owner…")),
  );
}
