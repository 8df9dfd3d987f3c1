-- Three years of a large station: 1,000 nodes, 10 million events, 200,000 incidents with 20 still open,
-- a million messages and 2,000 contacts.
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TEMP TABLE clock AS SELECT 1000 * unixepoch() AS now;
CREATE TEMP VIEW numbers AS WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r) SELECT i FROM r;

INSERT INTO nodes (eui, name, latitude, longitude, added, heard, last_event, rssi, snr, status_at, battery_mv,
                   temperature_c, faults, reset_reason, alerts_lost, model)
SELECT printf('70B3D57ED0%06X', i % 1000), 'Fence ' || i, 26 + i / 40 * 0.03, 93 + i % 40 * 0.03, now, now,
       9999000 + i, -80 - i % 40, 5.5, now, 3700, 24, i % 50 = 0, 'power', 0, 48879
FROM numbers CROSS JOIN clock LIMIT 1000;

INSERT INTO events (id, received, key, previous, eui, time, kind, port, counter, payload, rssi, snr)
SELECT i, now - (10000000 - i) * 9460, i, max(i - 1000, 0), printf('70B3D57ED0%06X', i % 1000),
       now - (10000000 - i) * 9460, iif(i % 7, 'status', 'alert'), 42, i / 1000,
       iif(i % 7, x'12B91800000C010200BEEF', x'110001ED23000000010000'), -80 - i % 37, 5.5
FROM numbers CROSS JOIN clock LIMIT 10000000;

INSERT INTO activity SELECT now / 900000 - i, i % 27 FROM numbers CROSS JOIN clock LIMIT 105000;

INSERT INTO incidents (id, started, last_seen, quiet_at, heard, ended, outcome)
SELECT i, t, t, iif(i > 199980, t + 86400000, t), t, iif(i > 199980, NULL, t),
       iif(i > 199980, NULL, iif(i % 10, 'cleared', 'false'))
FROM (SELECT i, now - (200000 - i) * 473000 AS t FROM numbers CROSS JOIN clock LIMIT 200000);

INSERT INTO incident_nodes
SELECT id, printf('70B3D57ED0%06X', (id * 7 + step) % 1000), started + step, started + step, 3
FROM incidents CROSS JOIN (SELECT 0 AS step UNION SELECT 1);

INSERT INTO contacts
SELECT i, 'Household ' || i, 'villager', 'log', 'house ' || i, 'en', 26 + i / 80 * 0.03, 93 + i % 80 * 0.015, 2, 0
FROM numbers LIMIT 2000;

INSERT INTO outbox (channel, address, name, language, kind, urgency, text, incident, about, created, late_at, expires,
                    state, attempts, finished)
SELECT 'log', 'house ' || (i % 2000), 'Household', 'en', 'warning', 1, 'ELEPHANT seen at a fence. Keep away.',
       (i + 4) / 5, now, now, now, now, 'sent', 1, now
FROM numbers CROSS JOIN clock LIMIT 1000000;
