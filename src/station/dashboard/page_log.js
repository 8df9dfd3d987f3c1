import { download } from "./api.js";
import { eventColumns, falseAlarmButton, incidentPath, messageTally, STATE_TONES } from "./parts.js";
import { ask, button, card, el, paged, tag, time } from "./ui.js";

const OUTCOMES = { cleared: "ended", false: "false alarm", superseded: "followed by another", unknown: "no all-clear", late: "reported late" };

const incidentColumns = {
  Started: (incident) => time(incident.started),
  Nodes: incidentPath,
  "Last seen": (incident) => time(incident.last_seen),
  Outcome: ({ outcome }) => (outcome ? tag(OUTCOMES[outcome]) : tag("open", "alarm")),
  Messages: messageTally,
  "": (incident) => incident.outcome !== "false" && el("span", { id: `incident-${incident.id}` }, falseAlarmButton(incident)),
};

const messageColumns = {
  Time: (message) => time(message.created),
  To: (message) => `${message.name} (${message.channel})`,
  State: ({ state, problem }) => [tag(state, STATE_TONES[state]), problem],
  Text: (message) => message.text,
};

const LISTS = {
  incidents: { title: "Incidents", key: "incidents", columns: incidentColumns },
  messages: { title: "Messages", key: "messages", columns: messageColumns },
  events: { title: "Events", key: "events", columns: eventColumns },
  undecoded: { title: "Undecoded", key: "events", columns: eventColumns },
};

function periodExportButton(table) {
  const days = { name: "days", label: "Period", options: [[30, "Last 30 days"], [365, "Last year"], [0, "Everything"]] };
  return button("Export CSV", () => ask(`Export ${table}`, "", [days], "Export", (values) =>
    download(table, values.days > 0 ? Date.now() - values.days * 86400000 : 0)));
}

export function logPage(_station, name) {
  const chosen = Object.hasOwn(LISTS, name) ? name : "incidents";
  const { key, columns } = LISTS[chosen];
  const list = paged(chosen, key, columns, "There are none.");
  const tabs = Object.entries(LISTS).map(([path, { title }]) =>
    button(title, () => (location.hash = `#/log/${path}`), path === chosen ? "primary" : "plain"));
  return { body: [el("div.row", el("div.row.grow", tabs), periodExportButton(key)), card("", list.body)], update: list.update };
}
