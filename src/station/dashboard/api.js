// The session is a token in this origin's storage. A cookie would also go to other ports of the same host.
const TOKEN = "tusker-token";
const TIMEOUT_MS = 20000;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasSession = () => localStorage.getItem(TOKEN) !== null;

async function request(path, options = {}) {
  const headers = { ...options.headers };
  if (hasSession()) headers.Authorization = `Bearer ${localStorage.getItem(TOKEN)}`;
  const response = await fetch(`api/${path}`, { ...options, headers });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Refusal(response.status, answer.error ?? `HTTP ${response.status}`);
}

export async function get(path) {
  return (await request(path, { signal: AbortSignal.timeout?.(TIMEOUT_MS) })).json();
}

export async function send(method, path, body = {}) {
  const csv = body instanceof Blob;
  const headers = { "Content-Type": csv ? "text/csv" : "application/json" };
  return (await request(path, { method, headers, body: csv ? body : JSON.stringify(body) })).json();
}

export async function logIn(password) {
  localStorage.setItem(TOKEN, (await send("POST", "login", { password })).token);
}

export async function logOut() {
  await send("POST", "logout");
  localStorage.removeItem(TOKEN);
}

export async function download(table, since = 0) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request(`export/${table}?since=${since}`)).blob());
  link.download = `tusker-${table}.csv`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}
