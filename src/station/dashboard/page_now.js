import { get, may, send } from "./api.js";
import { ago, clock, people, plural } from "./format.js";
import { incidentCard } from "./incident.js";
import { siteMap } from "./map.js";
import { briefEventColumns } from "./parts.js";
import { ask, button, card, el, fill, table, toast } from "./ui.js";

const MOST_INCIDENTS = 10, MOST_SIGHTINGS = 3, MOST_PROBLEMS = 3, LATEST_EVENTS = 6;
const NODES_EVERY_MS = 15000, REACH_EVERY_MS = 120000;

// Green needs evidence: every node is heard and works, and nothing between them and the station is in doubt.
export function watchOf({ counts: { nodes, watching_nodes: watching }, link_doubt, problems }) {
  if (!nodes) return { tone: "warn", brief: "No nodes", text: "No node has been added or heard, so nothing is watched." };
  if (link_doubt) return { tone: "warn", brief: "Not sure", text: `A sighting could be missed: ${link_doubt}.` };
  if (watching < nodes) return { tone: "warn", brief: `${watching} of ${nodes} watch`, text: `Only ${watching} of ${plural(nodes, "node")} are known to be watching.` };
  return { tone: problems.length ? "warn" : "good", brief: "Watching", text: nodes > 1 ? `All ${nodes} nodes are watching.` : "The node is watching." };
}

function quietCard(overview) {
  const { tone, text } = watchOf(overview), last = overview.last_sighting;
  return el(`section.card.quiet.${tone}`,
    el("h2", last ? `No sighting since ${clock(last.time)}` : "No sighting so far"),
    last && el("p", `That was at ${last.place}, ${ago(last.time)}.`),
    el("p", el("a", { href: "#/nodes" }, text)));
}

function reportSighting({ lat, lng }, nearest) {
  const fields = [
    { name: "place", label: "Place, as the warning should give it", value: nearest, required: true },
    { name: "position", label: "Position", value: `${lat.toFixed(5)}, ${lng.toFixed(5)}`, required: true },
  ];
  ask("Report elephants", "Villagers near this place are warned at once. Only a ranger can end it.", fields, "Warn villagers",
    (values) => send("POST", "reports", values));
}

export function nowPage(station) {
  const incidents = el("div.stack"), problems = el("div.stack"), events = el("div"), unreached = el("p");
  const map = siteMap(station), staff = may("ranger");
  const report = staff && button("Report elephants", () => {
    toast("Tap the map where they are.");
    map.pick(reportSighting);
  });
  let nodes, nodesAt = 0, nodeCounts, reach = {}, reachAt = 0, allProblems = false;

  function showIncidents(overview) {
    const { open_incidents: open, join_requests: joins } = overview.counts;
    const shown = allProblems ? overview.problems : overview.problems.slice(0, MOST_PROBLEMS);
    fill(incidents, overview.incidents.slice(0, MOST_INCIDENTS).map((incident) => incidentCard(incident, MOST_SIGHTINGS)),
      open > MOST_INCIDENTS && card("", el("a", { href: "#/log/incidents" }, `${open - MOST_INCIDENTS} more open incidents`)),
      open === 0 && quietCard(overview));
    fill(problems, shown.map((text) => el("p.problem", text)),
      shown.length < overview.problems.length && button(`Show all ${overview.problems.length} problems`, () => (allProblems = true)),
      staff && joins > 0 && el("a.card", { href: "#/contacts" }, `${people(joins)} asked to join the warnings.`));
  }

  async function update(overview) {
    showIncidents(overview);
    const counts = `${overview.counts.nodes} ${overview.counts.ailing_nodes} ${overview.counts.watching_nodes}`;
    const due = (at, every) => Date.now() - at > every || counts !== nodeCounts;
    const [latest, freshNodes, freshReach] = await Promise.all([staff && get("events?limit=30"),
      due(nodesAt, NODES_EVERY_MS) && get("nodes"), staff && due(reachAt, REACH_EVERY_MS) && get("reach")]);
    if (freshNodes) [nodes, nodesAt] = [freshNodes.nodes, Date.now()];
    if (freshReach) [reach, reachAt] = [freshReach, Date.now()];
    nodeCounts = counts;
    const news = latest && latest.events.filter(({ kind }) => kind !== "picture" && kind !== "other").slice(0, LATEST_EVENTS);
    if (news) fill(events, table(briefEventColumns, news, "Nothing has arrived yet."));
    fill(unreached, reach.unreached?.length > 0 &&
      el("a", { href: "#/contacts/unreached" }, `No working node is in reach of ${people(reach.unreached.length)}.`));
    if (map.body.isConnected) map.draw({ nodes, track: overview.track, ...reach });
  }

  return {
    body: [el("div.columns", el("div.stack", problems, incidents),
      el("div.stack", card("", map.body, unreached, report), staff && card("Live events", events)))],
    update,
    close: map.close,
  };
}
