import { get, send } from "./api.js";
import { ago, clock, position, signal, volts } from "./format.js";
import { eventColumns, exportButton, healthTags, importButton, isAiling, placeFields, STATE_TONES } from "./parts.js";
import { ask, button, card, chart, el, fill, nodeLink, paged, searchable, table, tag, time } from "./ui.js";

const SETTINGS = {
  threshold_permille: { label: "Threshold, per thousand (0: the model's own)", min: 0, max: 1000 },
  frames: { label: "Frames to vote over", min: 1, max: 5 },
  holdoff_s: { label: "Hold-off, seconds", min: 30, max: 21600 },
  status_minutes: { label: "Status interval, minutes", min: 60, max: 10080 },
};

function editNode(node = {}) {
  const fields = [
    { name: "eui", label: "Device EUI", value: node.eui, readOnly: Boolean(node.eui), required: true, pattern: "([0-9A-Fa-f][ :\\-]?){16}", title: "16 hexadecimal digits" },
    { name: "name", label: "Name, as warnings should give it", value: node.name, required: true },
    ...placeFields(node),
  ];
  ask(node.eui ? "Edit node" : "Add a node", "", fields, "Save", (values) => send("PUT", `nodes/${values.eui.replace(/\W/g, "")}`, values));
}

export function nodesPage() {
  const list = searchable({
    Node: (node) => nodeLink(node.eui, node.name),
    State: healthTags,
    Heard: (node) => ago(node.heard),
    Battery: (node) => volts(node.battery_mv),
    Signal: signal,
  }, "A node appears here with its first uplink, or you can add it now.");
  return {
    body: [
      el("div.row", list.search, button("Add node", () => editNode(), "primary"), importButton("nodes", "eui, name, latitude, longitude"), exportButton("nodes")),
      card("", list.body),
    ],
    update: async () => list.show((await get("nodes")).nodes.sort((a, b) => isAiling(b) - isAiling(a))),
    slow: true,
  };
}

function changeSettings(node) {
  const fields = Object.entries(SETTINGS).map(([name, rule]) => ({ name, type: "number", placeholder: node[name] ?? "", ...rule }));
  ask("Change settings", "Empty ones stay as they are. The node gets them after its next uplink.", fields, "Send", (values) => {
    const changes = Object.entries(values).filter(([, value]) => value !== "").map(([name, value]) => [name, Number(value)]);
    return send("POST", `nodes/${node.eui}/settings`, Object.fromEntries(changes));
  });
}

function nodeActions(node) {
  const mute = (minutes) => send("POST", `nodes/${node.eui}/mute`, { minutes: Number(minutes) });
  const spans = { name: "minutes", label: "For", options: [[60, "1 hour"], [360, "6 hours"], [1440, "1 day"], [10080, "1 week"]] };
  const remove = async () => {
    await send("DELETE", `nodes/${node.eui}`);
    location.hash = "#/nodes";
  };
  return [
    node.muted_until
      ? button("Unmute", () => mute(0))
      : button("Mute", () => ask("Mute this node", "Its sightings are stored, but warn nobody.", [spans], "Mute", (values) => mute(values.minutes))),
    button("Edit", () => editNode(node)),
    button("Settings", () => changeSettings(node)),
    button("Remove", () => ask("Remove this node?", "Its events are kept. It comes back if it is heard again.", [], "Remove", remove)),
  ];
}

const facts = (pairs) =>
  el("dl", pairs.filter(([, value]) => value || value === 0).map(([name, value]) => [el("dt", name), el("dd", value)]));

const healthFacts = (node) => facts([
  ["State", healthTags(node)],
  ["Heard", ago(node.heard)],
  ["Battery", volts(node.battery_mv)],
  ["Signal", signal(node)],
  ["Temperature", node.temperature_c !== null && `${node.temperature_c} °C`],
  ["Last restart", node.reset_reason],
  ["Unconfirmed alerts", node.alerts_lost],
  ["Model", node.model?.toString(16).padStart(4, "0")],
  ["Position", position(node)],
  ["EUI", node.eui],
]);

const DOWNLINK_WORDS = { pending: "waiting to go out", sent: "waiting for the node", applied: "in effect" };
const downlinkColumns = {
  Asked: (downlink) => time(downlink.created),
  Change: ({ changes }) => Object.entries(changes).map((pair) => pair.join(" = ")).join(", ") || "report only",
  State: ({ state, answered, problem }) => [tag(DOWNLINK_WORDS[state] ?? state, STATE_TONES[state]), answered ? `since ${clock(answered)}` : problem],
};

export function nodePage(_station, eui) {
  const head = el("div.row"), health = el("div"), settings = el("div");
  const events = paged(`nodes/${eui}/events`, "events", eventColumns, "Nothing has arrived yet.");
  const history = chart("line", "Battery and signal at each status", { rssi: { position: "right", grid: { display: false } } });

  async function update() {
    const [{ node, downlinks }, recent] = await Promise.all([get(`nodes/${eui}`), get(`nodes/${eui}/events?limit=300`), events.update()]);
    fill(head, el("h1.grow", { title: position(node) }, node.name), nodeActions(node));
    fill(health, healthFacts(node));
    fill(settings,
      node.settings_at ? facts(Object.entries(SETTINGS).map(([name, { label }]) => [label, node[name]])) : el("p.faint", "The node has not reported its settings."),
      table(downlinkColumns, downlinks, ""));
    const statuses = recent.events.filter((event) => event.kind === "status").reverse();
    history.draw(statuses.map((event) => clock(event.time)), [
      { label: "Battery, V", data: statuses.map((event) => event.data.battery_mv / 1000), tone: "good", yAxisID: "y" },
      { label: "Signal, dBm", data: statuses.map((event) => event.rssi), tone: "faint", yAxisID: "rssi" },
    ]);
  }

  return {
    body: [head, el("div.columns", card("Battery and signal", history.body), card("Health", health)), card("Settings", settings), card("Events", events.body)],
    update,
    close: history.close,
    slow: true,
  };
}
