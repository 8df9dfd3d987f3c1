-- Version 1. A later version is a new file that changes this one's tables; this file never changes.
-- Times are milliseconds since 1970.

CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE sessions (token_hash BLOB PRIMARY KEY, expires INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE nodes (
    eui TEXT PRIMARY KEY,                   -- 16 upper-case hexadecimal digits
    name TEXT NOT NULL,
    latitude REAL,
    longitude REAL,
    added INTEGER NOT NULL,
    muted_until INTEGER NOT NULL DEFAULT 0,
    application TEXT,                       -- as the network server knows it, for downlinks
    device TEXT,
    heard INTEGER,
    counter INTEGER,
    last_event INTEGER,
    last_key INTEGER,
    gap_at INTEGER NOT NULL DEFAULT 0,      -- when an uplink was last found to be missing
    visit_sightings INTEGER,                -- the total in its latest alert
    rssi REAL,
    snr REAL,
    status_at INTEGER,
    battery_mv INTEGER,
    temperature_c INTEGER,
    faults INTEGER NOT NULL DEFAULT 0,
    reset_reason TEXT,
    alerts_lost INTEGER,
    model INTEGER,
    silent INTEGER NOT NULL DEFAULT 0,
    low_battery_mv INTEGER,                 -- the voltage that maintainers were told of
    settings_at INTEGER,                    -- the settings below are those of the latest receipt
    threshold_permille INTEGER,
    frames INTEGER,
    holdoff_s INTEGER,
    status_minutes INTEGER
) WITHOUT ROWID;

-- Everything that arrived. A node's events form a chain through `previous`, and the one index grows at its
-- end, so storing an event touches few pages however many nodes there are.
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    received INTEGER NOT NULL,              -- by the network server's clock; 0 if it did not say
    key INTEGER NOT NULL,                   -- a hash of what tells this uplink from others
    previous INTEGER,
    eui TEXT,
    time INTEGER NOT NULL,                  -- when it happened
    kind TEXT NOT NULL,                     -- alert repeat status receipt link_test join other undecoded
    port INTEGER,
    counter INTEGER,
    payload BLOB,
    rssi REAL,
    snr REAL,
    problem TEXT,
    raw BLOB
);
CREATE UNIQUE INDEX events_once ON events (received, key);
CREATE INDEX events_undecoded ON events (id) WHERE problem IS NOT NULL;

-- Recent alerts by their sequence number, to recognise a node's repeats.
CREATE TABLE sequences (eui TEXT, sequence INTEGER, time INTEGER NOT NULL, PRIMARY KEY (eui, sequence)) WITHOUT ROWID;

-- Sightings by quarter of an hour, which fits every time zone.
CREATE TABLE activity (quarter INTEGER PRIMARY KEY, sightings INTEGER NOT NULL);

CREATE TABLE incidents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    started INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    quiet_at INTEGER NOT NULL,              -- a sighting after this is another herd
    heard INTEGER NOT NULL,                 -- when its latest alert arrived
    hold_until INTEGER,                     -- villagers wait for a ranger until then
    acknowledged INTEGER,
    ended INTEGER,
    outcome TEXT                            -- cleared false superseded unknown late
);
CREATE INDEX incidents_open ON incidents (id) WHERE ended IS NULL;
CREATE INDEX incidents_by_start ON incidents (started);
CREATE INDEX incidents_false ON incidents (started) WHERE outcome = 'false';

CREATE TABLE incident_nodes (
    incident INTEGER,
    eui TEXT,
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    sightings INTEGER NOT NULL,
    PRIMARY KEY (incident, eui)
) WITHOUT ROWID;
CREATE INDEX incident_nodes_by_node ON incident_nodes (eui, incident);

CREATE TABLE contacts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    role TEXT NOT NULL,                     -- villager ranger maintainer
    channel TEXT NOT NULL COLLATE NOCASE,
    address TEXT NOT NULL,
    language TEXT NOT NULL,
    latitude REAL,
    longitude REAL,
    radius_km REAL,
    ask_first INTEGER NOT NULL,
    UNIQUE (channel, address, name, role)
);

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel TEXT NOT NULL COLLATE NOCASE,
    address TEXT NOT NULL,
    name TEXT,
    language TEXT,
    kind TEXT NOT NULL,
    urgency INTEGER NOT NULL,               -- lowest first
    text TEXT NOT NULL,
    incident INTEGER,
    eui TEXT,
    about INTEGER NOT NULL,                 -- the time that the text speaks of
    created INTEGER NOT NULL,
    late_at INTEGER NOT NULL,               -- from then on it goes out marked as late
    expires INTEGER NOT NULL,
    due INTEGER NOT NULL DEFAULT 0,
    state TEXT NOT NULL DEFAULT 'pending',  -- pending sent failed expired cancelled
    attempts INTEGER NOT NULL DEFAULT 0,
    finished INTEGER,
    problem TEXT
);
CREATE INDEX outbox_pending ON outbox (channel, urgency, id) WHERE state = 'pending';
CREATE INDEX outbox_waiting ON outbox (channel, address) WHERE state = 'pending';
CREATE INDEX outbox_by_incident ON outbox (incident, channel, address) WHERE incident IS NOT NULL;
CREATE INDEX outbox_undelivered ON outbox (finished) WHERE state IN ('failed', 'expired');

-- A downlink's request number is the low byte of its `number`.
CREATE TABLE downlinks (
    eui TEXT,
    number INTEGER,
    message INTEGER NOT NULL,               -- in the outbox
    created INTEGER NOT NULL,
    changes TEXT NOT NULL,                  -- JSON
    answered INTEGER,
    accepted INTEGER,
    PRIMARY KEY (eui, number)
) WITHOUT ROWID;
