import { isAiling } from "./parts.js";
import { colour, el } from "./ui.js";

const MOST_LABELS = 40;

// Leaflet takes strings for HTML, so names go in as elements.
export function nodeMap(station) {
  const body = el("div.map");
  let map, layer, shown, framed;

  function open() {
    map = L.map(body, { preferCanvas: true, attributionControl: false, scrollWheelZoom: false, zoomSnap: 0.25, maxZoom: 18 });
    L.control.scale({ imperial: false }).addTo(map);
    if (station.tiles) L.tileLayer(station.tiles).addTo(map);
    if (station.tiles_credit) L.control.attribution({ prefix: el("span", station.tiles_credit).innerHTML }).addTo(map);
    layer = L.layerGroup().addTo(map);
  }

  function draw(nodes, incidents) {
    const placed = nodes.filter((node) => node.latitude !== null);
    const seeing = new Set(incidents.flatMap((incident) => incident.nodes.map((node) => node.eui)));
    const toneOf = (node) => (seeing.has(node.eui) ? "alarm" : isAiling(node) ? "warn" : node.muted_until ? "faint" : "good");
    const marks = placed.map((node) => ({ eui: node.eui, name: node.name, at: [node.latitude, node.longitude], tone: toneOf(node) }));
    if (shown === (shown = JSON.stringify(marks))) return;
    if (!map) open();
    if (!framed && marks.length) framed = map.fitBounds(marks.map((mark) => mark.at), { padding: [45, 45], maxZoom: 16, animate: false });
    else if (!framed) map.setView([0, 0], 2);
    const tones = Object.fromEntries(["alarm", "warn", "faint", "good", "card"].map((name) => [name, colour(name)]));
    const places = new Map(marks.map((mark) => [mark.eui, mark.at]));
    layer.clearLayers();
    for (const incident of incidents) {
      const path = incident.nodes.map((node) => places.get(node.eui)).filter(Boolean);
      L.polyline(path, { color: tones.alarm, weight: 3, dashArray: "6 7", interactive: false }).addTo(layer);
    }
    // A label goes on the side away from the node's neighbours; alarms are drawn on top.
    marks.sort((a, b) => a.at[1] - b.at[1]).forEach((mark, i) => {
      const [west, east] = [marks[i - 1] ?? mark, marks[i + 1] ?? mark];
      mark.side = 2 * mark.at[0] > west.at[0] + east.at[0] ? -1 : 1;
    });
    marks.sort((a, b) => (a.tone === "alarm") - (b.tone === "alarm"));
    marks.forEach(({ eui, name, at, tone, side }) => {
      const few = marks.length <= MOST_LABELS;
      const radius = (tone === "alarm" ? 12 : 8) * (few ? 1 : 0.6);
      L.circleMarker(at, { radius, color: tones.card, weight: 2, fillColor: tones[tone], fillOpacity: 1 })
        .bindTooltip(() => el("span", name), { permanent: few, direction: side > 0 ? "bottom" : "top", offset: [0, side * 7] })
        .on("click", () => (location.hash = `#/nodes/${eui}`))
        .addTo(layer);
    });
  }

  return { body, draw, close: () => map?.remove() };
}
