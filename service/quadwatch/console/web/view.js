// What a page is given: its address, the gateway's status, and ways to stay fresh.

import { query } from "./api.js";
import { h, morph, toast } from "./dom.js";
import { number } from "./words.js";

const TYPING_PAUSE = 150;

export class View {
  updates = [];
  cleanups = [];

  /** `memory` is what the page had when the operator left it, if they have come back. */
  constructor(id, query, gateway, memory) {
    Object.assign(this, { id, query, gateway, memory });
  }

  get status() {
    return this.gateway.status;
  }

  /** An element that `build` fills now and at each refresh. Forms and charts belong outside it. */
  async live(build) {
    const element = h(".live", { tabindex: -1 });
    let latest = 0;
    element.update = async () => {
      const turn = ++latest;
      const built = h(".live", { tabindex: -1 }, await build());
      if (turn === latest) keepingFocus(element, () => morph(element, built));
    };
    this.updates.push(element.update);
    await element.update();
    return element;
  }

  /** For what the rest of the page need not wait for. */
  later(building) {
    const place = h(".live");
    building.then(
      (content) => place.replaceWith(...[content].flat().filter(Boolean)),
      (error) => place.append(h("p.muted", error.message)),
    );
    return place;
  }

  update() {
    return Promise.all(this.updates.map((update) => update()));
  }

  /** After an action. Gives `said`, even if the page then fails to load: the action was done. */
  async refresh(said) {
    await this.gateway.read();
    await this.update().catch(() => {});
    return said;
  }

  /** Changes a filter in the address without leaving the page, so that Back and a shared link keep it. */
  filter(list, change) {
    Object.assign(this.query, { offset: null }, change);
    history.replaceState(history.state, "", this.address());
    return list.update().catch((error) => toast(error.message, true));
  }

  address(change = {}) {
    return location.hash.split("?")[0] + query({ ...this.query, ...change });
  }

  /** A box whose text is the filter `name`. */
  searchBox(list, name, label) {
    const input = h("input", { type: "search", name, placeholder: label, "aria-label": label, value: this.query[name], maxlength: 500, autocapitalize: "none" });
    let typing;
    input.addEventListener("input", () => {
      clearTimeout(typing);
      typing = setTimeout(() => this.filter(list, { [name]: input.value }), TYPING_PAUSE);
    });
    this.cleanups.push(() => clearTimeout(typing));
    return input;
  }

  pager(size, hasMore, text) {
    const offset = Number(this.query.offset) || 0;
    const link = (to, label) => h("a.button", { href: this.address({ offset: to || null }) }, label);
    return (offset > 0 || hasMore) && h(".pager", offset > 0 && link(Math.max(offset - size, 0), "Previous"), h("span.muted", text), hasMore && link(offset + size, "Next"));
  }

  /** The first few items, and a button that shows the rest. */
  folded(key, items, most) {
    const { unfolded } = this.memory;
    if (unfolded.has(key) || items.length <= most) return [items, null];
    return [items.slice(0, most), h("button.plain", { onclick: () => unfolded.add(key) && this.update() }, `${number(items.length - most)} more`)];
  }
}

function keepingFocus(element, change) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  change();
  if (!focused || (focused.isConnected && document.activeElement === focused)) return;
  const twin = [...element.querySelectorAll("a, button")].find((each) => each.textContent === focused.textContent);
  (twin ?? element).focus({ preventScroll: true });
}
