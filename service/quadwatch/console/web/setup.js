// The inventory's questions. The page changes only when one is answered, so that an answer cannot land on the wrong one.

import { get, post, query, remove } from "./api.js";
import { smallChart } from "./chart.js";
import { upToLastSeen } from "./devices.js";
import { action, ask, empty, facts, field, h, heading } from "./dom.js";
import { seriesLink } from "./links.js";
import { NONE, failed, meaningControls } from "./meaning.js";
import { clock, count, meaningOf, number, plain } from "./words.js";

const PAGE = 5;
const CHARTED = 2 * 86_400_000; // milliseconds
const ANSWERS_SHOWN = 10;

export async function setupPage(view) {
  const page = h(".stack");
  const show = async (said) => {
    const [found, answers] = await Promise.all([get("/inventory/questions", { offset: view.query.offset, limit: PAGE }), get("/inventory/answers")]);
    const first = Number(view.query.offset) || 0;
    const parts = [
      progress(found),
      found.questions.map((each) => questionCard(each, show)),
      !found.total && found.series > 0 && empty("There is nothing to ask."),
      view.pager(PAGE, first + PAGE < found.total, `${count(found.total, "question")}`),
      await answered(view, answers, show),
    ];
    page.replaceChildren(...parts.flat().filter(Boolean));
    return said;
  };
  await show();
  return [heading("Set-up", "Rules can watch only the points that are understood. The questions that are worth most come first."), page];
}

const progress = ({ series, understood, equipment, total }) =>
  h(
    "section.card.tile",
    h("p.figure", `${series ? Math.floor((100 * understood) / series) : 0}%`, h("small", ` of ${number(series)} series are understood`)),
    h("progress", { max: series || 1, value: understood, "aria-label": "Series that are understood" }),
    facts(h("a", { href: "#/equipment" }, `${count(equipment, "piece")} of equipment`), total > 0 && `${count(total, "question")} about ${number(series - understood)} series`),
  );

const pattern = ({ device, attribute }) => [h("code", attribute), " on ", h("code", device)];

function questionCard(question, show) {
  const { device, attribute, series, equipment_kind, examples } = question;
  const [{ quantity }] = examples;
  const answer = (given) => post("/inventory/answers", { device, attribute, ...given }).then((done) => show(`Answered for ${number(done.series)} series.`));
  const askForAnswer = (words) => {
    const controls = Object.values(meaningControls(examples[0], words)).map(([label, control]) => field(label, control));
    ask("Answer", [h("p", pattern(question)), h("p.muted", `It covers ${number(series)} series, and those that join later.`), controls], "Answer", async (given) => {
      if (!given.quantity) throw new Error("Choose a quantity.");
      if (given.quantity === quantity && !given.context && !given.part) throw new Error("Choose a context or a part.");
      return answer(given);
    });
  };
  return h(
    "section.card",
    h(
      ".question",
      h(
        "",
        h("h2", quantity ? `Which ${plain(quantity)} is ` : "What is ", pattern(question), "?"),
        facts(`${number(series)} series`, equipment_kind && `of the kind ${plain(equipment_kind)}`),
        h("", examples.map((each) => h("p.small", seriesLink(each, `${each.device} ${each.attribute}`)))),
        h(".buttons.for-admin", h("button.primary", { onclick: () => get("/inventory/words").then(askForAnswer, failed) }, "Answer…"), action("button", "It measures nothing", () => answer({ quantity: NONE }))),
      ),
      smallChart(examples, upToLastSeen(() => 1000 * question.last_seen)(CHARTED)),
    ),
  );
}

function answered(view, answers, show) {
  const row = (each) =>
    h(
      ".case",
      h(".story", h("p", pattern(each)), facts(each.quantity === NONE ? "measures nothing" : meaningOf(each), each.unit, `${each.author}, ${clock(each.time)}`)),
      h(".buttons.for-admin", action("button", "Undo", () => remove(`/inventory/answers${query({ device: each.device, attribute: each.attribute })}`).then(() => show("Undone.")))),
    );
  view.updates.length = 0; // of the list that this one replaces
  return view.live(() => {
    const [shown, more] = view.folded("answers", answers, ANSWERS_SHOWN);
    return shown.length > 0 && [h(".heading", h("h2", "Answers"), more), h(".card.flush.list.answers", shown.map(row))];
  });
}
