// Every page is built with `h`, which makes text nodes. Nothing here or elsewhere parses a string as HTML.

/** h("a.tile.high", {href}, "text", ...). Children that are null, false or "" are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (value != null && value !== false) element.setAttribute(name, value);
    }
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return element;
}

export const heading = (title, about, ...tools) =>
  h(".heading", h("", h("h1", title), about && h("p.muted", about)), tools.length > 0 && h(".buttons", tools));

export const empty = (title, about) => h(".card.empty", h("strong", title), about && h("p.muted", about));

export const badge = (state, text = state) => h(`span.badge.${state}`, text);

/** On a phone each row becomes a small card, with the column's name before each cell unless the table is `.brief`. */
export function table(columns, rows, kind = "") {
  const line = (cells) => h("tr", cells.map((cell, at) => h("td", { "data-label": columns[at] }, h("", null, cell))));
  return h(`.card.flush${kind}`, h("table", h("thead", h("tr", columns.map((name) => h("th", name)))), h("tbody", rows.map(line))));
}

/** Buttons of which one is chosen. `choices` are [value, text] pairs. */
export function chips(choices, chosen, choose) {
  const press = (value) => (event) => {
    for (const other of group.children) other.setAttribute("aria-pressed", other === event.currentTarget);
    choose(value);
  };
  const chip = ([value, text]) => h("button", { "aria-pressed": String(value === chosen), onclick: press(value) }, text);
  const group = h(".chips", choices.map(chip));
  return group;
}

let toastTimer;

export function toast(text, isError = false) {
  const element = fill(document.querySelector("#toast"), text);
  element.className = isError ? "shown failed" : "shown";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.className = ""), isError ? 10_000 : 4_000);
}

/** A button that runs `act` once at a time, and shows what it returns or throws. */
export function action(selector, text, act) {
  const button = h(selector, text);
  button.addEventListener("click", async (event) => {
    if (event.detail > 1) return; // the second half of a double click may fall on the next row's button
    button.disabled = true;
    try {
      const said = await act();
      if (said) toast(said);
    } catch (error) {
      toast(error.message, true);
    }
    button.disabled = false;
  });
  return button;
}

/** A form in a dialog. `submit` gets its fields; the dialog stays open to show an error. */
export function ask(title, content, verb, submit) {
  const error = h("p.error", { role: "alert" });
  const confirm = h("button.primary", verb);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h("form", h("h2", title), content, error, h(".buttons", cancel, confirm));
  const dialog = h("dialog", { onclose: () => dialog.remove() }, form);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      const said = await submit(Object.fromEntries(new FormData(form)));
      dialog.close();
      toast(said);
    } catch (failure) {
      error.textContent = failure.message;
    }
    confirm.disabled = false;
  });
  document.body.append(dialog);
  dialog.showModal();
}

export const field = (text, control) => h("label", text, control);

export const select = (name, choices) => h("select", { name }, choices.map(([value, text]) => h("option", { value }, text)));
