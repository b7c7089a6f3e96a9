-- The first six tables are SQLite's. Blobs are msgpack, and integer times are Unix seconds.

DO $$ BEGIN
    -- An administrator may have made the schema for a user who cannot.
    IF to_regnamespace('brine') IS NULL THEN CREATE SCHEMA brine; END IF;
END $$;

CREATE TABLE jobs (
    jid text COLLATE "C" PRIMARY KEY,
    active_at bigint NOT NULL,
    is_open boolean NOT NULL,
    load bytea NOT NULL
);
CREATE INDEX jobs_by_age ON jobs (active_at, jid);

CREATE TABLE expected (
    jid text COLLATE "C" NOT NULL REFERENCES jobs ON DELETE CASCADE,
    minion text COLLATE "C" NOT NULL,
    PRIMARY KEY (jid, minion)
);

CREATE TABLE returns (
    jid text COLLATE "C" NOT NULL REFERENCES jobs ON DELETE CASCADE,
    minion text COLLATE "C" NOT NULL,
    load bytea NOT NULL,
    PRIMARY KEY (jid, minion)
);

CREATE TABLE minions (
    id text COLLATE "C" PRIMARY KEY,
    is_brine boolean NOT NULL,
    last_seen bigint NOT NULL,
    address text
);

CREATE TABLE minion_data (
    id text COLLATE "C" PRIMARY KEY,
    grains bytea,
    pillar bytea
);

CREATE TABLE mine (
    minion text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    value bytea NOT NULL,
    PRIMARY KEY (minion, name)
);
CREATE INDEX mine_by_name ON mine (name);

-- One row, which every writing transaction locks first.
CREATE TABLE cluster (
    format bigint NOT NULL,
    last_serial bigint NOT NULL
);
INSERT INTO cluster VALUES (0, 0);

-- Jobs, returns and events in the order of their commits, with no gaps. Every master reads it.
CREATE TABLE log (
    serial bigint PRIMARY KEY,
    added_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    message bytea NOT NULL
);
-- So that the first master has a place to start from.
INSERT INTO log (serial, message) VALUES (0, '');

-- The masters' key pairs and the publish key, and which masters have been imported.
CREATE TABLE shared (
    name text PRIMARY KEY,
    value text NOT NULL,
    since timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE keys (
    standing text NOT NULL,
    id text COLLATE "C" NOT NULL,
    pem text NOT NULL,
    PRIMARY KEY (standing, id)
);

-- A row goes in the same transaction as the accepted key that it was made for.
CREATE TABLE sessions (
    id text COLLATE "C" PRIMARY KEY,
    pem text NOT NULL,
    key text NOT NULL,
    started_at bigint NOT NULL,
    -- By the minion's clock.
    newest_request bigint NOT NULL DEFAULT 0
);

CREATE TABLE nonces (
    minion text COLLATE "C" NOT NULL REFERENCES sessions ON DELETE CASCADE,
    nonce text COLLATE "C" NOT NULL,
    sent_at bigint NOT NULL,
    PRIMARY KEY (minion, nonce)
);

-- A row for each running process.
CREATE TABLE masters (
    process text PRIMARY KEY,
    id text NOT NULL,
    version text NOT NULL,
    seen_at timestamptz NOT NULL,
    -- The addresses connected to its publish port.
    subscribers text[] NOT NULL DEFAULT '{}'
);

CREATE TABLE links (
    minion text COLLATE "C" NOT NULL,
    process text NOT NULL,
    PRIMARY KEY (minion, process)
);

CREATE TABLE leases (
    name text PRIMARY KEY,
    holder text NOT NULL,
    ends_at timestamptz NOT NULL
);

CREATE TABLE tokens (
    digest text PRIMARY KEY,
    record bytea NOT NULL,
    expires_at bigint NOT NULL
);
