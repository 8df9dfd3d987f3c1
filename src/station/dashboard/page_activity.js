import { download, get, getFile } from "./api.js";
import { now } from "./format.js";
import { button, card, chart, el, nodeLink, refresh, searchable } from "./ui.js";

const SPANS = [7, 30, 90, 365], MONTHS = 36;
const counts = (stacked) => ({ y: { stacked, beginAtZero: true, ticks: { precision: 0 } } });

function monthPicker(chosen) {
  const today = new Date(now());
  const months = Array.from({ length: MONTHS }, (_, back) => new Date(Date.UTC(today.getFullYear(), today.getMonth() - back)));
  return el("select", { ariaLabel: "Monthly report", onchange: ({ target }) => (location.hash = `#/activity/${target.value}`) },
    el("option", { value: "" }, "Monthly report…"),
    months.map((month) => el("option", { value: month.toISOString().slice(0, 7), selected: month.toISOString().startsWith(chosen) },
      month.toLocaleDateString("en-GB", { month: "long", year: "numeric", timeZone: "UTC" }))));
}

export function reportPage(_station, month) {
  const frame = el("iframe.report", { title: "Monthly report", sandbox: "allow-same-origin allow-modals" });
  frame.onload = () => (frame.style.height = `${frame.contentDocument.documentElement.scrollHeight}px`);
  return {
    body: [el("div.row", monthPicker(month), button("Print", () => frame.contentWindow.print()),
      button("Save to send", () => download(`report/${month}`, `${month}.html`))), frame],
    update: async () => (frame.srcdoc ||= await (await getFile(`report/${month}`)).text()),
  };
}

export function activityPage() {
  const span = el("select", { ariaLabel: "Period", onchange: refresh },
    SPANS.map((nights) => el("option", { value: nights, selected: nights === 30 }, `Last ${nights} nights`)));
  const byHour = chart("bar", "Sightings by hour", counts(false));
  const byNight = chart("bar", "Incidents by night", counts(true));
  const falseOnes = searchable({
    Night: (row) => row.night,
    Node: (row) => nodeLink(row.eui, row.node),
    "False incidents": (row) => row.incidents,
  }, "None were marked false.");

  async function update() {
    const { hours, nights, false_incidents } = await get(`activity?nights=${span.value}`);
    const fromNoon = Array.from({ length: 24 }, (_, i) => (i + 12) % 24);
    byHour.draw(fromNoon.map((hour) => `${String(hour).padStart(2, "0")}:00`), [
      { label: "Sightings", data: fromNoon.map((hour) => hours.find((row) => row.hour === hour)?.sightings ?? 0), tone: "good" },
    ]);
    byNight.draw(nights.map((row) => row.night.slice(5)), [
      { label: "Incidents", data: nights.map((row) => row.incidents - row.false_incidents), tone: "alarm", stack: "all" },
      { label: "False", data: nights.map((row) => row.false_incidents), tone: "faint", stack: "all" },
    ]);
    falseOnes.show(false_incidents);
  }

  return {
    body: [
      el("div.row", el("h1.grow", "Reports"), monthPicker(null), span),
      el("div.columns", card("Incidents by night, noon to noon", byNight.body), card("Sightings by hour", byHour.body)),
      card("False incidents by node and night", el("div.row", falseOnes.search), falseOnes.body),
    ],
    update,
    close: () => [byHour, byNight].forEach((drawn) => drawn.close()),
    slow: true,
  };
}
