-- Three years of a large site: 100 nodes in four lines, 5,000 people in 50 villages, and ten visits a night by
-- two herds, each of which warns 150 people and later tells them that it is over. Two herds are there now.
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TEMP TABLE clock AS SELECT 1000 * unixepoch() AS now;
CREATE TEMP VIEW numbers AS WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r) SELECT i FROM r;

INSERT INTO nodes (eui, name, latitude, longitude, added, heard, last_event, rssi, snr, status_at, battery_mv,
                   temperature_c, faults, reset_reason, alerts_lost, model)
SELECT printf('70B3D57ED0%06X', i % 100), 'Fence ' || i, 26.5 + (i - 1) / 25 * 0.04 + abs(i % 10 - 5) * 0.002,
       93.3 + (i - 1) % 25 * 0.008, now - 1095 * 86400000, now, 2628000 - (100 - i), -80 - i % 40, 5.5, now, 3700, 24,
       i % 50 = 0, 'power', 0, 48879
FROM numbers CROSS JOIN clock LIMIT 100;

-- An uplink from each node every hour.
INSERT INTO events (id, received, key, previous, eui, time, kind, port, counter, payload, rssi, snr)
SELECT i, now - (2628000 - i) * 36000, i, max(i - 100, 0), printf('70B3D57ED0%06X', i % 100),
       now - (2628000 - i) * 36000, iif(i % 7, 'status', 'alert'), 42, i / 100,
       iif(i % 7, x'12B91800000C010200BEEF', x'110001ED23000000010000'), -80 - i % 37, 5.5
FROM numbers CROSS JOIN clock LIMIT 2628000;

INSERT INTO activity SELECT now / 900000 - i, i % 27 FROM numbers CROSS JOIN clock LIMIT 105000;
INSERT INTO runtime (ran, time, last_event, last_message, last_incident)
SELECT i * 3600000, now - (26280 - i) * 3600000, 0, 0, 0 FROM numbers CROSS JOIN clock LIMIT 26280;
INSERT INTO outages SELECT now - i * 86400000, now - i * 86400000 + i % 9 * 3600000, printf('70B3D57ED0%06X', i % 100),
       'Node Fence ' || (i % 100) || ' is silent.' FROM numbers CROSS JOIN clock LIMIT 1095;

INSERT INTO incidents (id, started, last_seen, quiet_at, heard, ended, outcome)
SELECT i, t, t, t + 86400000, t, iif(i > 2188, NULL, t), iif(i > 2188, NULL, 'cleared')
FROM (SELECT i, now - 3600000 - (2190 - i) / 2 * 86400000 - iif(i > 2188, 0, i % 7 * 3600000) AS t
      FROM numbers CROSS JOIN clock LIMIT 2190);

INSERT INTO visits (incident, eui, place, latitude, longitude, first_seen, last_seen, arrived, reached, sightings, ended,
                    outcome, confidence)
SELECT id, eui, name, latitude, longitude, started + i * 600000, started + i * 600000, started + i * 600000, started, 3,
       ended, iif(ended AND (id + i) % 10 = 0, 'false', outcome), 200
FROM incidents CROSS JOIN (SELECT i FROM numbers LIMIT 5) JOIN nodes ON eui = printf('70B3D57ED0%06X', (id * 37 + 2 * i) % 100);
INSERT INTO verdicts SELECT id, iif(outcome = 'false', 'cattle', 'elephant'), 'Ranger' FROM visits WHERE ended;
INSERT INTO pictures (visit, stream, sent) SELECT id, CAST(x'00' || randomblob(191) AS BLOB), 1 FROM visits;
INSERT INTO audit (time, who, what) SELECT last_seen, 'Ranger', 'Judged the sighting at ' || place FROM visits;

INSERT INTO contacts (id, name, role, channel, address, language, latitude, longitude, radius_km, ask_first, village)
SELECT i, 'Household ' || i, iif(i % 500, 'villager', 'ranger'), 'log', 'house ' || i, 'en',
       26.515 + (i - 1) / 1000 * 0.032 + i % 10 * 0.0008, 93.3 + (i - 1) / 100 % 10 * 0.023 + i / 10 % 10 * 0.0008, 2, 0,
       'Village ' || ((i + 99) / 100)
FROM numbers LIMIT 5000;

INSERT INTO outbox (channel, address, name, language, kind, urgency, text, incident, visit, about, created, late_at,
                    expires, state, attempts, finished)
SELECT 'log', 'house ' || (1 + (id * 370 + i % 150) % 5000), 'Household', 'en', iif(i <= 150, 'warning', 'clear'), 1,
       'ELEPHANT seen at a fence. Keep away.', incident, id, first_seen, first_seen, first_seen, first_seen, 'sent', 1,
       first_seen + i * 150
FROM visits CROSS JOIN (SELECT i FROM numbers LIMIT 300);
