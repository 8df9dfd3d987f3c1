// The open page sounds for a sighting that nobody has acknowledged, and for a station that has stopped answering.
// Browsers allow no sound before the first touch, so until then the page asks for one.
const TUNES = { elephant: [880, 660, 880, 660], offline: [330] };
const NOTE_S = 0.22;
const bar = document.getElementById("sound");

let audio, cause = null, wanted = false;
const silenced = new Set();
let ringing = [];

function play(notes) {
  const tone = new OscillatorNode(audio, { type: "square" }), start = audio.currentTime;
  notes.forEach((hertz, i) => tone.frequency.setValueAtTime(hertz, start + i * NOTE_S));
  tone.connect(new GainNode(audio, { gain: 0.3 })).connect(audio.destination);
  tone.start(start);
  tone.stop(start + notes.length * NOTE_S);
  navigator.vibrate?.(400);
}

function show() {
  const ready = audio?.state === "running";
  bar.hidden = !wanted || (ready && !cause);
  bar.className = cause ? "ringing" : "";
  bar.textContent = ready ? "Silence the alarm" : "Tap to turn the alarm sound on";
}

// Call it at every refresh, with a key for each thing that rings. Silencing holds for those keys only.
export function soundAlarm(tune, keys) {
  if (tune !== "offline") silenced.delete("offline");
  ringing = keys.filter((key) => !silenced.has(key));
  cause = ringing.length ? tune : null;
  wanted = tune !== null;
  if (cause && audio?.state === "running") play(TUNES[cause]);
  show();
}

// A phone that has turned its screen off stops the page.
const stayAwake = () => audio && navigator.wakeLock?.request().catch(() => {});

bar.onclick = () => {
  if (audio?.state !== "running") return;
  ringing.forEach((key) => silenced.add(key));
  cause = null;
  show();
};
addEventListener("click", (event) => {
  if (!event.isTrusted || audio?.state === "running") return;
  audio ??= Object.assign(new AudioContext(), { onstatechange: show });
  audio.resume().then(show);
  stayAwake();
});
document.addEventListener("visibilitychange", stayAwake);
