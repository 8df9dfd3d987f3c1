import { download, get, may } from "./api.js";
import { incidentCard } from "./incident.js";
import { siteMap } from "./map.js";
import { sighting } from "./sighting.js";
import { button, card, el, fill, paged } from "./ui.js";

const SIGHTINGS_A_PAGE = 10;

export function sightingsPage() {
  const list = paged("visits", "visits", (visits) =>
    visits.length ? el("div.columns", visits.map((visit) => card("", sighting(visit)))) : card("", "Nothing has been seen yet."), SIGHTINGS_A_PAGE);
  const exporter = may("ranger") && button("Export verdicts", () => download("verdicts", "verdicts.zip"));
  return { body: [el("div.row", el("h1.grow", "Sightings"), exporter), list.body], update: list.update, slow: true };
}

export function incidentPage(station, id) {
  const body = el("div"), map = siteMap(station);
  async function update() {
    const [{ incident }, { nodes }] = await Promise.all([get(`incidents/${id}`), get("nodes")]);
    fill(body, incidentCard(incident));
    map.draw({ nodes, track: incident.visits, isHistory: true });
  }
  return { body: [el("h1", `Incident ${id}`), el("div.columns", body, card("The herd's track", map.body))], update, close: map.close, slow: true };
}
