// The gateway's status, and the bars that tell of its problems. Nothing that a page does may hold these back.

import { get, post } from "./api.js";
import { action, fill, h, morph } from "./dom.js";
import { clock, setClock } from "./words.js";

const STALE = "What you see may be out of date.";
const bar = document.querySelector("#problems");
new ResizeObserver(() => document.documentElement.style.setProperty("--bar", `${bar.offsetHeight}px`)).observe(bar);

export const gateway = {
  status: null,
  unreachable: null, // why
  pageFailure: null,

  async read() {
    try {
      this.status = await get("/status");
      this.unreachable = null;
      setClock(this.status);
      showFrame(this.status);
    } catch (error) {
      this.unreachable = error.message;
    }
    this.showProblems();
  },

  showProblems() {
    const { problems = [], warnings = [] } = this.unreachable ? {} : (this.status ?? {});
    const grave = problems.filter((problem) => !warnings.includes(problem));
    const failure = this.unreachable ?? (grave.length ? null : this.pageFailure);
    show(bar, failure ? [`${failure} ${STALE}`] : grave);
    const { danger_silences: silences = [], disarmed = [] } = this.status ?? {};
    show(document.querySelector("#dangers"), [...silences.map(silenced), ...firstFew(disarmed.map(toConfirm))]);
    show(document.querySelector("#warnings"), firstFew(warnings.filter((warning) => !disarmed.some((each) => each.problem === warning))));
  },
};

const show = (element, lines) => morph(element, fill(element.cloneNode(), lines.map((line) => h("p", typeof line === "string" ? line.replace(/`([^`]+)`/g, "“$1”") : line))));
const firstFew = (lines) => (lines.length > 3 ? [...lines.slice(0, 2), `“quadwatch status” lists ${lines.length - 2} more.`] : lines);

const silenced = ({ scope, author, ends_at, reason }) => [h("a", { href: "#/silences" }, "Dangers are silenced"), ` by ${author} until ${clock(ends_at)} (${scope}): ${reason}`];

function toConfirm({ device, attribute, problem }) {
  const confirm = () => post("/alarms/confirm", { device, attribute }).finally(() => gateway.read()).then(() => `Confirmed: ${attribute} is no alarm.`);
  return [problem, action("button.for-admin", "That is right", confirm)];
}

function showFrame({ open_high, open_tasks, operator, role, by_proxy, logout_url, version, timezone }) {
  document.body.dataset.role = role; // the style sheet hides what the role may not do
  document.querySelector("#logout").hidden = by_proxy && !logout_url;
  document.title = open_high + open_tasks ? `(${open_high + open_tasks}) Quadwatch` : "Quadwatch";
  for (const [id, text] of [["operator", role === "admin" ? operator : `${operator} (${role})`], ["about", `Quadwatch ${version} · Times are in ${timezone} · `]]) {
    const element = document.getElementById(id);
    if (element.textContent !== text) element.textContent = text;
  }
}
