"use strict";

const MOST_ROWS = 10;
const byId = (id) => document.getElementById(id);
let token = "";
let picture = null;
let latestRequest = 0;

async function ask(path, body) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { method: body ? "POST" : "GET", body, headers });
  const answer = await response.json();
  byId("login").hidden = response.status !== 401;
  if (response.status === 401) throw new Error(token ? "That is not the server's token." : "");
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

async function reporting(job) {
  byId("problem").textContent = "";
  try {
    await job();
  } catch (problem) {
    byId("problem").textContent = problem.message;
  }
}

async function listModels() {
  const { models } = await ask("models");
  byId("model").replaceChildren(...models.map(({ name }) => new Option(name, name)));
  byId("main").hidden = false;
}

function scoreRow([label, score]) {
  const row = document.createElement("tr");
  row.appendChild(document.createElement("th")).textContent = label;
  row.insertCell().appendChild(document.createElement("meter")).value = score;
  row.insertCell().textContent = `${(100 * score).toFixed(1)}%`;
  return row;
}

// A browser would show a raw thermal frame as black, and a TIFF not at all.
function draw({ width, height, channels, values }) {
  const image = new ImageData(width, height);
  for (let i = 0; i < image.data.length; i++)
    image.data[i] = i % 4 === 3 ? 255 : values[(i >> 2) * channels + ((i % 4) % channels)];
  Object.assign(byId("prepared"), { width, height }).getContext("2d").putImageData(image, 0, 0);
}

async function classify() {
  if (!picture) return;
  const request = ++latestRequest;
  byId("result").hidden = true;
  const answer = await ask(`classify?prepared=1&model=${encodeURIComponent(byId("model").value)}`, picture);
  if (request !== latestRequest) return;
  const likeliest = Object.entries(answer.scores).sort((a, b) => b[1] - a[1]);
  byId("verdict").textContent = answer.label;
  draw(answer.prepared);
  byId("scores").replaceChildren(...likeliest.slice(0, MOST_ROWS).map(scoreRow));
  byId("times").textContent = Object.entries(answer.milliseconds)
    .map(([part, time]) => `${part} ${time.toFixed(2)} ms`)
    .join(", ");
  byId("result").hidden = false;
}

function take(file) {
  if (!file) return;
  picture = file;
  reporting(classify);
}

byId("file").onchange = (event) => take(event.target.files[0]);
byId("model").onchange = () => reporting(classify);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  take(event.dataTransfer.files[0]);
};
byId("login").onsubmit = (event) => {
  event.preventDefault();
  token = byId("token").value.trim();
  reporting(listModels);
};
reporting(listModels);
