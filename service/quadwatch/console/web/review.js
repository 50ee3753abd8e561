import { get, post } from "./api.js";
import { acting, badge, empty, facts, h, heading, table } from "./dom.js";
import { riskBadge, titled, told } from "./incidents.js";
import { incidentLink } from "./links.js";
import { ago, clock, count, plain, sentence, verdictName } from "./words.js";

export async function verdictOf(id) {
  const given = await get(`/incidents/${id}/verdict`);
  return given && !given.revoked ? given : null;
}

export function verdictNote({ verdict, author, time, note, muted }) {
  const effect = muted > 0 && ` It has kept ${count(muted, "similar finding")} quiet.`;
  return h("p", badge("note", verdictName(verdict)), ` is the verdict of ${author}, `, ago(time), note ? `: ${note}.` : ".", effect);
}

/** `given` is the verdict that the operator sees. `done` runs afterwards, also if someone else was quicker. */
export function verdictButtons({ id, revision }, given, done) {
  const judge = (verdict) => async () => {
    if (verdict === given?.verdict) return `That is already the verdict of ${given.author}.`;
    const taken = await post(`/incidents/${id}/verdict`, { verdict, revision, instead_of: given?.author ?? "" }).finally(done);
    const replaced = taken.replaced ? `, in place of the verdict of ${taken.replaced.author}` : "";
    const effect = taken.reopened_as ? "The trouble is open again, and is announced." : taken.danger ? "A danger pages whatever the verdict." : taken.kind === "limit" ? "A hard limit holds whatever the verdict." : "Similar cases are judged with it from now on.";
    return `Recorded as a ${verdictName(verdict)}${replaced}. ${effect}`;
  };
  const button = (verdict) => h("button", { "aria-pressed": given && String(verdict === given.verdict), onclick: acting(judge(verdict)) }, sentence(verdictName(verdict)));
  return h(".buttons.verdict.for-operator", h("span.muted", given ? "The verdict" : "Your verdict"), [true, false].map(button));
}

export async function reviewPage(view) {
  const loadingVerdicts = view.live(async () => {
    const row = (each) => [
      incidentLink(each.incident, each.title ? titled(each) : `${sentence(plain(each.kind))} ${each.incident}`),
      [badge("note", verdictName(each.verdict)), each.revoked && h("span.muted", " revoked")],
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
        ".story",
        facts(riskBadge(incident), plain(incident.kind), clock(incident.starts_at)),
        incidentLink(incident.id, h("strong", titled(incident))),
        h("p", told(incident)),
        h("p.muted", sentence(incident.why)),
      ),
      verdictButtons(incident, null, () => Promise.all([queue.update(), verdicts.update()])),
    );
  const loadingQueue = view.live(async () => {
    const cases = await get("/review");
    return cases.length ? h(".card.flush.list", cases.map(item)) : empty("Nothing to review.", "Incidents appear here when a verdict on them would teach something.");
  });
  const [verdicts, queue] = await Promise.all([loadingVerdicts, loadingQueue]);
  // Were the cases to move by themselves, a verdict could land on the wrong one. So only an empty queue refills.
  view.updates = [verdicts.update, () => queue.querySelector(".case") ?? queue.update()];
  return [heading("Review", "The cases whose verdict would teach most. Open one to see its chart."), queue, verdicts];
}
