// Chooses the page for the address, and keeps it fresh.

import { call } from "./api.js";
import { devicePage } from "./device.js";
import { devicesPage } from "./devices.js";
import { acting, empty, fill, h, heading } from "./dom.js";
import { equipmentPage } from "./equipment.js";
import { gateway } from "./gateway.js";
import { incidentPage } from "./incident.js";
import { incidentsPage } from "./incidents.js";
import { labelsPage } from "./labels.js";
import { modelsPage } from "./models.js";
import { overviewPage } from "./overview.js";
import { piecePage } from "./piece.js";
import { rejectedPage } from "./rejected.js";
import { reportPage } from "./report.js";
import { reviewPage } from "./review.js";
import { roomPage } from "./room.js";
import { seriesPage } from "./series.js";
import { setupPage } from "./setup.js";
import { silencesPage } from "./silences.js";
import { View } from "./view.js";
import { workPage } from "./work.js";

const REFRESH_EVERY = 5_000;
const PAGES = {
  "": overviewPage,
  incidents: (view) => (view.id ? incidentPage(view) : incidentsPage(view)),
  work: workPage,
  equipment: (view) => (view.query.id ? piecePage(view) : equipmentPage(view)),
  devices: (view) => (!view.query.name ? devicesPage(view) : view.query.attribute ? seriesPage(view) : devicePage(view)),
  room: roomPage,
  silences: silencesPage,
  report: reportPage,
  setup: setupPage,
  review: reviewPage,
  labels: labelsPage,
  models: modelsPage,
  rejected: rejectedPage,
  more: morePage,
};
const main = document.querySelector("main");
const memories = new Map(); // by entry in the browser's history
let current;

/** The pages that have no tab at this width. */
function morePage() {
  const links = [...document.querySelectorAll("nav .by-day")].filter((link) => !link.offsetParent);
  return [heading("More"), h(".card.flush.list", links.map((link) => h("a.choice", { href: link.hash }, h("strong", link.text), h("p.muted", link.title))))];
}

function recall() {
  if (!history.state) history.replaceState(`${Date.now()} ${memories.size}`, "");
  if (!memories.has(history.state)) memories.set(history.state, { scroll: 0, unfolded: new Set() });
  return memories.get(history.state);
}

async function show() {
  const [, name, id, search] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)(.*)/);
  const previous = current;
  if (previous && main.ariaBusy !== "true") previous.memory.scroll = scrollY;
  const view = (current = new View(id, Object.fromEntries(new URLSearchParams(search)), gateway, recall()));
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  for (const cleanup of previous?.cleanups ?? []) cleanup();
  main.ariaBusy = true;
  let content;
  try {
    if (!gateway.status) await gateway.read();
    if (!gateway.status) throw new Error(gateway.unreachable);
    content = Object.hasOwn(PAGES, name) ? await PAGES[name](view) : empty("There is no such page.");
  } catch (error) {
    content = empty(error.message);
    view.updates = error.status === 404 || error.status === 422 ? [] : [show];
  }
  if (view !== current) return;
  fill(main, content);
  main.ariaBusy = false;
  gateway.pageFailure = null;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  scrollTo(0, view.memory.scroll);
}

async function refreshPage() {
  if (document.hidden || main.ariaBusy === "true") return;
  const view = current;
  const failure = await view.update().then(() => null, (error) => error.message);
  gateway.pageFailure = view === current ? failure : null;
  gateway.showProblems();
}

const repeat = (work) => setTimeout(() => work().finally(() => repeat(work)), REFRESH_EVERY);

const leave = () => (gateway.status?.logout_url ? location.assign(gateway.status.logout_url) : location.reload());
const tabs = Object.assign(new BroadcastChannel("quadwatch"), { onmessage: leave }); // a hidden tab would go on showing its page

async function logOut() {
  await call("POST", "logout").catch((error) => Promise.reject(new Error(`${error.message} You are still logged in.`)));
  tabs.postMessage("logged out");
  leave();
}

history.scrollRestoration = "manual";
document.querySelector("#logout").onclick = acting(logOut);
addEventListener("hashchange", show);
addEventListener("visibilitychange", () => document.hidden || gateway.read().then(refreshPage));
// A key that is held down must not judge one case after another.
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
repeat(() => gateway.read());
repeat(refreshPage);
await show();
