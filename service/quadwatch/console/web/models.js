import { get, post } from "./api.js";
import { action, ask, badge, empty, field, h, heading, table } from "./dom.js";
import { clock, sentence } from "./words.js";

const SHOWN = 200;

export async function modelsPage(view) {
  const rollBack = (model) => () =>
    ask(`Go back to ${model}?`, [h("p.muted", "It judges from the next message, until a later run is promoted."), field("Reason", h("input", { name: "reason", required: true, maxlength: 500 }))], "Roll back", async ({ reason }) => {
      await post("/models/rollback", { model, reason });
      await view.refresh();
      return `${model} is in use.`;
    });
  const row = (run) => [
    h("strong.unbroken", run.name),
    run.in_use ? badge("ready", "in use") : badge(run.outcome === "failed" ? "high" : "resolved", run.outcome),
    h("time", clock(run.time)),
    sentence(run.cause),
    sentence(run.reason),
    run.outcome === "promoted" && !run.in_use && h("button", { onclick: rollBack(run.name) }, "Roll back…"),
  ];
  const list = await view.live(async () => {
    const runs = (await get("/models")).filter((run, at) => at < SHOWN || run.in_use);
    if (!runs.length) return empty("No model has been trained yet.", "The online detectors judge alone until the site has a few days of history.");
    return table(["Model", "Outcome", "Trained", "Why it ran", "Result", ""], runs.map(row));
  });
  const retrain = action("button", "Train now", () => post("/models/retrain").then(() => "Training is asked for. The run appears here when it ends."));
  return [heading("Models", "A new model is used only if it does as well as the present one on held-out history.", retrain), list];
}
