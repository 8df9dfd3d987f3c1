-- Version 3: accounts, the log of who did what, verdicts, and what the monthly report reads.

CREATE TABLE accounts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    role TEXT NOT NULL,                     -- viewer ranger administrator
    password TEXT NOT NULL                  -- its hash
);

-- The one password of version 1 becomes the first administrator's, and its sessions go on.
INSERT INTO accounts SELECT 1, 'admin', 'administrator', value FROM meta WHERE name = 'password';
DELETE FROM meta WHERE name = 'password';
ALTER TABLE sessions ADD COLUMN account INTEGER NOT NULL DEFAULT 1;

CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    who TEXT NOT NULL,                      -- a name, so that it outlasts the account
    what TEXT NOT NULL
);

CREATE TABLE verdicts (
    visit INTEGER PRIMARY KEY,
    verdict TEXT NOT NULL,                  -- elephant cattle person nothing
    judge TEXT NOT NULL
);
CREATE TRIGGER judged_visit_removed AFTER DELETE ON visits BEGIN
    DELETE FROM verdicts WHERE visit = old.id;
END;

-- Critical problems that are over.
CREATE TABLE outages (since INTEGER NOT NULL, until INTEGER NOT NULL, subject TEXT, text TEXT NOT NULL);
CREATE INDEX outages_by_end ON outages (until);
CREATE TRIGGER problem_resolved AFTER DELETE ON problems WHEN old.critical BEGIN
    INSERT INTO outages VALUES (old.since, 1000 * unixepoch(), old.subject, old.text);
END;

-- The outbox summed, since a month of it is too long to read for a page. It names nobody, and outlasts `keep`.
CREATE TABLE tallies (
    incident INTEGER,                       -- 0 for none
    quarter INTEGER,                        -- of an hour, in which the messages were made
    channel TEXT COLLATE NOCASE,
    village TEXT,                           -- '' for none
    is_warning INTEGER,
    state TEXT,
    within_s INTEGER,                       -- a warning was sent at most so long after its sighting; or 0
    messages INTEGER NOT NULL,
    delivered INTEGER NOT NULL,
    parts INTEGER NOT NULL,
    PRIMARY KEY (incident, quarter, channel, village, is_warning, state, within_s)
) WITHOUT ROWID;
CREATE INDEX tallies_by_time ON tallies (quarter);

-- Inserting here counts a message with sign 1, or takes it off again with -1.
CREATE VIEW tally (sign, incident, created, channel, address, kind, state, delay, delivered, parts) AS
    SELECT 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 WHERE 0;
CREATE TRIGGER tally_added INSTEAD OF INSERT ON tally WHEN new.kind NOT IN ('downlink', 'heard') BEGIN
    INSERT INTO tallies VALUES (
        ifnull(new.incident, 0), new.created / 900000, new.channel,
        ifnull((SELECT village FROM contacts WHERE channel = new.channel AND address = new.address), ''),
        new.kind IN ('ask', 'warning', 'update'), new.state,
        CASE WHEN new.state != 'sent' OR new.kind NOT IN ('ask', 'warning', 'update') THEN 0
             WHEN new.delay <= 10000 THEN 10 WHEN new.delay <= 30000 THEN 30 WHEN new.delay <= 60000 THEN 60
             WHEN new.delay <= 120000 THEN 120 WHEN new.delay <= 300000 THEN 300 WHEN new.delay <= 900000 THEN 900
             WHEN new.delay <= 3600000 THEN 3600 ELSE 86400 END,
        new.sign, new.sign * (new.delivered IS NOT NULL), new.sign * ifnull(new.parts, 1))
    ON CONFLICT DO UPDATE SET messages = messages + excluded.messages, delivered = delivered + excluded.delivered,
                              parts = parts + excluded.parts;
END;
INSERT INTO tally SELECT 1, incident, created, channel, address, kind, state, finished - about, delivered, parts
    FROM outbox WHERE state != 'pending';
CREATE TRIGGER message_changed AFTER UPDATE OF state, created, finished, delivered, parts ON outbox
WHEN new.state != 'pending' OR old.state != 'pending' BEGIN
    INSERT INTO tally SELECT -1, old.incident, old.created, old.channel, old.address, old.kind, old.state,
                             old.finished - old.about, old.delivered, old.parts WHERE old.state != 'pending';
    INSERT INTO tally SELECT 1, new.incident, new.created, new.channel, new.address, new.kind, new.state,
                             new.finished - new.about, new.delivered, new.parts WHERE new.state != 'pending';
END;
CREATE TRIGGER message_made AFTER INSERT ON outbox WHEN new.state != 'pending' BEGIN
    INSERT INTO tally VALUES (1, new.incident, new.created, new.channel, new.address, new.kind, new.state,
                              new.finished - new.about, new.delivered, new.parts);
END;
CREATE INDEX outbox_pending_by_incident ON outbox (incident) WHERE state = 'pending';
CREATE INDEX contacts_by_village ON contacts (village COLLATE NOCASE) WHERE village IS NOT NULL;
CREATE INDEX visits_false ON visits (first_seen) WHERE outcome = 'false';

-- Those who have asked by text message to be warned, until a ranger approves or declines.
CREATE TABLE join_requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    channel TEXT NOT NULL COLLATE NOCASE,
    address TEXT NOT NULL,
    name TEXT NOT NULL,                     -- as they wrote it
    village TEXT,
    UNIQUE (channel, address)
);
