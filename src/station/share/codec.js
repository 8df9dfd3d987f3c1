// Tusker's payload codec for The Things Stack and ChirpStack, in ECMAScript 5.1.
// Paste it in as the uplink and downlink formatter. tusker-station itself does not need it.

var PORT = 42;
var VERSION = 1;
var DOWNLINK = 8;
var OPTIONS_DOWNLINK = 9;
var FAULTS = ["camera", "modem", "processor", "storage", "pir", "battery", "airtime", "coverage"];
var CONDITION_FAULTS = ["covered", "moved", "shutter", "update"];
var DIRECTIONS = ["unknown", "left", "right", "nearer", "away"];
var DOUBTS = ["unsure", "unsure", "size", "scenery"];
var CHEMISTRIES = ["Li-ion", "LiFePO4", "Li-SOCl2"];
var RESET_REASONS = ["power", "pin", "watchdog", "requested", "crash", "other"];

// In the order of their bits in a downlink.
var SETTINGS = [
  { name: "threshold_permille", at: 3, size: 2, least: 0, most: 996 },
  { name: "frames", at: 5, size: 1, least: 1, most: 5 },
  { name: "holdoff_s", at: 6, size: 2, least: 30, most: 21600 },
  { name: "status_minutes", at: 8, size: 2, least: 60, most: 10080 }
];
// Their bits follow those of the settings, and they share one byte.
var OPTIONS = [
  { name: "fair_use", shift: 0, step: 1, least: 0, most: 1 },
  { name: "picture_bytes", shift: 1, step: 48, least: 0, most: 336 },
  { name: "timer_minutes", shift: 4, step: 2, least: 0, most: 30 }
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

function withOptions(data, value, which) {
  OPTIONS.forEach(function (option, bit) {
    if (which & (1 << bit)) data[option.name] = ((value >> option.shift) & (option.most / option.step)) * option.step;
  });
  return data;
}

function named(names, bits) {
  return names.filter(function (_name, bit) { return bits & (1 << bit); });
}

// Each returns null for a value that cannot be.
function readAlert(bytes) {
  var data = {
    kind: (bytes[0] & 15) === 1 ? "alert" : "doubt",
    sequence: number(bytes, 1, 2),
    confidence: Math.round((bytes[3] * 1000) / 255) / 1000,
    votes: bytes[4] >> 4,
    frames: bytes[4] & 15,
    age_s: number(bytes, 5, 3),
    age_is_minimum: (bytes[10] & 1) === 1,
    sightings: bytes[8],
    reports_end: (bytes[10] & 2) === 2,
    count: bytes[10] >> 5,
    direction: DIRECTIONS[(bytes[10] >> 2) & 7] || "unknown"
  };
  if (data.reports_end) data.visit = (data.sequence - data.sightings + 1) & 0xffff;
  if (data.kind === "alert") data.alerts_lost = bytes[9];
  else data.doubt = DOUBTS[bytes[9]] || "unsure";
  return data.votes <= data.frames && data.sightings > 0 ? data : null;
}

function readStatus(bytes) {
  return {
    kind: "status",
    battery_mv: bytes[1] * 20,
    temperature_c: bytes[2] < 128 ? bytes[2] : bytes[2] - 256,
    faults: named(FAULTS, bytes[3]),
    reset_reason: RESET_REASONS[bytes[4] >> 4] || "other",
    triggers: number(bytes, 4, 2) & 0xfff,
    elephants: bytes[6],
    people: bytes[7],
    alerts_lost: bytes[8],
    model: number(bytes, 9, 2)
  };
}

function readReceipt(bytes) {
  var data = withSettings({ kind: "receipt", request: bytes[1], accepted: bytes[2] === 1 }, bytes, 15);
  return bytes[2] > 1 ? null : withOptions(data, bytes[10], bytes.length > 10 ? 7 : 0);
}

function readLinkTest(bytes) {
  return { kind: "link_test", number: bytes[1] };
}

function readVisitEnd(bytes) {
  var data = {
    kind: "visit_end",
    sequence: number(bytes, 1, 2),
    empty_looks: bytes[3],
    sighting_age_s: number(bytes, 4, 3),
    look_age_s: number(bytes, 7, 3),
    age_is_minimum: (bytes[10] & 1) === 1
  };
  return data.empty_looks > 0 && data.look_age_s <= data.sighting_age_s ? data : null;
}

function readPicture(bytes) {
  var data = { kind: "picture", visit: bytes[1], offset: bytes[2] * 2, size: bytes.length - 3 };
  return data.offset + data.size <= 336 ? data : null;
}

function readCondition(bytes) {
  var data = {
    kind: "condition",
    faults: named(CONDITION_FAULTS, bytes[1]),
    chemistry: CHEMISTRIES[bytes[2]] || "other",
    status_minutes: number(bytes, 6, 2)
  };
  if (bytes[3] <= 100) data.charge_percent = bytes[3];
  if (number(bytes, 4, 2) !== 0xffff) data.days_left = number(bytes, 4, 2);
  return withOptions(data, bytes[8], 7);
}

function readDownlink(bytes) {
  var data = withSettings({ request: bytes[1] }, bytes, bytes[2]);
  return withOptions(data, bytes[10], bytes.length > 10 ? bytes[2] >> SETTINGS.length : 0);
}

function readHeard(bytes) {
  return { heard_visit: number(bytes, 1, 2) };
}

var UPLINKS = {
  1: { size: 11, read: readAlert },
  2: { size: 11, read: readStatus },
  3: { size: 10, read: readReceipt },
  4: { size: 2, read: readLinkTest },
  5: { size: 11, read: readAlert },
  6: { size: 11, read: readVisitEnd },
  7: { size: 4, most: 51, read: readPicture },
  10: { size: 9, read: readCondition },
  11: { size: 11, read: readReceipt }
};
var DOWNLINKS = {
  8: { size: 10, read: readDownlink },
  9: { size: 11, read: readDownlink },
  12: { size: 3, read: readHeard }
};

function decode(input, kinds) {
  var bytes = input.bytes;
  if (input.fPort !== PORT) return { data: {}, warnings: ["not Tusker's port"] };
  if (bytes.length === 0) return { errors: ["wrong length"] };
  if (bytes[0] >> 4 !== VERSION) return { errors: ["unknown format version"] };
  var kind = kinds[bytes[0] & 15];
  if (!kind) return { errors: ["unknown kind of message"] };
  if (bytes.length < kind.size || bytes.length > (kind.most || kind.size)) return { errors: ["wrong length"] };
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
  var fields = SETTINGS.concat(OPTIONS, { name: "request", at: 1, size: 1, least: 0, most: 255 });
  var names = fields.map(function (field) { return field.name; });
  var errors = [];
  Object.keys(data).forEach(function (name) {
    var index = names.indexOf(name), field = fields[index], value = data[name];
    if (!field) {
      errors.push(name + " is not one of " + names.join(", "));
    } else if (value !== Math.floor(value) || value < field.least || value > field.most) {
      errors.push(name + " must be a whole number from " + field.least + " to " + field.most);
    } else if (field.step && value % field.step) {
      errors.push(name + " must be a multiple of " + field.step);
    } else if (field.step) {
      bytes[0] = (VERSION << 4) | OPTIONS_DOWNLINK;
      bytes[2] |= 1 << index;
      bytes[10] |= (value / field.step) << field.shift;
    } else {
      if (index < SETTINGS.length) bytes[2] |= 1 << index;
      for (var i = 0; i < field.size; i++) bytes[field.at + i] = (value >> (8 * (field.size - 1 - i))) & 255;
    }
  });
  return errors.length ? { errors: errors } : { bytes: bytes, fPort: PORT };
}
