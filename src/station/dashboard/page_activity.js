import { get } from "./api.js";
import { card, chart, el, nodeLink, refresh, searchable } from "./ui.js";

const SPANS = [7, 30, 90, 365];
const counts = (stacked) => ({ y: { stacked, beginAtZero: true, ticks: { precision: 0 } } });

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
      el("div.row", el("h1.grow", "Activity"), span),
      el("div.columns", card("Incidents by night, noon to noon", byNight.body), card("Sightings by hour", byHour.body)),
      card("False incidents by node and night", el("div.row", falseOnes.search), falseOnes.body),
    ],
    update,
    close: () => [byHour, byNight].forEach((drawn) => drawn.close()),
    slow: true,
  };
}
