// An incident: the sightings of one herd, and what was sent about them.
import { may, send } from "./api.js";
import { clock } from "./format.js";
import { messageTally } from "./parts.js";
import { sighting } from "./sighting.js";
import { button, el, tag } from "./ui.js";

// `most` sightings are shown: those that go on, and then the latest.
export function incidentCard(incident, most = Infinity) {
  const { id, ended, hold_until, acknowledged, visits } = incident;
  const order = (a, b) => Boolean(a.ended) - Boolean(b.ended) || b.last_seen - a.last_seen;
  const unanswered = !ended && (!acknowledged || hold_until);
  return el(`section.card${ended ? "" : ".incident"}`, { id: `incident-${id}` },
    hold_until && el("p.hold", `Villagers are warned at ${clock(hold_until)} unless you mark it false.`),
    may("ranger") && unanswered && button(hold_until ? "Confirm and warn" : "Acknowledge", () => send("POST", `incidents/${id}/acknowledge`), "primary.wide"),
    el("p.tally", acknowledged && tag(`acknowledged ${clock(acknowledged)}`, "good"), messageTally(incident)),
    [...visits].sort(order).slice(0, most).map(sighting),
    visits.length > most && el("p", el("a", { href: `#/sightings/${id}` }, `All ${visits.length} sightings of this herd`)));
}
