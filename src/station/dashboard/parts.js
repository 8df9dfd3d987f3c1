// Pieces that several pages show.
import { download } from "./api.js";
import { clock, plural, signal, volts } from "./format.js";
import { button, el, nodeLink, tag, time } from "./ui.js";

const FAULTS = {
  camera: "camera fault",
  modem: "modem fault",
  processor: "processor fault",
  storage: "storage fault",
  pir: "motion sensor stuck",
  airtime: "airtime used up",
  coverage: "poor coverage",
  covered: "camera covered",
  moved: "view has moved",
  shutter: "needs its shutter",
  update: "update undone",
};

export const isAiling = (node) => node.silent || node.low_battery || node.faults.length > 0;

export function healthTags(node) {
  return [
    node.silent && tag("silent", "warn"),
    node.low_battery && tag("low battery", "warn"),
    node.faults.filter((fault) => fault !== "battery").map((fault) => tag(FAULTS[fault] ?? fault, "warn")),
    node.muted_until && tag(`muted until ${clock(node.muted_until)}`),
    !node.listed && tag("not on the list", "warn"),
    node.latitude === null && tag("no position"),
    !node.heard && tag("not heard yet"),
    node.heard && !node.watching && !isAiling(node) && !node.muted_until && tag("not known to be watching", "warn"),
    node.watching && !isAiling(node) && tag("watching", "good"),
  ];
}

const EVENTS = {
  alert: ({ data }) => [tag("elephant", "alarm"), `${Math.round(data.confidence * 100)}% sure`,
    data.sightings > 1 && `, ${data.sightings} sightings`, data.age_is_minimum ? ", perhaps earlier" : ""],
  repeat: () => "Alert repeated",
  status: ({ data }) => `Status: ${volts(data.battery_mv)}, ${data.temperature_c}\u00a0°C${data.faults ? ", with a fault" : ""}`,
  receipt: ({ data }) => (data.accepted ? "Settings confirmed" : "Settings refused"),
  link_test: ({ data }) => `Link test ${data.number}`,
  doubt: () => [tag("unsure", "warn"), "For rangers to check"],
  visit_end: () => "It sees no elephant any more",
  picture: () => "Part of a picture",
  condition: () => "Condition reported",
  join: () => "Joined the network",
  other: ({ port, payload }) => (port ? [`Port ${port}: `, el("code", payload)] : "Network housekeeping"),
  undecoded: ({ problem, raw, payload }) => [tag("undecoded", "warn"), problem, el("div", el("code", raw ?? payload))],
};

export const briefEventColumns = {
  Time: (event) => time(event.time),
  Node: (event) => nodeLink(event.eui, event.node),
  Event: (event) => EVENTS[event.kind]?.(event) ?? event.kind,
};
export const eventColumns = { ...briefEventColumns, Signal: signal };

export const STATE_TONES = { delivered: "good", applied: "good", pending: "warn", failed: "alarm", expired: "alarm", refused: "alarm" };
const STATE_WORDS = { pending: "waiting" };

// "Sent" means only that the service took it.
export const messageState = ({ state, delivered }) => (delivered ? tag("delivered", "good") : tag(STATE_WORDS[state] ?? state, STATE_TONES[state]));

export const messageTally = ({ messages, delivered }) => [
  Object.entries(messages).map(([state, count]) => tag(`${plural(count, "message")} ${STATE_WORDS[state] ?? state}`, STATE_TONES[state])),
  delivered > 0 && tag(`${delivered} delivered`, "good"),
];

export const exportButton = (table) => button("Export CSV", () => download(`export/${table}`, `${table}.csv`));

export const positionField = ({ latitude, longitude }) => ({
  name: "position",
  label: "Position: latitude and longitude, or a link from a map",
  value: typeof latitude === "number" ? `${latitude}, ${longitude}` : "",
});
