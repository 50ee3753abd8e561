// When a piece of equipment ran and when it was in trouble, as two bars above its charts.

import { get } from "./api.js";
import { fill, h, svg } from "./dom.js";
import { timeScale } from "./plot.js";
import { clock, pointName } from "./words.js";

const [HEIGHT, GAP, THINNEST] = [18, 6, 2]; // pixels

export class Lanes {
  turn = 0;

  constructor(id) {
    Object.assign(this, { id, caption: h("figcaption", h("strong", "State")), picture: h("", { role: "img", "aria-label": "When it ran, and when it was in trouble" }) });
    this.element = h("figure.lanes", this.caption, this.picture);
    new ResizeObserver(() => this.draw(this.since)).observe(this.caption);
  }

  async load({ since, until }) {
    const turn = ++this.turn;
    const course = await get("/equipment/states", { id: this.id, since: new Date(since).toISOString(), until: new Date(until).toISOString() }).catch(() => null);
    if (turn !== this.turn || !course) return;
    Object.assign(this, { course, until });
    fill(this.caption, h("strong", "State"), h("span.muted", course.told_by ? `Whether it runs is read from ${pointName(course.told_by)}` : "No point says whether it runs"));
  }

  draw(since) {
    const width = this.picture.offsetWidth;
    if (!(this.since = since) || !this.course || !width) return;
    const { x } = timeScale(since, this.until, width);
    const { told_by, running, troubles } = this.course;
    const lanes = [told_by && ["Runs", running], ["Trouble", troubles.toSorted((a, b) => (a.state === "high") - (b.state === "high"))]].filter(Boolean);
    const lane = ([name, spells], at) => {
      const box = (from, to) => ({ x: x(from), y: at * (HEIGHT + GAP) + 1, width: Math.max(x(to) - x(from), THINNEST), height: HEIGHT });
      const bar = (each) => svg(`rect.${each.state}`, box(Math.max(1000 * each.since, since), 1000 * each.until), svg("title", `${each.title ?? each.state}: ${clock(1000 * each.since)} to ${clock(1000 * each.until)}`));
      return [svg("text", { x: x(since) - 6, y: at * (HEIGHT + GAP) + 14 }, name), svg("rect.track", box(since, this.until)), spells.filter((each) => 1000 * each.until >= since).map(bar)];
    };
    fill(this.picture, svg("svg", { width, height: lanes.length * (HEIGHT + GAP) }, lanes.map(lane)));
  }
}
