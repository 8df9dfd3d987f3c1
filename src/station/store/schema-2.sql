-- Version 2: a warning is owed for each visit, an all-clear needs evidence, and people can reply.

ALTER TABLE nodes ADD listed INTEGER NOT NULL DEFAULT 1;      -- 0 if it only turned up on the air
ALTER TABLE nodes ADD server_latitude REAL;                   -- where the network server last put it
ALTER TABLE nodes ADD server_longitude REAL;
ALTER TABLE nodes ADD server_time INTEGER;                    -- of its latest uplink, by that server's clock
ALTER TABLE nodes ADD reports_end INTEGER NOT NULL DEFAULT 0; -- it says when a visit has ended
ALTER TABLE nodes ADD last_sighting INTEGER;                  -- doubts and muted sightings count too
ALTER TABLE nodes ADD last_sequence INTEGER;
ALTER TABLE nodes ADD busy_until INTEGER NOT NULL DEFAULT 0;  -- it may have an elephant in view until then
ALTER TABLE nodes ADD empty_at INTEGER;                       -- evidence: it saw none then, and none since
ALTER TABLE nodes ADD end_sequence INTEGER;
ALTER TABLE nodes ADD sightings_since_status INTEGER NOT NULL DEFAULT 0;
ALTER TABLE nodes ADD chemistry TEXT;                         -- these come from its latest condition
ALTER TABLE nodes ADD charge_percent INTEGER;
ALTER TABLE nodes ADD battery_due INTEGER;                    -- when its pack will be empty
ALTER TABLE nodes ADD fair_use INTEGER;
ALTER TABLE nodes ADD picture_bytes INTEGER;
ALTER TABLE nodes ADD timer_minutes INTEGER;

-- A node that was removed and is heard again is a stranger, wherever the network server puts it.
CREATE TABLE removed_nodes (eui TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TRIGGER node_removed AFTER DELETE ON nodes BEGIN
    INSERT OR IGNORE INTO removed_nodes VALUES (old.eui);
    DELETE FROM gateway_nodes WHERE eui = old.eui;
    UPDATE outbox SET state = 'cancelled', problem = 'node removed'
        WHERE state = 'pending' AND kind = 'downlink' AND eui = old.eui;
END;

CREATE TABLE gateways (
    id TEXT PRIMARY KEY,
    heard INTEGER NOT NULL,
    has_stats INTEGER NOT NULL DEFAULT 0,   -- it sends messages of its own
    offline_at INTEGER,                     -- when the broker said that it had gone
    dead INTEGER NOT NULL DEFAULT 0,
    revived INTEGER                         -- when it last stopped being dead
) WITHOUT ROWID;
CREATE TABLE gateway_nodes (
    eui TEXT,
    gateway TEXT,
    share REAL NOT NULL,                    -- of the node's recent uplinks, when it last heard one
    unheard INTEGER NOT NULL,               -- uplinks since then
    age INTEGER NOT NULL,                   -- uplinks heard after the first
    PRIMARY KEY (eui, gateway)
) WITHOUT ROWID;

-- One stay of elephants at one place, as a node or a person told of it.
CREATE TABLE visits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    incident INTEGER NOT NULL,
    eui TEXT,                               -- NULL for a person's report
    place TEXT NOT NULL,                    -- the name and position at the time
    latitude REAL,
    longitude REAL,
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    arrived INTEGER NOT NULL,               -- when the station first knew of it
    sightings INTEGER NOT NULL,
    kind TEXT NOT NULL DEFAULT 'seen',      -- seen possible small doubt report
    audience TEXT NOT NULL DEFAULT 'all',   -- all rangers
    confirmed INTEGER,                      -- when it went from rangers to all
    reached INTEGER,                        -- when a service first took a message about it
    key INTEGER,                            -- tk_alert_visit(), from nodes that report ends
    reporter TEXT,
    reporter_address TEXT,
    words TEXT,                             -- the reporter's own, for rangers
    confidence INTEGER,                     -- the highest, of 255
    herd_size INTEGER,
    direction TEXT,
    doubt TEXT,                             -- why it cannot be cleared yet
    ended INTEGER,
    outcome TEXT,                           -- cleared false superseded unknown late
    by_ranger INTEGER NOT NULL DEFAULT 0
);
INSERT INTO visits (incident, eui, place, latitude, longitude, first_seen, last_seen, arrived, sightings, reached,
                    ended, outcome)
    SELECT incident, eui, ifnull(name, eui), latitude, longitude, first_seen, m.last_seen, first_seen, sightings,
           first_seen, ended, outcome
    FROM incident_nodes m JOIN incidents ON id = incident LEFT JOIN nodes USING (eui) ORDER BY incident, first_seen;
CREATE INDEX visits_open ON visits (id) WHERE ended IS NULL;
CREATE INDEX visits_by_incident ON visits (incident);
CREATE INDEX visits_by_node ON visits (eui, id);
CREATE INDEX visits_by_time ON visits (first_seen);
DROP TABLE incident_nodes;
UPDATE nodes SET last_sighting = (SELECT max(last_seen) FROM visits WHERE eui = nodes.eui);
-- The sightings since each node's last status were not counted; its next one is taken to agree with them.
UPDATE nodes SET sightings_since_status = 255 WHERE last_sighting > ifnull(status_at, 0);
ALTER TABLE incidents ADD escalate_at INTEGER;                -- the next ranger is told then

ALTER TABLE contacts ADD village TEXT;
ALTER TABLE contacts ADD fallback_channel TEXT COLLATE NOCASE;
ALTER TABLE contacts ADD fallback_address TEXT;
ALTER TABLE contacts ADD stopped INTEGER;                     -- when they asked for no more messages
CREATE INDEX contacts_by_address ON contacts (address);
CREATE INDEX contacts_staff ON contacts (role) WHERE role != 'villager';

ALTER TABLE outbox ADD visit INTEGER;
ALTER TABLE outbox ADD subject TEXT;                          -- the channel, gateway or node of a problem
ALTER TABLE outbox ADD parts INTEGER;                         -- of an SMS
ALTER TABLE outbox ADD reference TEXT;                        -- the service's name for it
ALTER TABLE outbox ADD check_at INTEGER;                      -- when to ask for its receipt
ALTER TABLE outbox ADD delivered INTEGER;                     -- only from a receipt
ALTER TABLE outbox ADD fallback_channel TEXT;
ALTER TABLE outbox ADD fallback_address TEXT;
ALTER TABLE outbox ADD fallback_at INTEGER;
ALTER TABLE outbox ADD copy INTEGER;                          -- the same message in the fallback channel
UPDATE outbox SET urgency = iif(kind IN ('ask', 'warning', 'update'), 0, 4000) WHERE state = 'pending';
UPDATE outbox SET visit = (SELECT id FROM visits v WHERE v.incident = outbox.incident AND v.eui = outbox.eui)
    WHERE incident IN (SELECT id FROM incidents WHERE ended IS NULL);
CREATE INDEX outbox_by_visit ON outbox (visit) WHERE visit IS NOT NULL;
CREATE INDEX outbox_by_reference ON outbox (reference) WHERE reference IS NOT NULL;
CREATE INDEX outbox_unchecked ON outbox (channel, check_at) WHERE check_at IS NOT NULL;
CREATE INDEX outbox_falling_back ON outbox (fallback_at) WHERE fallback_at IS NOT NULL;
CREATE TRIGGER copy_cancelled AFTER UPDATE OF state ON outbox WHEN new.state = 'cancelled' AND new.copy IS NOT NULL BEGIN
    UPDATE outbox SET state = 'cancelled', problem = new.problem, finished = new.finished
        WHERE id = new.copy AND state = 'pending';
END;

-- Who has been told of a visit, and has not yet been told that it is over.
CREATE TABLE warned (
    visit INTEGER,
    channel TEXT COLLATE NOCASE,
    address TEXT,
    message INTEGER NOT NULL,
    PRIMARY KEY (visit, channel, address)
) WITHOUT ROWID;
CREATE INDEX warned_by_address ON warned (channel, address);
REPLACE INTO warned SELECT visit, channel, address, id FROM outbox
    WHERE incident IN (SELECT id FROM incidents WHERE ended IS NULL) AND visit IS NOT NULL
    AND kind IN ('ask', 'warning', 'update') ORDER BY id;

-- A visit's picture, as common/message.h describes its stream.
CREATE TABLE picture_packets (visit INTEGER, start INTEGER, bytes BLOB NOT NULL, PRIMARY KEY (visit, start)) WITHOUT ROWID;
CREATE TABLE pictures (
    visit INTEGER PRIMARY KEY,
    stream BLOB NOT NULL,                   -- its unbroken beginning
    send_at INTEGER,                        -- when rangers get it, unless it grows before
    sent INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX pictures_unsent ON pictures (send_at) WHERE send_at IS NOT NULL;
CREATE TRIGGER visit_removed AFTER DELETE ON visits BEGIN
    DELETE FROM picture_packets WHERE visit = old.id;
    DELETE FROM pictures WHERE visit = old.id;
END;

-- Texts from people, as far as the limits on their rate let them in.
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    channel TEXT NOT NULL,
    reference TEXT,                         -- the service's name for it
    address TEXT NOT NULL,
    standing INTEGER NOT NULL,              -- 0 stranger, 1 villager, 2 maintainer, 3 ranger
    text TEXT NOT NULL,
    helped INTEGER NOT NULL DEFAULT 0,      -- it was not understood
    UNIQUE (channel, reference)
);
CREATE INDEX inbox_by_time ON inbox (time);

-- See alerts/codes.h.
CREATE TABLE codes (
    address TEXT,
    code TEXT,
    expires INTEGER NOT NULL,
    grants INTEGER NOT NULL,
    visit INTEGER,
    name TEXT,
    text TEXT,
    latitude REAL,
    longitude REAL,
    PRIMARY KEY (address, code)
) WITHOUT ROWID;

-- What is wrong now.
CREATE TABLE problems (
    kind TEXT,
    subject TEXT,
    text TEXT NOT NULL,
    since INTEGER NOT NULL,
    critical INTEGER NOT NULL,              -- it can hold back a warning
    told INTEGER NOT NULL DEFAULT 0,        -- a service has taken a message about it
    PRIMARY KEY (kind, subject)
) WITHOUT ROWID;
DELETE FROM meta WHERE name IN ('told_link', 'told_disk');
INSERT INTO problems SELECT 'silent', eui, 'Node ' || name || ' is silent.', ifnull(heard, added), 1, 1
    FROM nodes WHERE silent;
INSERT INTO problems SELECT 'camera', eui, 'Node ' || name || ' has a camera fault.', status_at, 1, 1 FROM nodes WHERE faults & 5;
INSERT INTO problems SELECT 'fault', eui || '/threshold too high to alert',
    'Node ' || name || ' has a threshold too high to alert.', settings_at, 1, 1 FROM nodes WHERE threshold_permille > 996;

-- A mark for about each hour that the station has run, which no setting of the clock can change. `keep` removes
-- nothing that is newer than the mark of that long ago. What version 1 stored has a mark for each day.
CREATE TABLE runtime (
    ran INTEGER PRIMARY KEY,                -- milliseconds of running so far
    time INTEGER NOT NULL,
    last_event INTEGER NOT NULL,
    last_message INTEGER NOT NULL,
    last_incident INTEGER NOT NULL
);
INSERT INTO runtime
    WITH days AS (SELECT max(time) AS time, max(id) AS event, 0 AS message, 0 AS incident FROM events GROUP BY time / 86400000
                  UNION ALL SELECT max(created), 0, max(id), 0 FROM outbox GROUP BY created / 86400000
                  UNION ALL SELECT max(started), 0, 0, max(id) FROM incidents GROUP BY started / 86400000)
    SELECT min(time - (SELECT time FROM events ORDER BY id DESC LIMIT 1), 0) - 1 AS ran, max(time), max(event),
           max(message), max(incident)
    FROM days WHERE ran IS NOT NULL GROUP BY ran;
