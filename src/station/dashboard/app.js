// Chooses the page and keeps it fresh. A page is { body, update(overview), close?, slow? }.
import { soundAlarm } from "./alarm.js";
import { get, may, startSession, useRole } from "./api.js";
import { clock, plural, setClock, useZone } from "./format.js";
import { accountPage } from "./page_account.js";
import { activityPage, reportPage } from "./page_activity.js";
import { contactsPage } from "./page_contacts.js";
import { logPage } from "./page_log.js";
import { nodePage, nodesPage } from "./page_nodes.js";
import { nowPage, watchOf } from "./page_now.js";
import { incidentPage, sightingsPage } from "./page_sightings.js";
import { isElephant, openVisits } from "./sighting.js";
import { card, el, form } from "./ui.js";

const POLL_MS = 2000, SLOW_POLL_MS = 10000, OFFLINE_ALARM_MS = 60000;
// The page for a name, and for that name with an argument.
const PAGES = {
  sightings: [sightingsPage, incidentPage],
  nodes: [nodesPage, nodePage],
  contacts: [contactsPage, contactsPage],
  activity: [activityPage, reportPage],
  log: [logPage, logPage],
  account: [accountPage, accountPage],
};
const main = document.querySelector("main"), nav = document.querySelector("nav");
const [state, offline, account] = ["state", "offline", "account"].map((id) => document.getElementById(id));

let station, roleName, page, updatedAt, answeredAt, failingSince, locked = false, leaving = false, busy = false, again = false;

function closePage(...replacement) {
  page?.close?.();
  page = null;
  main.replaceChildren(...replacement);
  delete main.dataset.ready;
}

function openPage() {
  const [, name = "", argument = ""] = location.hash.match(/^#\/(\w*)\/?([\w-]*)$/) ?? [];
  const make = Object.hasOwn(PAGES, name) ? PAGES[name][argument ? 1 : 0] : nowPage;
  page = make(station, argument);
  updatedAt = 0;
  main.replaceChildren(...page.body.filter(Boolean));
  for (const link of nav.children) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
}

// A page that was watching and has lost its session is as deaf as one that has lost the station.
function showLogin() {
  failingSince = station && !leaving ? Date.now() - OFFLINE_ALARM_MS : null;
  locked = account.hidden = nav.hidden = true;
  station = null;
  state.textContent = "";
  document.title = "Tusker";
  const fields = [
    { name: "name", label: "Name", autocomplete: "username", autocapitalize: "none" },
    { name: "password", label: "Password", type: "password", autocomplete: "current-password", required: true },
  ];
  closePage(card("Log in", form(fields, "Log in", async (values) => {
    await startSession("login", values);
    locked = false;
  })));
}

function useStation(fresh) {
  useZone((station = fresh));
  if (roleName !== (roleName = station.user.role)) delete main.dataset.refused;
  useRole(roleName);
  for (const link of nav.children) link.hidden = !may(link.dataset.role ?? "viewer");
  account.textContent = station.user.account ? station.user.name : "Accounts";
  account.hidden = nav.hidden = false;
  leaving = false;
}

function showState(overview) {
  const open = openVisits(overview), watch = watchOf(overview);
  if (open.some(isElephant)) [state.textContent, state.className] = ["Elephant", "alarm"];
  else if (open.length) [state.textContent, state.className] = ["Please check", "alarm"];
  else if (overview.problems.length) [state.textContent, state.className] = [plural(overview.problems.length, "problem"), "warn"];
  else [state.textContent, state.className] = [watch.brief, watch.tone];
  document.title = open.length ? `(${open.length}) ${state.textContent} – Tusker` : "Tusker";
  const unanswered = overview.incidents.flatMap(({ visits, acknowledged }) =>
    visits.filter((visit) => !visit.ended && !visit.verdict && visit.arrived > acknowledged));
  soundAlarm("elephant", unanswered.map((visit) => visit.id));
}

async function update() {
  const [overview, fresh] = await Promise.all([get("overview"), !station && get("station")]);
  if (fresh) useStation(fresh);
  setClock((answeredAt = overview.now));
  failingSince = null;
  showState(overview);
  offline.hidden = true;
  if (main.dataset.refused === location.hash) return;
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
  if (page && [400, 403, 404].includes(error.status)) {
    main.dataset.refused = location.hash;
    if (error.status === 403) station = null; // the role may have been changed
    return closePage(card("", el("p", `This page cannot be shown: ${error.message}.`)));
  }
  const cause = error.status ? `The station says: ${error.message}.` : "The station cannot be reached.";
  offline.textContent = answeredAt ? `${cause} What you see is from ${clock(answeredAt)}.` : cause;
  offline.hidden = false;
  state.textContent = "";
  failingSince ??= Date.now();
}

async function poll(urgent) {
  if (urgent) updatedAt = 0;
  if (!urgent && failingSince && Date.now() - failingSince > OFFLINE_ALARM_MS) soundAlarm("offline", ["offline"]);
  else if (locked && !failingSince) soundAlarm(null, []);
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
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  delete main.dataset.refused;
  if (!locked) closePage();
  poll(true);
});
addEventListener("refresh", () => poll(true));
addEventListener("leave", () => (leaving = true));
document.addEventListener("visibilitychange", () => poll(true));
setInterval(() => poll(false), POLL_MS);
poll(true);
