import { get, may, send } from "./api.js";
import { ago, byName, clock, plural, position, signal, volts } from "./format.js";
import { importButton } from "./import.js";
import { eventColumns, exportButton, healthTags, isAiling, positionField, STATE_TONES } from "./parts.js";
import { ask, button, card, chart, el, facts, fill, nodeLink, paged, searchable, table, tag, time, toast } from "./ui.js";

const SETTINGS = {
  threshold_permille: { label: "Threshold, per thousand (0: the model's own)", min: 0, max: 996 },
  frames: { label: "Frames to vote over", min: 1, max: 5 },
  holdoff_s: { label: "Hold-off, seconds", min: 30, max: 21600 },
  status_minutes: { label: "Status interval, minutes", min: 60, max: 10080 },
};
// Only for nodes that have said that they know them.
const OPTIONS = {
  picture_bytes: { label: "Picture size, bytes (0: no pictures)", min: 0, max: 336, step: 48 },
  timer_minutes: { label: "Minutes between looks that need no motion (0: none)", min: 0, max: 30, step: 2 },
  fair_use: { label: "Keep to The Things Network's fair use (1: yes, 0: no)", min: 0, max: 1 },
};
const settingsOf = (node) => Object.entries({ ...SETTINGS, ...(node.picture_bytes === null ? {} : OPTIONS) });

function editNode(node = {}) {
  const fields = [
    { name: "eui", label: "Device EUI", value: node.eui, readOnly: Boolean(node.eui), required: true, pattern: "([0-9A-Fa-f][ :\\-]?){16}", title: "16 hexadecimal digits" },
    { name: "name", label: "Name, as warnings should give it", value: node.name, required: true },
    positionField(node),
  ];
  ask(node.eui ? "Edit node" : "Add a node", "", fields, "Save", (values) => send("PUT", `nodes/${values.eui.replace(/\W/g, "")}`, values));
}

const gatewayColumns = {
  Gateway: (gateway) => gateway.id,
  State: ({ dead, has_stats }) => (dead ? tag("not working", "alarm") : tag(has_stats ? "reports in" : "known only from its nodes", has_stats ? "good" : "plain")),
  Heard: (gateway) => ago(gateway.heard),
  Nodes: ({ nodes, sole_nodes }) => `hears ${plural(nodes, "node")}${sole_nodes ? `, ${sole_nodes} of them alone` : ""}`,
};

export function nodesPage() {
  const gateways = el("div");
  const list = searchable({
    Node: (node) => nodeLink(node.eui, node.name),
    State: (node) => [healthTags(node), node.false_alarms > 0 && tag(plural(node.false_alarms, "false alarm"))],
    Heard: (node) => node.heard && ago(node.heard),
    Battery: (node) => volts(node.battery_mv),
    Signal: signal,
  }, "A node appears here with its first uplink, or you can add it now.");
  async function update() {
    const [{ nodes }, heard] = await Promise.all([get("nodes"), get("gateways")]);
    list.show(nodes.sort((a, b) => a.watching - b.watching || isAiling(b) - isAiling(a) || byName(a, b)));
    fill(gateways, table(gatewayColumns, heard.gateways, "None has been heard."));
  }
  return {
    body: [
      card("Gateways", gateways),
      card("Nodes", el("div.row", list.search,
        may("administrator") && [button("Add node", () => editNode(), "primary"), importButton("nodes", "eui, name, latitude, longitude (or position)")],
        may("ranger") && exportButton("nodes")), list.body),
    ],
    update,
    slow: true,
  };
}

function changeSettings(node) {
  const fields = settingsOf(node).map(([name, rule]) => ({ name, type: "number", placeholder: node[name] ?? "", ...rule }));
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
  const drill = () => send("POST", `nodes/${node.eui}/drill`).then(() => toast("The drill has begun. The log shows who was reached."));
  const forRangers = [
    node.muted_until
      ? button("Unmute", () => mute(0))
      : button("Mute", () => ask("Mute this node", "Its sightings are stored, but warn nobody. It gives no all-clear either.", [spans], "Mute", (values) => mute(values.minutes))),
    button("Drill", () => ask("Hold a drill?", "Everyone in this node's range gets a message now, which says that it is a drill.", [], "Start the drill", drill)),
  ];
  const forAdministrators = [
    button(node.listed ? "Edit" : "Add to the list", () => editNode(node)),
    button("Settings", () => changeSettings(node)),
    button("Remove", () => ask("Remove this node?", "Its events are kept. If it is heard again, only rangers are told of its sightings.", [], "Remove", remove)),
  ];
  return [may("ranger") && forRangers, may("administrator") && forAdministrators];
}

function falseAlarms(node, { visits, false: wrong, elephant, cattle, person, nothing, days }, remedy) {
  const kinds = Object.entries({ cattle, person, nothing }).filter(([, count]) => count).map(([kind, count]) => tag(`${count} ${kind}`, "warn"));
  const apply = remedy?.settings && may("administrator") &&
    button("Send this setting", () => ask("Change the node's settings?", remedy.text, [], "Send", () => send("POST", `nodes/${node.eui}/settings`, remedy.settings)));
  return [el("p", `${wrong} of ${plural(visits, "sighting")} in the last ${days} days were marked false.`),
    el("p", elephant > 0 && tag(`${elephant} elephant`, "good"), kinds), remedy && el("p.problem", remedy.text), apply];
}

const healthFacts = (node) => facts([
  ["State", healthTags(node)],
  ["Heard", ago(node.heard)],
  ["Battery", volts(node.battery_mv)],
  ["Charge", node.charge_percent !== null && `${node.charge_percent}%`],
  ["Battery lasts until", node.battery_due && new Date(node.battery_due).toLocaleDateString("en-GB", { dateStyle: "medium" })],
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
  const head = el("div.row"), health = el("div"), settings = el("div"), mistakes = el("div"), staff = may("ranger");
  const events = paged(`nodes/${eui}/events`, "events", (rows) => table(eventColumns, rows, "Nothing has arrived yet."));
  const history = chart("line", "Battery and signal at each status", { rssi: { position: "right", grid: { display: false } } });

  async function drawHistory() {
    const statuses = (await get(`nodes/${eui}/events?limit=300`)).events.filter((event) => event.kind === "status").reverse();
    history.draw(statuses.map((event) => clock(event.time)), [
      { label: "Battery, V", data: statuses.map((event) => event.data.battery_mv / 1000), tone: "good", yAxisID: "y" },
      { label: "Signal, dBm", data: statuses.map((event) => event.rssi), tone: "faint", yAxisID: "rssi" },
    ]);
  }

  async function update() {
    const [{ node, downlinks, verdicts, remedy }] = await Promise.all([get(`nodes/${eui}`), staff && drawHistory(), staff && events.update()]);
    fill(head, el("h1.grow", { title: position(node) }, node.name), el("div.row", nodeActions(node)));
    fill(health, healthFacts(node));
    fill(mistakes, falseAlarms(node, verdicts, remedy));
    fill(settings,
      node.settings_at ? facts(settingsOf(node).map(([name, { label }]) => [label, node[name]])) : el("p.faint", "The node has not reported its settings."),
      table(downlinkColumns, downlinks, ""));
  }

  return {
    body: [head, el("div.columns", card("Health", health), card("False alarms", mistakes), staff && card("Battery and signal", history.body), card("Settings", settings)),
      staff && card("Events", events.body)],
    update,
    close: history.close,
    slow: true,
  };
}
