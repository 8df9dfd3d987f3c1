import { get, send } from "./api.js";
import { position } from "./format.js";
import { exportButton, importButton, placeFields } from "./parts.js";
import { ask, button, card, el, searchable, tag, toast } from "./ui.js";

const COLUMNS = "name, role, channel, address, language, latitude, longitude, radius_km, ask_first";
const TEST_POLLS = 80, TEST_POLL_MS = 400;

function editContact(station, contact = {}) {
  const channels = station.channels.map(({ name, type }) => [name, name === type ? name : `${name} (${type})`]);
  const fields = [
    { name: "name", label: "Name", value: contact.name, required: true },
    { name: "role", label: "Role", value: contact.role, options: ["villager", "ranger", "maintainer"] },
    { name: "channel", label: "Channel", value: contact.channel, options: [...channels.slice(1), channels[0]] },
    { name: "address", label: "Phone number, chat, topic or e-mail address", value: contact.address },
    { name: "language", label: "Language", value: contact.language, options: station.languages },
    ...placeFields(contact),
    { name: "radius_km", label: "Radius in km (3 if empty; with no position, every node)", value: contact.radius_km },
    { name: "ask_first", label: "Ask this ranger before villagers are warned", type: "checkbox", value: contact.ask_first },
  ];
  ask(contact.id ? "Edit contact" : "Add a contact", "", fields, "Save", (values) =>
    contact.id ? send("PUT", `contacts/${contact.id}`, values) : send("POST", "contacts", values));
}

async function test(contact) {
  const id = (await send("POST", `contacts/${contact.id}/test`)).message;
  toast(`Sending a test to ${contact.name}…`);
  for (let poll = 0; poll < TEST_POLLS; poll++) {
    await new Promise((resume) => setTimeout(resume, TEST_POLL_MS));
    const { state, problem } = (await get(`messages/${id}`)).message;
    if (state === "sent") return toast(`The test to ${contact.name} was accepted by ${contact.channel}.`);
    if (problem) return toast(`The test to ${contact.name} did not go out: ${problem}`);
  }
  return toast(`The test to ${contact.name} is still waiting; see the log.`);
}

export function contactsPage(station) {
  let contacts = new Map();
  const list = searchable({
    Name: (contact) => contact.name,
    Role: (contact) => [tag(contact.role), contact.ask_first && tag("asked first", "warn")],
    Reach: (contact) => `${contact.channel}: ${contact.address}`,
    Language: (contact) => contact.language,
    Area: (contact) => (contact.latitude === null ? "every node" : `${contact.radius_km} km around ${position(contact)}`),
    "": ({ id, name }) => el("span", { id: `contact-${id}` },
      button("Test", () => test(contacts.get(id))),
      button("Edit", () => editContact(station, contacts.get(id))),
      button("Remove", () => ask(`Remove ${name}?`, "They will get no more warnings.", [], "Remove", () => send("DELETE", `contacts/${id}`)))),
  }, "Nobody is warned until you add contacts.");
  const replace = { name: "replace", label: "Remove contacts that are not in the file", type: "checkbox" };

  async function update() {
    const rows = (await get("contacts")).contacts;
    contacts = new Map(rows.map((contact) => [contact.id, contact]));
    list.show(rows);
  }

  return {
    body: [
      el("div.row", list.search, button("Add contact", () => editContact(station), "primary"), importButton("contacts", COLUMNS, replace), exportButton("contacts")),
      card("", list.body),
    ],
    update,
    slow: true,
  };
}
