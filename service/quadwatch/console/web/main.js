// Chooses the page for the address, and keeps it fresh.

import { call, get } from "./api.js";
import { devicePage } from "./device.js";
import { devicesPage } from "./devices.js";
import { empty, fill, h } from "./dom.js";
import { incidentPage } from "./incident.js";
import { incidentsPage } from "./incidents.js";
import { labelsPage } from "./labels.js";
import { modelsPage } from "./models.js";
import { overviewPage } from "./overview.js";
import { rejectedPage } from "./rejected.js";
import { reviewPage } from "./review.js";
import { silencesPage } from "./silences.js";
import { setClock } from "./words.js";

const REFRESH_EVERY = 5_000;
const PAGES = {
  "": overviewPage,
  incidents: (view) => (view.id ? incidentPage(view) : incidentsPage(view)),
  devices: (view) => (view.query.name ? devicePage(view) : devicesPage(view)),
  review: reviewPage,
  labels: labelsPage,
  silences: silencesPage,
  models: modelsPage,
  rejected: rejectedPage,
};
const main = document.querySelector("main");
let current;
let status;

/** What a page is given. */
class View {
  updates = [];
  cleanups = [];

  constructor(id, query) {
    Object.assign(this, { id, query });
  }

  get status() {
    return status;
  }

  /** An element that `build` fills now and at each refresh. It is left alone while nothing in it changes. */
  async live(build) {
    const element = h(".live");
    let latest = 0;
    element.update = async () => {
      const turn = ++latest;
      const built = h("", null, await build());
      built.className = element.className;
      if (turn === latest && !built.isEqualNode(element)) keepingFocus(element, () => fill(element, [...built.childNodes]));
    };
    this.updates.push(element.update);
    await element.update();
    return element;
  }

  async refresh() {
    await readStatus();
    await Promise.all(this.updates.map((update) => update()));
  }
}

function keepingFocus(element, change) {
  const controls = () => [...element.querySelectorAll("a, button")];
  const at = controls().indexOf(document.activeElement);
  const text = document.activeElement.textContent;
  change();
  const successor = controls()[at];
  if (successor?.matches("a") || successor?.textContent === text) successor.focus({ preventScroll: true });
}

const showProblems = (problems) => fill(document.querySelector("#problems"), problems.map((problem) => h("p", problem)));

async function readStatus() {
  status = await get("/status");
  setClock(status);
  showProblems(status.problems);
  const open = status.open_high + status.open_medium;
  document.title = open ? `(${open}) Quadwatch` : "Quadwatch";
  fill(document.querySelector("#operator"), status.operator);
  fill(document.querySelector("footer"), `Quadwatch ${status.version} · Times are in ${status.timezone} · `, h("a", { href: "api/v1/openapi.json" }, "API"));
}

async function show() {
  const [path, search] = location.hash.slice(2).split("?");
  const [name, id] = path.split("/");
  const previous = current;
  const view = (current = new View(id, Object.fromEntries(new URLSearchParams(search))));
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  main.ariaBusy = true;
  let content;
  try {
    if (!status || !name) await readStatus(); // only the overview needs it newer than the last refresh
    content = Object.hasOwn(PAGES, name) ? await PAGES[name](view) : empty("There is no such page.");
  } catch (error) {
    content = empty(error.message);
    view.updates = error.status < 500 ? [] : [show];
  }
  for (const cleanup of previous?.cleanups ?? []) cleanup();
  if (view !== current) return;
  fill(main, content);
  main.ariaBusy = false;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  scrollTo(0, 0);
}

async function keepFresh() {
  // Not under the hand of someone who is copying a name or filling in a form.
  if (getSelection().isCollapsed && !document.querySelector("dialog")) {
    const refreshing = document.hidden ? readStatus() : current.refresh();
    await refreshing.catch((error) => showProblems([`${error.message} What you see may be out of date.`]));
  }
  setTimeout(keepFresh, REFRESH_EVERY);
}

document.querySelector("#logout").addEventListener("click", () => call("POST", "logout").then(() => location.reload()));
addEventListener("hashchange", show);
await show();
setTimeout(keepFresh, REFRESH_EVERY);
