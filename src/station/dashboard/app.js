// Chooses the page and keeps it fresh. A page is { body, update(overview), close?, slow? }.
import { get, hasSession, logIn, logOut } from "./api.js";
import { clock, plural, setClock, useZone } from "./format.js";
import { activityPage } from "./page_activity.js";
import { contactsPage } from "./page_contacts.js";
import { logPage } from "./page_log.js";
import { nodePage, nodesPage } from "./page_nodes.js";
import { nowPage } from "./page_now.js";
import { card, el, form } from "./ui.js";

const POLL_MS = 2000, SLOW_POLL_MS = 10000;
const PAGES = { nodes: nodesPage, activity: activityPage, contacts: contactsPage, log: logPage };
const main = document.querySelector("main");
const [state, offline, logout] = ["state", "offline", "logout"].map((id) => document.getElementById(id));

let station, page, updatedAt, answeredAt, locked = false, busy = false, again = false;

function closePage(...replacement) {
  page?.close?.();
  page = null;
  main.replaceChildren(...replacement);
  delete main.dataset.ready;
}

function openPage() {
  const [, name = "", argument = ""] = location.hash.match(/^#\/(\w*)\/?(\w*)$/) ?? [];
  const make = name === "nodes" && argument ? nodePage : Object.hasOwn(PAGES, name) ? PAGES[name] : nowPage;
  page = make(station, argument);
  updatedAt = 0;
  main.replaceChildren(...page.body);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
}

function showLogin() {
  locked = logout.hidden = true;
  state.textContent = "";
  const password = { name: "password", label: "Password", type: "password", autocomplete: "current-password", required: true };
  closePage(card("Log in", form([password], "Log in", async (values) => {
    await logIn(values.password);
    locked = false;
  })));
}

function showState({ counts, problems }) {
  const open = counts.open_incidents;
  state.textContent = open ? plural(open, "open incident") : problems.length ? plural(problems.length, "problem") : "No incidents";
  state.className = open ? "alarm" : problems.length ? "warn" : "";
  document.title = open ? `(${open}) Elephant – Tusker` : "Tusker";
  logout.hidden = !hasSession();
}

async function update() {
  const [overview, fresh] = await Promise.all([get("overview"), !page && !station && get("station")]);
  if (fresh) useZone((station = fresh));
  setClock((answeredAt = overview.now));
  showState(overview);
  offline.hidden = true;
  if (!page) openPage();
  const shown = page;
  if (shown.slow && Date.now() - updatedAt < SLOW_POLL_MS) return;
  updatedAt = Date.now();
  await shown.update(overview);
  if (shown === page) main.dataset.ready = location.hash;
}

// A stale page must never look like a quiet night.
function showFailure(error) {
  if (error.status === 401) return showLogin();
  if (error.status === 404) return closePage(card("", el("p", `Not found: ${error.message}.`)));
  const cause = error.status ? `The station says: ${error.message}.` : "The station cannot be reached.";
  offline.textContent = answeredAt ? `${cause} What you see is from ${clock(answeredAt)}.` : cause;
  offline.hidden = false;
  state.textContent = "";
}

async function poll(urgent) {
  if (urgent) updatedAt = 0;
  again ||= busy && urgent;
  if (busy || locked) return;
  busy = true;
  await update().catch(showFailure);
  busy = false;
  if (again) {
    again = false;
    poll(true);
  }
}

addEventListener("hashchange", () => {
  if (!locked) closePage();
  poll(true);
});
addEventListener("refresh", () => poll(true));
document.addEventListener("visibilitychange", () => poll(true));
logout.onclick = () => logOut().finally(() => poll(true));
setInterval(() => poll(false), POLL_MS);
poll(true);
