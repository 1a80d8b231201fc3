-- SQLite and PostgreSQL both run this. Times are Unix milliseconds on the store's clock unless they end in _us,
-- which are readings of the lease holder's monotonic clock and are only ever subtracted from each other.

CREATE TABLE token_key (only_row BIGINT PRIMARY KEY, secret TEXT NOT NULL);

-- One row for each life of a server process.
CREATE TABLE nodes (
    id BIGINT PRIMARY KEY,
    address TEXT NOT NULL,
    batch BIGINT NOT NULL,
    sent_us BIGINT NOT NULL,
    renewed_at BIGINT NOT NULL,
    up_since BIGINT NOT NULL
);

CREATE TABLE leases (shard BIGINT PRIMARY KEY, holder BIGINT, epoch BIGINT NOT NULL);

CREATE TABLE players (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL,
    first_rating DOUBLE PRECISION NOT NULL,
    game_id BIGINT,
    last_opponent BIGINT
);

CREATE TABLE ratings (
    player BIGINT NOT NULL,
    time_control TEXT NOT NULL,
    rating DOUBLE PRECISION NOT NULL,
    rd DOUBLE PRECISION NOT NULL,
    volatility DOUBLE PRECISION NOT NULL,
    games BIGINT NOT NULL,
    PRIMARY KEY (player, time_control)
);

CREATE TABLE tickets (
    id BIGINT PRIMARY KEY,
    player BIGINT NOT NULL,
    request_key TEXT NOT NULL,
    time_control TEXT NOT NULL,
    rated BIGINT NOT NULL,
    shard BIGINT NOT NULL,
    rating DOUBLE PRECISION NOT NULL,
    enqueued_at BIGINT NOT NULL,
    status TEXT NOT NULL,
    game_id BIGINT,
    cohort TEXT,
    UNIQUE (player, request_key)
);
CREATE UNIQUE INDEX tickets_searching ON tickets (player) WHERE status = 'searching';
CREATE INDEX tickets_by_wait ON tickets (enqueued_at) WHERE status = 'searching';

CREATE TABLE challenges (
    id BIGINT PRIMARY KEY,
    challenger BIGINT NOT NULL,
    opponent BIGINT NOT NULL,
    request_key TEXT NOT NULL,
    time_control TEXT NOT NULL,
    rated BIGINT NOT NULL,
    color TEXT NOT NULL,
    fen TEXT,
    tournament_id TEXT,
    expires_at BIGINT NOT NULL,
    status TEXT NOT NULL,
    game_id BIGINT,
    UNIQUE (challenger, request_key)
);
CREATE INDEX challenges_sent ON challenges (challenger, expires_at);
CREATE INDEX challenges_received ON challenges (opponent, expires_at);

CREATE TABLE games (
    id BIGINT PRIMARY KEY,
    white BIGINT NOT NULL,
    black BIGINT NOT NULL,
    time_control TEXT NOT NULL,
    rated BIGINT NOT NULL,
    fen TEXT,
    tournament_id TEXT,
    started_at BIGINT NOT NULL,
    ended_at BIGINT,
    result TEXT NOT NULL,
    termination TEXT NOT NULL,
    aborted_by BIGINT,
    white_before DOUBLE PRECISION,
    white_after DOUBLE PRECISION,
    black_before DOUBLE PRECISION,
    black_after DOUBLE PRECISION,
    corrected_by BIGINT,
    rematch_asked_by BIGINT,
    rematch BIGINT,
    CHECK (white <> black)
);
CREATE INDEX games_as_white ON games (white, started_at);
CREATE INDEX games_as_black ON games (black, started_at);
CREATE INDEX games_live ON games (started_at, id) WHERE ended_at IS NULL;
CREATE INDEX games_ended ON games (ended_at, id) WHERE ended_at IS NOT NULL;
CREATE INDEX games_aborted ON games (aborted_by, ended_at) WHERE aborted_by IS NOT NULL;

-- The running turn of each live game, as the owner at this epoch last reported it.
CREATE TABLE turns (
    game_id BIGINT PRIMARY KEY,
    shard BIGINT NOT NULL,
    epoch BIGINT NOT NULL,
    ply BIGINT NOT NULL,
    used_us BIGINT NOT NULL,
    since_us BIGINT
);
CREATE INDEX turns_by_shard ON turns (shard, epoch);

CREATE TABLE events (game_id BIGINT NOT NULL, seq BIGINT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (game_id, seq));

-- Ended games that a consumer has yet to see.
CREATE TABLE outbox (
    consumer TEXT NOT NULL,
    ended_at BIGINT NOT NULL,
    game_id BIGINT NOT NULL,
    PRIMARY KEY (consumer, ended_at, game_id)
);

CREATE TABLE chat (
    game_id BIGINT NOT NULL,
    line BIGINT NOT NULL,
    player BIGINT NOT NULL,
    request_key TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (game_id, line),
    UNIQUE (game_id, player, request_key)
);

CREATE TABLE reviews (
    id BIGINT PRIMARY KEY,
    game_id BIGINT NOT NULL,
    player BIGINT NOT NULL,
    mean_ms DOUBLE PRECISION NOT NULL,
    deviation_ms DOUBLE PRECISION NOT NULL,
    status TEXT NOT NULL,
    UNIQUE (game_id, player)
);
CREATE INDEX reviews_open ON reviews (id) WHERE status = 'open';
