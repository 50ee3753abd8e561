import { get, post } from "./api.js";
import { action, badge, empty, h, heading, table } from "./dom.js";
import { riskBadge } from "./incidents.js";
import { ago, clock, count, plain, sentence } from "./words.js";

const named = (verdict) => (verdict ? "Real problem" : "False alarm");

export async function verdictOf(id) {
  const given = await get(`/incidents/${id}/verdict`);
  return given && !given.revoked ? given : null;
}

export function verdictNote({ verdict, author, time, note, muted }) {
  const effect = muted > 0 && ` It has kept ${count(muted, "similar finding")} quiet.`;
  return h("p", badge("note", named(verdict).toLowerCase()), ` is the verdict of ${author}, `, ago(time), note ? `: ${note}.` : ".", effect);
}

/** `done` runs once the verdict is stored. Only a verdict other than `given` is offered. */
export function verdictButtons(id, given, done) {
  const button = (verdict) =>
    action("button", named(verdict), async () => {
      await post(`/incidents/${id}/verdict`, { verdict });
      await done();
      return `Recorded as a ${named(verdict).toLowerCase()}. Similar cases are judged with it from now on.`;
    });
  return h(".buttons", h("span.muted", given ? "Change the verdict" : "Your verdict"), [true, false].filter((verdict) => verdict !== given?.verdict).map(button));
}

export async function reviewPage(view) {
  const verdicts = await view.live(async () => {
    const row = (each) => [
      h("a", { href: `#/incidents/${each.incident}` }, `${sentence(plain(each.kind))} ${each.incident}`),
      [badge("note", named(each.verdict).toLowerCase()), each.revoked && h("span.muted", " revoked")],
      each.author,
      ago(each.time),
      count(each.muted, "finding"),
    ];
    const given = await get("/verdicts", { limit: 10 });
    return given.length > 0 && [h("h2", "Latest verdicts"), table(["Incident", "Verdict", "By", "When", "Kept quiet"], given.map(row))];
  });
  const item = (incident) =>
    h(
      ".case",
      h(
        "",
        h("p.facts", riskBadge(incident), h("span", plain(incident.kind)), h("span", clock(incident.starts_at))),
        h("a", { href: `#/incidents/${incident.id}` }, h("strong", incident.summary)),
        h("p.muted", sentence(incident.why)),
      ),
      verdictButtons(incident.id, null, () => Promise.all([queue.update(), verdicts.update()])),
    );
  const queue = await view.live(async () => {
    const cases = await get("/review");
    return cases.length ? h(".card.flush.list", cases.map(item)) : empty("Nothing to review.", "Incidents appear here when a verdict on them would teach something.");
  });
  view.updates = [verdicts.update]; // were the queue to move by itself, a verdict could land on the wrong case
  return [heading("Review", "The cases whose verdict would teach most. Open one to see its chart."), queue, verdicts];
}
