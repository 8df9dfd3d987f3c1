import { get, send } from "./api.js";
import { ago, clock, plural } from "./format.js";
import { nodeMap } from "./map.js";
import { briefEventColumns, falseAlarmButton, incidentPath, messageTally } from "./parts.js";
import { ask, button, card, el, fill, table, tag } from "./ui.js";

const MOST_CARDS = 10;
const NODES_EVERY_MS = 15000;

function progressOf(incident, overview) {
  const doubt = overview.link_doubt ?? incident.doubt;
  if (incident.hold_until) return el("p", el("strong", `Villagers are warned at ${clock(incident.hold_until)} unless you mark it false.`));
  return doubt && overview.now > incident.quiet_at && el("p", el("strong", `The all-clear is withheld: ${doubt}.`));
}

function incidentCard(incident, overview) {
  const act = (action) => send("POST", `incidents/${incident.id}/${action}`);
  const sightings = incident.nodes.reduce((sum, node) => sum + node.sightings, 0);
  return el("section.card.incident.row", { id: `incident-${incident.id}` },
    el("div.grow",
      el("h2", "Elephant at ", incidentPath(incident)),
      el("p", `Last seen ${clock(incident.last_seen)}, ${ago(incident.last_seen)}. ${plural(sightings, "sighting")} since ${clock(incident.started)}.`),
      progressOf(incident, overview),
      el("p", incident.acknowledged && tag(`acknowledged ${clock(incident.acknowledged)}`, "good"), messageTally(incident))),
    el("div.row",
      !incident.acknowledged && button(incident.hold_until ? "Confirm and warn" : "Acknowledge", () => act("acknowledge"), "primary"),
      falseAlarmButton(incident),
      button("End", () => ask(`End incident ${incident.id}?`, "Everyone who was warned is told when the last sighting was.", [], "End it", () => act("clear")))));
}

export function nowPage(station) {
  const incidents = el("div.stack"), problems = el("div.stack"), events = el("div"), health = el("p.faint");
  const map = nodeMap(station);
  let nodes, nodesAt = 0, nodeCounts;

  function showIncidents(overview) {
    const { nodes: total, ailing_nodes: ailing, open_incidents: open } = overview.counts;
    fill(incidents, overview.incidents.slice(0, MOST_CARDS).map((incident) => incidentCard(incident, overview)),
      open > MOST_CARDS && card("", el("a", { href: "#/log/incidents" }, `${open - MOST_CARDS} more open incidents`)),
      open === 0 && card("", el("strong", "No open incidents.")));
    fill(problems, overview.problems.map((text) => el("p.problem", text)));
    fill(health, el("a", { href: "#/nodes" }, `${plural(total, "node")}, ${ailing} in need of attention`));
  }

  async function update(overview) {
    showIncidents(overview);
    const counts = `${overview.counts.nodes} ${overview.counts.ailing_nodes}`;
    const due = Date.now() - nodesAt > NODES_EVERY_MS || counts !== nodeCounts;
    const [latest, fresh] = await Promise.all([get("events?limit=12"), due && get("nodes")]);
    if (fresh) [nodes, nodesAt, nodeCounts] = [fresh.nodes, Date.now(), counts];
    fill(events, table(briefEventColumns, latest.events, "Nothing has arrived yet."));
    if (map.body.isConnected) map.draw(nodes, overview.incidents);
  }

  return {
    body: [incidents, problems, el("div.columns", card("Nodes", map.body, health), card("Live events", events))],
    update,
    close: map.close,
  };
}
