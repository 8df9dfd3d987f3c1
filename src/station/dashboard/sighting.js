// One node's or person's sighting (the API calls it a visit), with its picture and what a ranger can say of it.
import { get, may, send } from "./api.js";
import { ago, clock, now, plural } from "./format.js";
import { ask, button, el, nodeLink, refresh, tag, toast } from "./ui.js";

const PICTURE_WIDTH = 80, PICTURE_HEIGHT = 60, PICTURES_KEPT = 200;
const ALL_CLEAR_EXPECTED_MS = 30 * 60000; // before that, nobody wonders why there is none
const VERDICTS = { elephant: "Elephant", cattle: "Cattle", person: "Person", nothing: "Nothing" };
const DIRECTIONS = { left: "moving left in the picture", right: "moving right in the picture", nearer: "coming towards the node", away: "moving away from the node" };
export const OUTCOMES = { cleared: "ended", false: "false alarm", superseded: "followed by another", unknown: "ended with no all-clear", late: "reported late" };

export const openVisits = (overview) => overview.incidents.flatMap((incident) => incident.visits).filter((visit) => !visit.ended);
export const isElephant = (visit) => visit.audience === "all" || visit.kind === "seen";

const pictures = new Map();

function pictureOf({ id, picture_bytes }) {
  const held = pictures.get(id);
  if (held?.asked !== picture_bytes) {
    pictures.delete(id);
    pictures.set(id, { ...held, asked: picture_bytes });
    if (pictures.size > PICTURES_KEPT) pictures.delete(pictures.keys().next().value);
    get(`visits/${id}/picture`).then((picture) => pictures.set(id, { ...picture, asked: picture_bytes }) && refresh(),
      (error) => error.status === 404 || pictures.delete(id));
  }
  if (!held?.png) return null;
  const boxes = held.boxes.map(({ x0, y0, x1, y1 }) => {
    const box = el("span.box"), across = (x) => `${(100 * x) / PICTURE_WIDTH}%`, down = (y) => `${(100 * y) / PICTURE_HEIGHT}%`;
    Object.assign(box.style, { left: across(x0), top: down(y0), width: across(x1 - x0), height: down(y1 - y0) });
    return box;
  });
  return el("div.picture", el("img", { src: `data:image/png;base64,${held.png}`, alt: "What the node saw. Warm things are bright." }), boxes);
}

function headline(visit) {
  const place = nodeLink(visit.eui, visit.place);
  if (visit.outcome === "false") return ["False alarm at ", place];
  if (visit.kind === "report") return ["Elephant reported at ", place];
  if (isElephant(visit)) return [visit.herd_size > 1 ? `${visit.herd_size}${visit.herd_size === 7 ? " or more" : ""} elephants at ` : "Elephant at ", place];
  return [visit.kind === "doubt" ? "Something is standing still at " : "Possible elephant at ", place];
}

function details(visit) {
  const parts = [`Last seen ${clock(visit.last_seen)}, ${ago(visit.last_seen)}`, DIRECTIONS[visit.direction]].filter(Boolean);
  return [`${parts.join(", ")}. `,
    visit.sightings > 1 && `${plural(visit.sightings, "sighting")} since ${clock(visit.first_seen)}. `,
    visit.reporter && `Reported by ${visit.reporter}${visit.words ? `: “${visit.words}”` : "."}`];
}

const act = (visit, action, body) => send("POST", `visits/${visit.id}/${action}`, body);

// Whatever sends a message to a village is asked about first: a thumb can slip in the dark.
function judge(visit, verdict) {
  const give = () => act(visit, "verdict", { verdict });
  if (verdict !== "elephant" && !visit.ended)
    return ask(`False alarm at ${visit.place}?`, visit.audience === "all" ? "Those who were warned of this place alone are told that it was false." : "Villagers will not be warned.", [], "Mark false", give);
  if (verdict === "elephant" && !visit.ended && visit.audience !== "all")
    return ask(`Elephant at ${visit.place}?`, "Villagers near it are warned at once.", [], "Warn villagers", give);
  return give().then(() => toast(`${visit.place}: noted as ${verdict}.`));
}

function actions(visit) {
  const isFalse = visit.outcome === "false";
  const verdicts = visit.eui ? Object.entries(VERDICTS) : [!isFalse && !isElephant(visit) && ["elephant", "Confirm"], !isFalse && ["nothing", "False alarm"]].filter(Boolean);
  return [
    visit.eui && el("p.faint", "What is it?"),
    el("div.verdicts", verdicts.map(([verdict, label]) => button(label, () => judge(visit, verdict), verdict === visit.verdict ? "chosen" : "plain"))),
    el("div.row",
      isFalse && button("Undo false alarm", () => act(visit, "undo")),
      !visit.ended && button("It has gone", () => ask(`No elephant at ${visit.place} now?`,
        `Those who were warned are told that there has been no sighting since ${clock(visit.last_seen)}.`, [], "End it", () => act(visit, "clear")))),
  ];
}

export function sighting(visit) {
  const staff = may("ranger");
  return el("article.sighting", { id: `visit-${visit.id}` },
    staff && visit.picture_bytes > 0 && pictureOf(visit),
    el("div.grow",
      el("h2", headline(visit)),
      el("p", details(visit)),
      !visit.ended && visit.audience !== "all" && el("p", el("strong", "Villagers have not been warned.")),
      !visit.ended && visit.doubt && now() - visit.last_seen > ALL_CLEAR_EXPECTED_MS && el("p", el("strong", `No all-clear yet: ${visit.doubt}.`)),
      visit.ended && el("p", tag(visit.outcome === "cleared" ? `no sighting since ${clock(visit.last_seen)}` : OUTCOMES[visit.outcome]),
        visit.verdict && tag(`${visit.verdict}${visit.judge ? `, says ${visit.judge}` : ""}`)),
      staff && actions(visit)));
}
