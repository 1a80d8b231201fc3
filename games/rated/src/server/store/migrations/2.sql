-- A player's games are listed by `place`, which rises with each game of theirs whatever the store's clock does.

ALTER TABLE games ADD COLUMN place BIGINT NOT NULL DEFAULT 0;
UPDATE games SET place = started_at;

ALTER TABLE players ADD COLUMN last_place BIGINT NOT NULL DEFAULT 0;
UPDATE players SET last_place = COALESCE((SELECT MAX(place) FROM games WHERE white = players.id OR black = players.id), 0);

DROP INDEX games_as_white;
DROP INDEX games_as_black;
DROP INDEX games_live;
CREATE INDEX games_as_white ON games (white, place);
CREATE INDEX games_as_black ON games (black, place);
CREATE INDEX games_live ON games (place, id) WHERE ended_at IS NULL;
