// Every page is built with `h`, which makes text nodes. Nothing here or elsewhere parses a string as HTML.

/** h("a.tile.high", {href}, "text", ...). Children that are null, false or "" are left out. */
export const h = (selector, ...children) => build((tag) => document.createElement(tag || "div"), selector, children);

export const svg = (selector, ...children) => build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, children);

function build(create, selector, children) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith("on")) element[name] = value;
      else if (value != null && value !== false) element.setAttribute(name, value);
    }
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return element;
}

/** Makes `old` like `fresh` and touches only what differs, so that a selection and the focus outlast a refresh. */
export function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (old.nodeType === Node.TEXT_NODE) return old.data !== fresh.data && (old.data = fresh.data);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  old.onclick = fresh.onclick; // a button that looks the same may now stand for another row
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, at) => (olds[at] ? morph(olds[at], child) : old.append(child)));
  for (const surplus of olds.slice(freshes.length)) surplus.remove();
}

export const heading = (title, about, ...tools) =>
  h(".heading", h("", h("h1", title), about && h("p.muted", about)), tools.length > 0 && h(".buttons", tools));

export const empty = (title, about) => h(".card.empty", h("strong", title), about && h("p.muted", about));

export const badge = (state, text = state) => h(`span.badge.${state}`, text);

export const facts = (...items) => h("p.facts", items.filter(Boolean).map((item) => (item.matches?.(".badge") ? item : h("span", null, item))));

export const definitions = (pairs) => h("dl", pairs.filter(Boolean).map(([name, value]) => [h("dt", name), h("dd", null, value)]));

/** On a phone each row becomes a small card, with the column's name before each cell unless the table is `.brief`. */
export function table(columns, rows, kind = "") {
  const line = (cells) => h("tr", cells.map((cell, at) => h("td", { "data-label": columns[at] }, h("", null, cell))));
  return h(`.card.flush${kind}`, h("table", h("thead", h("tr", columns.map((name) => h("th", name)))), h("tbody", rows.map(line))));
}

/** Buttons of which one is chosen. `choices` are [value, text] pairs. */
export function chips(choices, chosen, choose) {
  const press = (value) => ({ currentTarget }) => {
    for (const other of currentTarget.parentElement.children) other.setAttribute("aria-pressed", other === currentTarget);
    choose(value);
  };
  return h(".chips", choices.map(([value, text]) => h("button", { type: "button", "aria-pressed": String(value === chosen), onclick: press(value) }, text)));
}

let toastTimer;

export function toast(text, isError = false) {
  const element = fill(document.querySelector("#toast"), text);
  element.className = isError ? "shown failed" : "shown";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.className = ""), isError ? 10_000 : 5_000);
}

const SETTLING = 1000; // milliseconds after an action, in which the next row may slide under the finger
const FINGER = 24; // pixels
let last = { until: 0 };

function isSecondTap({ currentTarget, detail, clientX, clientY }) {
  const isSameSpot = detail ? Math.hypot(clientX - last.x, clientY - last.y) < FINGER : currentTarget === last.button;
  return detail > 1 || (isSameSpot && performance.now() < last.until);
}

/** Runs `act` once at a time, and shows what it returns or throws. A disabled button would lose the focus. */
export const acting = (act) => async (event) => {
  const button = event.currentTarget;
  if (button.isBusy || isSecondTap(event)) return;
  const tap = (last = { button, x: event.clientX, y: event.clientY, until: Infinity });
  button.ariaDisabled = button.isBusy = true;
  try {
    const said = await act();
    if (said) toast(said);
  } catch (error) {
    toast(error.message, true);
  }
  tap.until = performance.now() + SETTLING;
  button.ariaDisabled = button.isBusy = null;
};

export const action = (selector, text, act) => h(selector, { type: "button", onclick: acting(act) }, text);

/** A form in a dialog. `submit` gets its fields; the dialog stays open to show an error. Gives the form. */
export function ask(title, content, verb, submit) {
  const error = h("p.error", { role: "alert" });
  const confirm = h("button.primary", verb);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h("form", h("h2", title), content, error, h(".buttons", cancel, confirm));
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      const said = await submit(fieldsOf(form));
      dialog.close();
      toast(said);
    } catch (failure) {
      error.textContent = failure.message;
    }
    confirm.disabled = false;
  };
  document.body.append(dialog);
  dialog.showModal();
  return form;
}

export const fieldsOf = (form) => Object.fromEntries(new FormData(form));

export const field = (text, control) => h("label", text, control);

export const select = (name, choices, chosen) =>
  h("select", { name }, choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));

/** Offers a list to pick from. `suggest(text)` gives the names for what is typed so far. */
export function suggesting(input, suggest) {
  const list = h("datalist", { id: `offered-${input.name}` });
  const renew = async () => fill(list, (await suggest(input.value).catch(() => [])).map((value) => h("option", { value })));
  input.setAttribute("list", list.id);
  for (const name of ["focus", "input"]) input.addEventListener(name, renew);
  return [input, list];
}
