// "Tune this": a limit on one series, a calmer judgement of it, or a corrected meaning. Each can be undone.

import { get, post, remove } from "./api.js";
import { action, ask, chips, field, fieldsOf, fill, h, select } from "./dom.js";
import { askToCorrectSeries, failed } from "./meaning.js";
import { clock, isRate, measure, plain, sentence } from "./words.js";

const TYPING_PAUSE = 400;
const DELAYS = [[0, "At once"], [300, "After 5 minutes"], [900, "After 15 minutes"], [3600, "After an hour"]];
const CALMER = { low: { sensitivity: "low" }, never: { alerts: "never" } };

export const askToTune = (view, series) =>
  get("/devices/detail", { name: series.device })
    .then(({ attributes }) => showTuning(view, series, attributes.find((each) => each.attribute === series.attribute)))
    .catch(failed);

function showTuning(view, series, { counter, latest, sent_in, unit } = {}) {
  const { device, attribute } = series;
  const present = series.detector === "hard_limits" ? { min: series.low, max: series.high } : {};
  const bounds = [["min", "At least"], ["max", "At most"]].map(([name, text]) => ({ text, label: h("span"), input: h("input", { name, type: "number", step: "any", value: present[name] }) }));
  const isOnTotal = series.detector === "hard_limits" && !isRate(series);
  const measured = counter && select("on", [["rate", "Its increase per hour"], ["total", `Its total, now ${measure(latest, sent_in)}`]], isOnTotal ? "total" : "rate");
  const relabel = () => {
    const units = [unit, measured && measured.value === "rate" && "per hour"].filter(Boolean).join(" ");
    for (const { text, label } of bounds) fill(label, units ? `${text} (${units})` : text);
  };
  if (measured) measured.onchange = relabel;
  relabel();
  const panels = {
    limit: h(".pair", measured && h(".wide", field("A limit on", measured)), bounds.map(({ label, input }) => field(label, input)), field("Alert", select("delay", DELAYS)), field("As", select("risk", [["high", "A page"], ["medium", "A task"]]))),
    calm: field("How", select("calm", [["low", "Alert only on larger departures"], ["never", "Chart it, but never alert"]])),
  };
  let chosen = "limit";
  const wish = ({ min, max, delay, risk, on, calm, reason }) => {
    if (chosen === "calm") return { device, attribute, reason, ...CALMER[calm] };
    if (!min && !max) throw new Error("Give a lower or an upper limit.");
    return { device, attribute, reason, limit: { min: min ? Number(min) : null, max: max ? Number(max) : null, for: Number(delay), risk, per_hour: on === "rate" } };
  };
  const effect = h("p.preview", { role: "status" });
  let turn = 0;
  let typing;
  const preview = async () => {
    const own = ++turn;
    const said = await Promise.resolve().then(() => post("/tunings/preview", wish(fieldsOf(form)))).then((answer) => answer.summary, (error) => error.message);
    if (own === turn) fill(effect, said);
  };
  const choose = (way) => {
    if (way === "meaning") return form.parentElement.close(), askToCorrectSeries(view, series);
    chosen = way;
    for (const [name, panel] of Object.entries(panels)) panel.hidden = name !== way;
    preview();
  };
  const content = [
    h("p.muted", device),
    chips([["limit", "Set a limit"], ["calm", "Calm it"], view.status.role === "admin" && ["meaning", "Correct its meaning"]].filter(Boolean), chosen, choose),
    Object.values(panels),
    h("", h("strong", "In the last 30 days"), effect),
    field("Reason", h("input", { name: "reason", maxlength: 500, placeholder: "For the other operators" })),
  ];
  const form = ask(`Tune ${plain(attribute)}`, content, "Apply", async (given) => {
    if (!given.reason.trim()) throw new Error("Give a reason, for the other operators.");
    return view.refresh(`Tuned: ${(await post("/tunings", wish(given))).summary}.`);
  });
  form.oninput = ({ target }) => target.name !== "reason" && (clearTimeout(typing), (typing = setTimeout(preview, TYPING_PAUSE)));
  choose(chosen);
}

/** The tunings in force on these devices. */
export const tuningsOf = (view, devices) =>
  view.live(async () => {
    const tunings = (await get("/tunings", { device: devices.length === 1 ? devices[0] : null })).filter((each) => devices.includes(each.device));
    const row = ({ id, device, attribute, summary, author, created_at, reason }) =>
      h(
        ".case",
        h(".story", h("p", h("strong", [devices.length > 1 && device, attribute ?? "The whole device"].filter(Boolean).join(" ")), ` · ${sentence(summary)}`), h("p.facts", `${author}, ${clock(created_at)}${reason && `: ${reason}`}`)),
        h(".buttons.for-operator", action("button", "Undo", () => remove(`/tunings/${id}`).then(() => view.refresh("Undone.")))),
      );
    return tunings.length > 0 && [h("h2", "Tuned by operators"), h(".card.flush.list.tunings", tunings.map(row))];
  });
