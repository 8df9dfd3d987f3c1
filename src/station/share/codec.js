// Tusker's payload codec for The Things Stack and ChirpStack, in ECMAScript 5.1.
// Paste it in as the uplink and downlink formatter. tusker-station itself does not need it.

var PORT = 42;
var VERSION = 1;
var DOWNLINK = 8;
var FAULTS = ["camera", "modem", "processor", "storage", "pir", "battery", "airtime", "coverage"];
var RESET_REASONS = ["power", "pin", "watchdog", "requested", "crash", "other"];

// In the order of their bits in a downlink.
var SETTINGS = [
  { name: "threshold_permille", at: 3, size: 2, least: 0, most: 1000 },
  { name: "frames", at: 5, size: 1, least: 1, most: 5 },
  { name: "holdoff_s", at: 6, size: 2, least: 30, most: 21600 },
  { name: "status_minutes", at: 8, size: 2, least: 60, most: 10080 }
];

function number(bytes, at, size) {
  var value = 0;
  for (var i = 0; i < size; i++) value = value * 256 + bytes[at + i];
  return value;
}

function withSettings(data, bytes, which) {
  SETTINGS.forEach(function (setting, bit) {
    if (which & (1 << bit)) data[setting.name] = number(bytes, setting.at, setting.size);
  });
  return data;
}

// Each returns null for a value that cannot be.
function readAlert(bytes) {
  var data = {
    kind: "alert",
    sequence: number(bytes, 1, 2),
    confidence: Math.round((bytes[3] * 1000) / 255) / 1000,
    votes: bytes[4] >> 4,
    frames: bytes[4] & 15,
    age_s: number(bytes, 5, 3),
    age_is_minimum: (bytes[10] & 1) === 1,
    sightings: bytes[8],
    alerts_lost: bytes[9]
  };
  return data.votes <= data.frames && data.sightings > 0 ? data : null;
}

function readStatus(bytes) {
  return {
    kind: "status",
    battery_mv: bytes[1] * 20,
    temperature_c: bytes[2] < 128 ? bytes[2] : bytes[2] - 256,
    faults: FAULTS.filter(function (_name, bit) { return bytes[3] & (1 << bit); }),
    reset_reason: RESET_REASONS[bytes[4] >> 4] || "other",
    triggers: number(bytes, 4, 2) & 0xfff,
    elephants: bytes[6],
    people: bytes[7],
    alerts_lost: bytes[8],
    model: number(bytes, 9, 2)
  };
}

function readReceipt(bytes) {
  return bytes[2] > 1 ? null : withSettings({ kind: "receipt", request: bytes[1], accepted: bytes[2] === 1 }, bytes, 15);
}

function readLinkTest(bytes) {
  return { kind: "link_test", number: bytes[1] };
}

function readDownlink(bytes) {
  return withSettings({ request: bytes[1] }, bytes, bytes[2]);
}

var UPLINKS = {
  1: { size: 11, read: readAlert },
  2: { size: 11, read: readStatus },
  3: { size: 10, read: readReceipt },
  4: { size: 2, read: readLinkTest }
};
var DOWNLINKS = { 8: { size: 10, read: readDownlink } };

function decode(input, kinds) {
  var bytes = input.bytes;
  if (input.fPort !== PORT) return { data: {}, warnings: ["not Tusker's port"] };
  if (bytes.length === 0) return { errors: ["wrong length"] };
  if (bytes[0] >> 4 !== VERSION) return { errors: ["unknown format version"] };
  var kind = kinds[bytes[0] & 15];
  if (!kind) return { errors: ["unknown kind of message"] };
  if (bytes.length !== kind.size) return { errors: ["wrong length"] };
  var data = kind.read(bytes);
  return data ? { data: data } : { errors: ["impossible value"] };
}

function decodeUplink(input) {
  return decode(input, UPLINKS);
}

function decodeDownlink(input) {
  return decode(input, DOWNLINKS);
}

function encodeDownlink(input) {
  var data = input.data || {};
  var bytes = [(VERSION << 4) | DOWNLINK, 0, 0, 0, 0, 0, 0, 0, 0, 0];
  var fields = SETTINGS.concat({ name: "request", at: 1, size: 1, least: 0, most: 255 });
  var names = fields.map(function (field) { return field.name; });
  var errors = [];
  Object.keys(data).forEach(function (name) {
    var index = names.indexOf(name), field = fields[index], value = data[name];
    if (!field) {
      errors.push(name + " is not one of " + names.join(", "));
    } else if (value !== Math.floor(value) || value < field.least || value > field.most) {
      errors.push(name + " must be a whole number from " + field.least + " to " + field.most);
    } else {
      if (index < SETTINGS.length) bytes[2] |= 1 << index;
      for (var i = 0; i < field.size; i++) bytes[field.at + i] = (value >> (8 * (field.size - 1 - i))) & 255;
    }
  });
  return errors.length ? { errors: errors } : { bytes: bytes, fPort: PORT };
}
