// Times are shown by the station's clock and in its time zone, as the alerts give them.
let formats, shift, clockError = 0;

export function useZone({ timezone, utc_offset_s }) {
  const options = { timeZone: timezone ?? "UTC", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  shift = timezone ? 0 : utc_offset_s * 1000;
  formats = {
    time: new Intl.DateTimeFormat("en-GB", options),
    date: new Intl.DateTimeFormat("en-GB", { ...options, day: "numeric", month: "short" }),
  };
}

export function setClock(stationNow) {
  clockError = stationNow - Date.now();
}

export const now = () => Date.now() + clockError;

export function clock(time) {
  return (Math.abs(now() - time) < 12 * 3600000 ? formats.time : formats.date).format(time + shift);
}

export function ago(time) {
  if (time === null) return "never";
  const minutes = Math.floor((now() - time) / 60000);
  if (minutes < 1) return "just now";
  if (minutes < 120) return `${minutes} min ago`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

export const plural = (count, noun, nouns = `${noun}s`) => `${count.toLocaleString("en-GB")} ${count === 1 ? noun : nouns}`;
const { compare } = new Intl.Collator("en", { numeric: true });
export const byName = (a, b) => compare(a.name, b.name);
export const people = (count) => plural(count, "person", "people");
export const volts = (mv) => (mv === null ? "" : `${(mv / 1000).toFixed(2)} V`);
export const signal = ({ rssi, snr }) => (rssi === null ? "" : `${rssi} dBm, SNR ${snr}`);
export const position = ({ latitude, longitude }) =>
  latitude === null ? "" : `${latitude.toFixed(4)}, ${longitude.toFixed(4)}`;
