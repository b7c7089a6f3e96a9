-- Blobs are msgpack, and times are Unix seconds.

CREATE TABLE jobs (
    jid TEXT PRIMARY KEY,
    -- The publish or the latest return, whichever is later. Retention counts from here.
    active_at INTEGER NOT NULL,
    -- Whether minions other than the expected ones may return.
    is_open INTEGER NOT NULL,
    load BLOB NOT NULL
) STRICT;
CREATE INDEX jobs_by_age ON jobs (active_at, jid);

CREATE TABLE expected (
    jid TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    minion TEXT NOT NULL,
    PRIMARY KEY (jid, minion)
) STRICT, WITHOUT ROWID;

CREATE TABLE returns (
    jid TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    minion TEXT NOT NULL,
    load BLOB NOT NULL,
    PRIMARY KEY (jid, minion)
) STRICT;

CREATE TABLE minions (
    id TEXT PRIMARY KEY,
    is_brine INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    address TEXT
) STRICT;

CREATE TABLE minion_data (
    id TEXT PRIMARY KEY,
    grains BLOB,
    pillar BLOB
) STRICT;

CREATE TABLE mine (
    minion TEXT NOT NULL,
    name TEXT NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (minion, name)
) STRICT;
CREATE INDEX mine_by_name ON mine (name);
