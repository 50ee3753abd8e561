import { get } from "./api.js";
import { badge, chips, empty, h, heading, table } from "./dom.js";
import { filterBy } from "./incidents.js";
import { ago, plain, sentence } from "./words.js";

const SHOWN = 100;

export async function rejectedPage(view) {
  const list = await view.live(async () => {
    const all = await get("/rejections");
    if (!all.length) return empty("No message has been rejected.");
    const chosen = view.query.reason ?? "";
    const reasons = [...new Set(all.map((each) => each.reason))].sort().map((reason) => [reason, plain(reason)]);
    const row = (each) => [each.topic, ago(each.received_at), [badge("note", plain(each.reason)), h("p.muted", sentence(each.detail))], each.sample && h("code.sample", each.sample)];
    return [
      reasons.length > 1 && chips([["", "All"], ...reasons], chosen, (reason) => filterBy(view, list, { reason })),
      table(["Topic", "When", "Reason", "Payload"], all.filter((each) => !chosen || each.reason === chosen).slice(0, SHOWN).map(row)),
    ];
  });
  return [heading("Rejected messages", "The latest few for each reason. A rejected message is not scored, and stops nothing else."), list];
}
