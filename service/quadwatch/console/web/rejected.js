import { get } from "./api.js";
import { badge, chips, empty, h, heading, table } from "./dom.js";
import { ago, number, plain, sentence } from "./words.js";

const SHOWN = 100;

export async function rejectedPage(view) {
  const list = await view.live(async () => {
    const all = await get("/rejections");
    if (!all.length) return empty("No message has been rejected.");
    const chosen = view.query.reason ?? "";
    const reasons = [...new Set(all.map((each) => each.reason))].sort().map((reason) => [reason, plain(reason)]);
    const row = (each) => [each.topic, number(each.count), ago(each.received_at), [badge("note", plain(each.reason)), h("p.muted", sentence(each.detail))], each.sample && h("code.sample", each.sample)];
    const [shown, more] = view.folded("topics", all.filter((each) => !chosen || each.reason === chosen), SHOWN);
    return [
      reasons.length > 1 && chips([["", "All"], ...reasons], chosen, (reason) => view.filter(list, { reason })),
      table(["Topic", "Count", "Latest", "Reason", "Payload"], shown.map(row)),
      more,
    ];
  });
  return [heading("Rejected messages", "Counted by topic and reason, with the latest of each. A rejected message is not scored, and stops nothing else."), list];
}
