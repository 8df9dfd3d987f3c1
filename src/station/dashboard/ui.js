// Everything is built from DOM nodes, never from HTML text, so that names stay text.
import { get } from "./api.js";
import { clock } from "./format.js";

const PAGE = 50;
const present = (children) => children.flat(3).filter((child) => child || child === 0);

// el("p.faint", { title: "x" }, "text"): the properties are optional, and empty children are dropped.
export function el(selector, ...rest) {
  const [name, ...classes] = selector.split(".");
  const element = document.createElement(name);
  if (classes.length) element.className = classes.join(" ");
  if (rest[0]?.constructor === Object) Object.assign(element, rest.shift());
  element.append(...present(rest));
  return element;
}

// Leaves what has not changed alone, so that a refresh does not take a button from under a finger.
export function fill(parent, ...children) {
  const fresh = present(children), old = [...parent.childNodes];
  if (fresh.length !== old.length || fresh.some((child, i) => !(child instanceof Node) || !child.isEqualNode(old[i])))
    parent.replaceChildren(...fresh);
}

export const card = (title, ...children) => el("section.card", title && el("h2", title), children);
export const tag = (text, tone = "plain") => el(`span.tag.${tone}`, text);
export const time = (value) => value && el("time", clock(value));
export const nodeLink = (eui, name) => (name === null || eui === null ? name ?? eui : el("a", { href: `#/nodes/${eui}` }, name));
export const refresh = () => dispatchEvent(new Event("refresh"));

let toastTimer;
export function toast(text) {
  const box = Object.assign(document.getElementById("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), 8000);
}

export function button(label, action, tone = "plain") {
  const element = el(`button.${tone}`, { type: "button" }, label);
  element.onclick = async () => {
    element.disabled = true;
    try {
      await action();
    } catch (error) {
      toast(`That did not work: ${error.message}`);
    }
    element.disabled = false;
    refresh();
  };
  return element;
}

// `columns` maps each heading to a function of the row.
export function table(columns, rows, empty) {
  if (!rows.length) return el("p.faint", empty);
  const cells = Object.values(columns);
  return el("div.scroll", el(cells.length > 3 ? "table.wide" : "table",
    el("thead", el("tr", Object.keys(columns).map((heading) => el("th", heading)))),
    el("tbody", rows.map((row) => el("tr", cells.map((cell) => el("td", cell(row))))))));
}

export const searchBox = (oninput) => el("input.grow", { type: "search", placeholder: "Search", ariaLabel: "Search", oninput });

// A long list, a page at a time, with a search box. Give it rows with show().
export function searchable(columns, empty, limit = PAGE) {
  let rows = [];
  const body = el("div");
  const search = searchBox(draw);
  function draw() {
    const words = search.value.toLowerCase();
    const found = rows.filter((row) => !words || Object.values(row).join(" ").toLowerCase().includes(words));
    fill(body, table(columns, found.slice(0, limit), words ? "Nothing matches." : empty),
      found.length > limit && button(`Show more (${found.length - limit} left)`, () => { limit += 4 * PAGE; draw(); }));
  }
  return { search, body, show(fresh) { rows = fresh; draw(); } };
}

// A list that the API gives newest first.
export function paged(path, key, draw, size = PAGE) {
  let before = null;
  const body = el("div");
  async function update() {
    const rows = (await get(`${path}?limit=${size}${before ? `&before=${before}` : ""}`))[key];
    fill(body, draw(rows), el("div.row",
      before && button("Newest", () => (before = null)),
      rows.length === size && button("Older", () => (before = rows.at(-1).id))));
  }
  return { body, update };
}

function control({ name, options, type = "text", value, label, hint, ...properties }) {
  if (options)
    return el("select", { name, ...properties }, options.map((option) => {
      const [key, text] = Array.isArray(option) ? option : [option, option];
      return el("option", { value: key, selected: key === value }, text);
    }));
  if (type === "textarea") return el("textarea", { name, rows: 4, ...properties });
  return el("input", { name, type, ...properties, ...(type === "checkbox" ? { checked: value } : { value: value ?? "" }) });
}

const valueOf = (input) =>
  input.type === "checkbox" ? input.checked : input.type === "file" ? input.files[0] : input.value;

// `submit` gets the values by name; what it throws is shown in the form.
export function form(fields, submitLabel, submit, ...otherButtons) {
  const controls = fields.map(control), error = el("p.error", { role: "alert" });
  const go = el("button.primary", submitLabel);
  async function onsubmit(event) {
    event.preventDefault();
    go.disabled = true;
    try {
      await submit(Object.fromEntries(controls.map((input) => [input.name, valueOf(input)])));
      refresh();
    } catch (failure) {
      error.textContent = failure.message;
    }
    go.disabled = false;
  }
  return el("form", { onsubmit }, fields.map((field, i) => el("label", el("span.faint", field.label), controls[i], field.hint)),
    error, el("div.row", go, otherButtons));
}

// `note` is a text or an element.
export function ask(title, note, fields, submitLabel, submit) {
  const dialog = el("dialog", { onclose: () => dialog.remove() }, el("h2", title), note && (typeof note === "string" ? el("p", note) : note),
    form(fields, submitLabel, async (values) => { await submit(values); dialog.close(); },
      button("Cancel", () => dialog.close())));
  document.body.append(dialog);
  dialog.showModal();
}

export function tell(title, ...children) {
  const dialog = el("dialog", { onclose: () => dialog.remove() }, el("h2", title), children, button("Close", () => dialog.close()));
  document.body.append(dialog);
  dialog.showModal();
}

export const facts = (pairs) =>
  el("dl", pairs.filter(([, value]) => value || value === 0).map(([name, value]) => [el("dt", name), el("dd", value)]));

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// `draw` takes the labels and a list of { label, data, tone }.
export function chart(type, description, scales = {}) {
  const canvas = el("canvas", { role: "img", ariaLabel: description });
  let drawn, shown;
  function draw(labels, series) {
    if (shown === (shown = JSON.stringify([labels, series]))) return;
    Object.assign(Chart.defaults, { color: colour("faint"), borderColor: colour("line") });
    drawn?.destroy();
    const datasets = series.map(({ tone, ...set }) => ({ ...set, backgroundColor: colour(tone), borderColor: colour(tone) }));
    drawn = new Chart(canvas, {
      type,
      data: { labels, datasets },
      options: {
        animation: false,
        maintainAspectRatio: false,
        plugins: { legend: { display: series.length > 1 } },
        scales: { x: { grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 28, sampleSize: 3 } }, ...scales },
      },
    });
  }
  return { body: el("div.chart", canvas), draw, close: () => drawn?.destroy() };
}
