import { get, post } from "./api.js";
import { action, ask, badge, empty, field, h, heading, table } from "./dom.js";
import { ago, clock, sentence } from "./words.js";

const SHOWN = 200;
const ROLLBACKS_SHOWN = 5;

export async function modelsPage(view) {
  const rollBack = (model) => () =>
    ask(`Go back to ${model}?`, [h("p.muted", "It judges from the next message, until a later run is promoted."), field("Reason", h("input", { name: "reason", required: true, maxlength: 500 }))], "Roll back", async ({ reason }) => {
      await post("/models/rollback", { model, reason });
      return view.refresh(`${model} is in use.`);
    });
  const row = (run) => [
    h("strong.unbroken", run.name),
    run.in_use ? badge("ready", "in use") : badge(run.outcome === "failed" ? "high" : "resolved", run.outcome),
    h("time", clock(run.time)),
    sentence(run.cause),
    sentence(run.reason),
    run.outcome === "promoted" && !run.in_use && h("button.for-admin", { onclick: rollBack(run.name) }, "Roll back…"),
  ];
  const list = await view.live(async () => {
    const [all, { training, rollbacks }] = await Promise.all([get("/models"), get("/models/activity")]);
    const runs = all.filter((run, at) => at < SHOWN || run.in_use);
    const waiting = ({ job, since, cause }, at) => h("p", badge("learning", at ? "waiting" : "training"), ` The ${job} model, asked for `, ago(since), `: ${cause}.`);
    const rollback = (each) => [h("strong.unbroken", each.model), clock(each.time), each.author, each.reason];
    return [
      h("section.card.training", { hidden: !training.length }, training.map(waiting)),
      h("section.stack", { hidden: !rollbacks.length }, h("h2", "Rollbacks"), table(["Back to", "When", "By", "Why"], rollbacks.slice(0, ROLLBACKS_SHOWN).map(rollback))),
      runs.length
        ? [h("h2", "Training runs"), table(["Model", "Outcome", "Trained", "Why it ran", "Result", ""], runs.map(row))]
        : empty("No model has been trained yet.", "The online detectors judge alone until the site has a few days of history."),
    ];
  });
  const retrain = action("button.for-admin", "Train now", () => post("/models/retrain").then(() => view.refresh("Training is asked for.")));
  return [heading("Models", "A new model is used only if it does as well as the present one on held-out history.", retrain), list];
}
