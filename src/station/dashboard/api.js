// The session is a token in this origin's storage. A cookie would also go to other ports of the same host.
const TOKEN = "tusker-token";
const TIMEOUT_MS = 20000;

export class Refusal extends Error {
  constructor(status, answer) {
    super(answer.error ?? `HTTP ${status}`);
    this.status = status;
    this.answer = answer;
  }
}

const hasSession = () => localStorage.getItem(TOKEN) !== null;

async function request(path, options = {}) {
  const headers = { ...options.headers };
  if (hasSession()) headers.Authorization = `Bearer ${localStorage.getItem(TOKEN)}`;
  const response = await fetch(`api/${path}`, { ...options, headers });
  if (response.ok) return response;
  throw new Refusal(response.status, await response.json().catch(() => ({})));
}

const promptly = (path) => request(path, { signal: AbortSignal.timeout?.(TIMEOUT_MS) });

export const get = async (path) => (await promptly(path)).json();

export async function send(method, path, body = {}) {
  const csv = body instanceof Blob;
  const headers = { "Content-Type": csv ? "text/csv" : "application/json" };
  return (await request(path, { method, headers, body: csv ? body : JSON.stringify(body) })).json();
}

export const getFile = async (path) => (await promptly(path)).blob();

// For the calls that answer with a new session: login and password.
export async function startSession(path, values) {
  localStorage.setItem(TOKEN, (await send("POST", path, values)).token);
}

export async function logOut() {
  await send("POST", "logout");
  localStorage.removeItem(TOKEN);
}

export async function download(path, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request(path)).blob());
  link.download = `tusker-${name}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

// Only for leaving out buttons; the station checks each call itself.
const ROLES = ["viewer", "ranger", "administrator"];
let role;
export const useRole = (name) => (role = name);
export const may = (least) => ROLES.indexOf(role) >= ROLES.indexOf(least);
