// Pieces that several pages show.
import { download, send } from "./api.js";
import { clock, plural, signal, volts } from "./format.js";
import { ask, button, el, nodeLink, tag, time, toast } from "./ui.js";

const FAULTS = {
  camera: "camera fault",
  modem: "modem fault",
  processor: "processor fault",
  storage: "storage fault",
  pir: "motion sensor stuck",
  airtime: "airtime used up",
  coverage: "poor coverage",
};

export const isAiling = (node) => node.silent || node.low_battery || node.faults.length > 0;

export function healthTags(node) {
  return [
    node.silent && tag("silent", "warn"),
    node.low_battery && tag("low battery", "warn"),
    node.faults.filter((fault) => fault !== "battery").map((fault) => tag(FAULTS[fault] ?? fault, "warn")),
    node.muted_until && tag(`muted until ${clock(node.muted_until)}`),
    node.latitude === null && tag("no position"),
    !isAiling(node) && (node.heard ? tag("working", "good") : tag("not heard yet")),
  ];
}

const EVENTS = {
  alert: ({ data }) => [tag("elephant", "alarm"), `${Math.round(data.confidence * 100)}% sure`,
    data.sightings > 1 && `, ${data.sightings} sightings`, data.age_is_minimum ? ", perhaps earlier" : ""],
  repeat: () => "Alert repeated",
  status: ({ data }) => `Status: ${volts(data.battery_mv)}, ${data.temperature_c} °C${data.faults ? ", with a fault" : ""}`,
  receipt: ({ data }) => (data.accepted ? "Settings confirmed" : "Settings refused"),
  link_test: ({ data }) => `Link test ${data.number}`,
  join: () => "Joined the network",
  other: ({ port, payload }) => (port ? [`Port ${port}: `, el("code", payload)] : "Network housekeeping"),
  undecoded: ({ problem, raw, payload }) => [tag("undecoded", "warn"), problem, el("div", el("code", raw ?? payload))],
};

export const briefEventColumns = {
  Time: (event) => time(event.time),
  Node: (event) => nodeLink(event.eui, event.node),
  Event: (event) => EVENTS[event.kind](event),
};
export const eventColumns = { ...briefEventColumns, Signal: signal };

export const STATE_TONES = { sent: "good", applied: "good", pending: "warn", failed: "alarm", expired: "alarm", refused: "alarm" };

export const messageTally = (incident) =>
  Object.entries(incident.messages).map(([state, count]) => tag(`${plural(count, "message")} ${state}`, STATE_TONES[state]));

export const incidentPath = (incident) =>
  incident.nodes.map((node, i) => [i > 0 && " → ", nodeLink(node.eui, node.name)]);

export function falseAlarmButton(incident) {
  const note = incident.ended ? "It is counted against its nodes." : "Everyone who was warned is told that it was false.";
  return button("False alarm", () =>
    ask(`Mark incident ${incident.id} false?`, note, [], "Mark false", () => send("POST", `incidents/${incident.id}/false`)));
}

export const exportButton = (table) => button("Export CSV", () => download(table));

export function importButton(table, columns, ...moreFields) {
  const file = { name: "file", label: "A spreadsheet saved as CSV UTF-8", type: "file", required: true };
  return button("Import CSV", () =>
    ask(`Import ${table}`, `Columns: ${columns}.`, [file, ...moreFields], "Import", async (values) => {
      if (values.file.size > 2 << 20) throw new Error("The file is over the limit of 2 MiB.");
      const done = await send("POST", `import/${table}${values.replace ? "?replace=1" : ""}`, values.file);
      toast(`${done.added} added, ${done.updated} updated, ${done.removed} removed`);
    }));
}

export const placeFields = (row) => [
  { name: "latitude", label: "Latitude, in decimal degrees", value: row.latitude },
  { name: "longitude", label: "Longitude", value: row.longitude },
];
