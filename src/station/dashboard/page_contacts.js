import { get, may, send } from "./api.js";
import { ago, byName, people, plural, position } from "./format.js";
import { importButton } from "./import.js";
import { exportButton, positionField } from "./parts.js";
import { ask, button, card, el, fill, refresh, searchable, searchBox, table, tag, toast } from "./ui.js";

const COLUMNS = "name, role, village, channel, address, language, latitude, longitude (or position), radius_km, ask_first, fallback_channel, fallback_address";
const TEST_POLLS = 80, TEST_POLL_MS = 400, CONTACTS_SHOWN = 30, VILLAGES_SHOWN = 6;

const villageField = (value) => ({ name: "village", label: "Village", value });
const radiusField = (value) => ({ name: "radius_km", label: "Radius in km (3 if empty; with no position, every node)", value });

function editContact(station, contact = {}) {
  const [log, ...channels] = station.channels.map(({ name, type }) => [name, name === type ? name : `${name} (${type})`]);
  const fields = [
    { name: "name", label: "Name", value: contact.name, required: true },
    { name: "role", label: "Role", value: contact.role, options: ["villager", "ranger", "maintainer"] },
    villageField(contact.village),
    { name: "channel", label: "Channel", value: contact.channel, options: [...channels, log] },
    { name: "address", label: "Phone number, chat, topic or e-mail address", value: contact.address },
    { name: "fallback_channel", label: "Fallback channel, for when the first fails", value: contact.fallback_channel, options: [["", "none"], ...channels, log] },
    { name: "fallback_address", label: "Fallback address, if it is another", value: contact.fallback_address },
    { name: "language", label: "Language", value: contact.language, options: station.languages },
    positionField(contact),
    radiusField(contact.radius_km),
    { name: "ask_first", label: "Ask this ranger before villagers are warned", type: "checkbox", value: contact.ask_first },
  ];
  ask(contact.id ? "Edit contact" : "Add a contact", "", fields, "Save", (values) => {
    if (!values.fallback_channel) values.fallback_address = "";
    return contact.id ? send("PUT", `contacts/${contact.id}`, values) : send("POST", "contacts", values);
  });
}

async function test(contact) {
  const id = (await send("POST", `contacts/${contact.id}/test`)).message;
  toast(`Sending a test to ${contact.name}…`);
  for (let poll = 0; poll < TEST_POLLS; poll++) {
    await new Promise((resume) => setTimeout(resume, TEST_POLL_MS));
    const { state, problem, delivered } = (await get(`messages/${id}`)).message;
    if (delivered) return toast(`The test was delivered to ${contact.name}.`);
    if (state === "sent") return toast(`The test to ${contact.name} was accepted by ${contact.channel}. Ask whether it arrived.`);
    if (problem) return toast(`The test to ${contact.name} did not go out: ${problem}`);
  }
  return toast(`The test to ${contact.name} is still waiting; see the log.`);
}

function writeTo(village) {
  const count = el("span.faint", { role: "status" });
  async function oninput({ target }) {
    const typed = target.value, { parts, unicode } = await get(`parts?text=${encodeURIComponent(typed)}`);
    if (typed === target.value)
      count.textContent = typed && `${plural(parts, "SMS part")} for each person, at most ${parts * village.people} in all.${unicode ? " In these letters a part holds only 70." : ""}`;
  }
  const text = { name: "text", label: "Message", type: "textarea", required: true, maxLength: 480, oninput, hint: count };
  ask(`Write to ${village.name}`, `It goes to ${people(village.people)} as you type it, untranslated.`, [text], "Send", async (values) => {
    const { messages } = await send("POST", "villages/write", { village: village.name, ...values });
    toast(`${plural(messages, "message")} on the way.`);
  });
}

function approve(station, request) {
  const fields = [{ name: "name", label: "Name", value: request.name, required: true }, villageField(request.village),
    { name: "language", label: "Language", options: station.languages }, positionField({}), radiusField()];
  ask(`Add ${request.address}?`, "They will learn where elephants are, so add only someone you know. With no position, they get that of their village.",
    fields, "Add", (values) => send("POST", `joins/${request.id}/approve`, values));
}

export function contactsPage(station, filter) {
  let contacts = new Map(), limit = CONTACTS_SHOWN;
  const manages = may("administrator"), joins = el("div.stack"), list = el("div"), search = searchBox(refresh);
  const columns = {
    Name: (contact) => contact.name,
    Role: (contact) => [tag(contact.role), contact.village && tag(contact.village), contact.ask_first && tag("asked first", "warn"),
      contact.stopped && tag("asked to stop", "warn"), contact.unreached && tag("no working node in reach", "warn")],
    Reach: (contact) => [`${contact.channel}: ${contact.address}`, contact.fallback_channel && `, then ${contact.fallback_channel}`, ` (${contact.language})`],
    Area: (contact) => (contact.latitude === null ? "every node" : `${contact.radius_km} km around ${position(contact)}`),
    "": ({ id, name }) => el("span", { id: `contact-${id}` },
      button("Test", () => test(contacts.get(id))),
      manages && button("Edit", () => editContact(station, contacts.get(id))),
      manages && button("Remove", () => ask(`Remove ${name}?`, "They will get no more warnings.", [], "Remove", () => send("DELETE", `contacts/${id}`)))),
  };
  const villages = searchable({
    Village: (village) => village.name,
    People: (village) => [people(village.people), " ", village.unreached > 0 && tag(`${village.unreached} out of reach`, "warn")],
    "": (village) => button("Write", () => writeTo(village)),
  }, "Give contacts a village, and you can write to all who live there.", VILLAGES_SHOWN);
  const joinColumns = {
    From: (request) => request.address,
    Wrote: (request) => [request.name, request.village].filter(Boolean).join(", "),
    When: (request) => ago(request.time),
    "": (request) => el("span", { id: `join-${request.id}` }, button("Approve", () => approve(station, request), "primary"),
      button("Decline", () => send("DELETE", `joins/${request.id}`))),
  };
  const replace = { name: "replace", label: "Remove contacts that are not in the file", type: "checkbox" };

  async function update() {
    const query = new URLSearchParams({ search: search.value, limit: limit + 1, unreached: filter ? 1 : 0 });
    const [found, grouped, waiting] = await Promise.all([get(`contacts?${query}`), get("villages"), get("joins")]);
    contacts = new Map(found.contacts.map((contact) => [contact.id, contact]));
    fill(list, table(columns, found.contacts.slice(0, limit), filter || search.value ? "There is nobody." : "Nobody is warned until you add contacts."),
      found.contacts.length > limit && button("Show more", () => (limit *= 4)));
    villages.show(grouped.villages.sort(byName));
    fill(joins, waiting.joins.length > 0 && card("Asking to join", table(joinColumns, waiting.joins)));
  }

  return {
    body: [joins, !filter && card("Villages", villages.body),
      card(filter ? "Out of every working node's reach" : "Contacts", el("div.row", search,
        manages && [button("Add contact", () => editContact(station), "primary"), importButton("contacts", COLUMNS, replace)], exportButton("contacts")), list)],
    update,
    slow: true,
  };
}
