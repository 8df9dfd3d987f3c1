// Nodes, villages, the herd's track and those out of reach. Leaflet takes strings for HTML, so names go in as elements.
import { getFile } from "./api.js";
import { clock } from "./format.js";
import { isAiling } from "./parts.js";
import { colour, el } from "./ui.js";

const LETTER_PX = 7, LABEL_HEIGHT_PX = 18, CROWD_CELL_PX = 4, CLOSEST_ZOOM = 18, AROUND_HERD_M = 2500;
// Dots shrink as the view widens, so that a line of nodes stays a line of dots.
const sizeAt = (zoom) => Math.min(1, Math.max(0.45, (zoom - 9) / 4));
const LEGEND = { alarm: "sighting", good: "node watching", warn: "node in trouble", faint: "node not watching", village: "village", unreached: "out of reach" };

// The station's own tiles need the session, which an <img> cannot send.
function offlineTiles({ min_zoom, max_zoom }) {
  const Layer = L.GridLayer.extend({
    createTile({ z, x, y }, done) {
      const tile = el("img", { alt: "" });
      getFile(`tiles/${z}/${x}/${y}`).then((file) => {
        tile.onload = () => { URL.revokeObjectURL(tile.src); done(null, tile); };
        tile.src = URL.createObjectURL(file);
      }, done);
      return tile;
    },
  });
  return new Layer({ minNativeZoom: min_zoom, maxNativeZoom: max_zoom, minZoom: min_zoom - 2 });
}

const placeOf = (row) => [row.latitude, row.longitude];
const placed = (rows = []) => rows.filter((row) => row.latitude !== null);

function nodeTone(node) {
  if (isAiling(node)) return "warn";
  return node.watching ? "good" : "faint";
}

// In the order of their claim to a label.
function listMarks({ nodes, track, villages, unreached }) {
  const nodeMarks = placed(nodes).map((node) => ({ at: placeOf(node), tone: nodeTone(node), radius: 7, name: node.name, link: `#/nodes/${node.eui}` }));
  const latestAtEachPlace = new Map(track.map((visit) => [String(placeOf(visit)), visit]));
  const latestOfEachHerd = new Map([...track].sort((a, b) => a.last_seen - b.last_seen).map((visit) => [visit.incident, visit]));
  return [
    ...[...latestAtEachPlace.values()].sort((a, b) => b.last_seen - a.last_seen).map((visit) => ({
      at: placeOf(visit), tone: "alarm", radius: visit.ended ? 8 : 12, hollow: Boolean(visit.ended),
      tip: visit.place,
      name: `${latestOfEachHerd.get(visit.incident) === visit ? `${visit.place} ` : ""}${clock(visit.last_seen)}`, link: `#/sightings/${visit.incident}` })),
    ...nodeMarks.filter((mark) => mark.tone !== "good"),
    ...placed(unreached).map((contact) => ({ at: placeOf(contact), tone: "unreached", radius: 5, tip: contact.name })),
    ...placed(villages).map((village) => ({ at: placeOf(village), tone: "village", radius: 5, hollow: true, name: village.name })),
    ...nodeMarks.filter((mark) => mark.tone === "good"),
  ];
}

// One line for each herd, through its sightings in the order of time.
function listPaths(track) {
  const paths = new Map();
  for (const visit of track) paths.set(visit.incident, [...(paths.get(visit.incident) ?? []), placeOf(visit)]);
  return [...paths.values()];
}

export function siteMap(station) {
  const canvas = el("div.map"), legend = el("p.legend");
  let map, layer, marks = [], paths = [], shown, framed, picked, tones;

  function open() {
    map = L.map(canvas, { renderer: L.canvas({ tolerance: 8 }), attributionControl: false, fadeAnimation: false, scrollWheelZoom: false, zoomSnap: 0.25, maxZoom: CLOSEST_ZOOM });
    L.control.scale({ imperial: false }).addTo(map);
    if (station.tiles) L.tileLayer(station.tiles).addTo(map);
    if (station.map && !station.map.problem) offlineTiles(station.map).addTo(map);
    const credit = station.tiles_credit ?? new DOMParser().parseFromString(station.map?.credit ?? "", "text/html").body.textContent;
    if (credit) L.control.attribution({ prefix: el("span", credit).innerHTML }).addTo(map);
    const whole = el("button", { type: "button", onclick: frameSite }, "Whole site");
    L.DomEvent.disableClickPropagation(whole);
    Object.assign(L.control({ position: "topright" }), { onAdd: () => whole }).addTo(map);
    tones = Object.fromEntries([...Object.keys(LEGEND), "card"].map((name) => [name, colour(name)]));
    layer = L.layerGroup().addTo(map);
    map.on("moveend", paint).on("click", ({ latlng }) => {
      const nearest = marks.filter((mark) => mark.name && mark.tone !== "alarm").sort((a, b) => latlng.distanceTo(a.at) - latlng.distanceTo(b.at))[0];
      picked?.(latlng.wrap(), nearest?.name);
      pick(null);
    });
  }

  function addArrow(from, to) {
    const [a, b] = [from, to].map((at) => map.latLngToLayerPoint(at)), length = a.distanceTo(b);
    if (length < 30) return;
    const [dx, dy] = [(b.x - a.x) / length, (b.y - a.y) / length];
    const corners = [[7, 0], [-6, 6], [-6, -6]].map(([along, across]) =>
      map.layerPointToLatLng([(a.x + b.x) / 2 + along * dx - across * dy, (a.y + b.y) / 2 + along * dy + across * dx]));
    L.polygon(corners, { stroke: false, fillColor: tones.alarm, fillOpacity: 1, interactive: false }).addTo(layer);
  }

  // A label takes the first side of its mark where it covers no other label or mark; zooming in makes room for more.
  function addLabels(marks) {
    const size = map.getSize(), view = L.bounds([0, 0], size), named = marks.filter((mark) => mark.name);
    const points = named.map((mark) => map.latLngToContainerPoint(mark.at)), labelled = new Set();
    const around = (point, x, y) => L.bounds(point.subtract([x, y]), point.add([x, y]));
    const discs = points.map((point, i) => around(point, named[i].radius, named[i].radius));
    const taken = [L.bounds([0, 0], [48, 80]), L.bounds([size.x - 110, 0], [size.x, 50]), L.bounds([0, size.y - 24], size)]; // the controls
    named.forEach((mark, i) => {
      const [halfWidth, halfHeight] = [(mark.name.length * LETTER_PX) / 2 + 5, LABEL_HEIGHT_PX / 2], gap = mark.radius + 1;
      const sides = [[0, -gap - halfHeight], [0, gap + halfHeight], [gap + halfWidth, 0], [-gap - halfWidth, 0],
        ...[[1, -1], [-1, 1], [-1, -1], [1, 1]].map(([x, y]) => [x * halfWidth, y * (gap + halfHeight)])];
      const free = sides.map((side) => around(points[i].add(side), halfWidth, halfHeight))
        .filter((box) => view.contains(box) && !taken.some((other) => other.overlaps(box)));
      const box = free.find((each) => !discs.some((disc) => disc.overlaps(each))) ?? (mark.tone === "alarm" && free[0]);
      if (!box || labelled.has(String(mark.at))) return;
      labelled.add(String(mark.at));
      taken.push(box);
      L.tooltip({ permanent: true, direction: "center", className: mark.tone, opacity: 1 })
        .setLatLng(map.containerPointToLatLng(box.getCenter())).setContent(el("span", mark.name)).addTo(layer);
    });
  }

  function addDot({ at, tone, radius, hollow, name, tip, link }) {
    const [ring, filling] = hollow ? [tones[tone], tones.card] : [tones.card, tones[tone]];
    L.circleMarker(at, { radius, color: ring, weight: hollow ? 2 : Math.floor(radius / 6), fillColor: filling, fillOpacity: 1 })
      .bindTooltip(() => el("span", tip ?? name))
      .on("click", () => !picked && link && (location.hash = link))
      .addTo(layer);
  }

  function paint() {
    const cells = new Set(), cellOf = (mark) => String(map.project(mark.at).divideBy(CROWD_CELL_PX).round());
    const standsAlone = (mark) => mark.name || cells.size < cells.add(cellOf(mark)).size; // one dot does for a crowd
    const sized = marks.filter(standsAlone).map((mark) => ({ ...mark, radius: mark.radius * sizeAt(map.getZoom()) }));
    layer.clearLayers();
    sized.filter((mark) => mark.tone !== "alarm").reverse().forEach(addDot);
    L.polyline(paths, { color: tones.alarm, weight: 3, interactive: false }).addTo(layer);
    for (const path of paths) path.slice(1).forEach((at, i) => addArrow(path[i], at));
    sized.filter((mark) => mark.tone === "alarm").reverse().forEach(addDot);
    addLabels(sized);
  }

  function frameSite() {
    const places = marks.filter((mark) => mark.name).map((mark) => mark.at);
    if (places.length) map.fitBounds(places, { padding: [30, 30], maxZoom: 15, animate: false });
    else map.setView([0, 0], 2);
  }

  function frameHerds(visits) {
    const bounds = visits.map((visit) => L.latLng(placeOf(visit)).toBounds(AROUND_HERD_M)).reduce((all, one) => all.extend(one));
    map.fitBounds(bounds, { animate: false });
  }

  // The view moves only for news: a sighting at a new place, or the first nodes.
  function draw(site) {
    const track = placed(site.track).filter((visit) => visit.outcome !== "false").sort((a, b) => a.first_seen - b.first_seen);
    [marks, paths] = [listMarks({ ...site, track }), listPaths(track)];
    if (shown === (shown = JSON.stringify([marks, paths]))) return;
    if (!map) open();
    const current = track.filter((visit) => !visit.ended || site.isHistory);
    if (framed === (framed = JSON.stringify([current.map(placeOf), marks.length > 0])) || picked) paint();
    else if (current.length) frameHerds(current);
    else frameSite();
    const used = Object.keys(LEGEND).filter((tone) => marks.some((mark) => mark.tone === tone));
    legend.replaceChildren(...used.map((tone) => el(`span.${tone}`, LEGEND[tone])),
      station.map?.problem ? `The map file cannot be shown: ${station.map.problem}.` : "");
  }

  // The next tap goes to `use`, with the name of the nearest node or village.
  function pick(use) {
    picked = use;
    canvas.classList.toggle("picking", Boolean(use));
    if (use) canvas.scrollIntoView({ block: "nearest" });
  }

  return { body: el("div", canvas, legend), draw, pick, close: () => map?.remove() };
}
