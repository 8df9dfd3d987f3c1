import { download, may } from "./api.js";
import { eventColumns, messageState, messageTally } from "./parts.js";
import { OUTCOMES } from "./sighting.js";
import { ask, button, card, el, paged, table, tag, time } from "./ui.js";

const incidentColumns = {
  Started: (incident) => el("a", { href: `#/sightings/${incident.id}` }, time(incident.started)),
  Places: ({ nodes }) => nodes.map((node) => node.name).join(" → "),
  Outcome: ({ outcome }) => (outcome ? tag(OUTCOMES[outcome]) : tag("open", "alarm")),
  Messages: messageTally,
};

const messageColumns = {
  To: (message) => `${message.name ?? message.address} (${message.channel})`,
  Time: (message) => time(message.created),
  State: (message) => [messageState(message), message.parts > 1 && tag(`${message.parts} parts`), message.problem],
  Text: (message) => message.text,
};

const inboxColumns = { Time: (text) => time(text.time), From: (text) => text.name ?? text.address, Text: (text) => text.text };
const auditColumns = { Time: (entry) => time(entry.time), Who: (entry) => entry.who, What: (entry) => entry.what };

const LISTS = {
  incidents: { title: "Incidents", key: "incidents", columns: incidentColumns },
  messages: { title: "Messages", key: "messages", columns: messageColumns },
  inbox: { title: "Texts received", key: "texts", columns: inboxColumns },
  audit: { title: "Who did what", key: "audit", columns: auditColumns },
  events: { title: "Events", key: "events", columns: eventColumns },
  undecoded: { title: "Undecoded", key: "events", columns: eventColumns },
};

function periodExportButton(name) {
  const days = { name: "days", label: "Period", options: [[30, "Last 30 days"], [365, "Last year"], [0, "Everything"]] };
  return button("Export CSV", () => ask(`Export ${name}`, "", [days], "Export", (values) =>
    download(`export/${name}?since=${values.days > 0 ? Date.now() - values.days * 86400000 : 0}`, `${name}.csv`)));
}

export function logPage(_station, name) {
  const chosen = Object.hasOwn(LISTS, name) ? name : "incidents";
  const { key, columns } = LISTS[chosen];
  const list = paged(chosen, key, (rows) => table(columns, rows, "There are none."));
  const tabs = Object.entries(LISTS).map(([path, { title }]) =>
    button(title, () => (location.hash = `#/log/${path}`), path === chosen ? "primary" : "plain"));
  return { body: [may("ranger") && el("div.row", tabs, chosen !== "inbox" && periodExportButton(key)), card("", list.body)], update: list.update };
}
