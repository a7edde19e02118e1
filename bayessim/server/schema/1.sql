-- Format 1. Each later file leads to the next format, and a new database goes through them all.
-- Times are seconds since 1970. A study without groups has the group ''.

-- One row. `fixed` is JSON: the settings that give the answers their meaning.
CREATE TABLE study (mark TEXT NOT NULL, fixed TEXT NOT NULL);

CREATE TABLE people (
  id INTEGER PRIMARY KEY,
  pseudonym TEXT NOT NULL UNIQUE,
  token_hash TEXT NOT NULL UNIQUE,
  platform_id TEXT UNIQUE COLLATE NOCASE,
  platform_study TEXT NOT NULL,
  platform_session TEXT NOT NULL,
  group_name TEXT NOT NULL,
  plan TEXT NOT NULL,  -- the first letter of each trial's source, in order
  consented REAL NOT NULL,
  seen REAL NOT NULL,
  finished REAL,
  lapse REAL, lapse_low REAL, lapse_high REAL  -- by the latest refit
);

-- Trials that wait for a participant. `shown` is a JSON list of labels, with any query first.
CREATE TABLE pool (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  group_name TEXT NOT NULL,
  source TEXT NOT NULL,
  shown TEXT NOT NULL
);
CREATE INDEX pool_in_order ON pool (group_name, source, id);

-- Trials that were issued. Here `shown` is in screen order.
CREATE TABLE trials (
  id INTEGER PRIMARY KEY,
  person INTEGER NOT NULL REFERENCES people,
  number INTEGER NOT NULL,  -- its place in the person's plan, from 0
  source TEXT NOT NULL CHECK (source IN ('practice', 'catch', 'random', 'designed')),
  shown TEXT NOT NULL,
  pool_id INTEGER,  -- until it is answered, or has gone back to the pool
  UNIQUE (person, number)
);
CREATE INDEX trials_on_loan ON trials (person) WHERE pool_id IS NOT NULL;

CREATE TABLE answers (
  id INTEGER PRIMARY KEY,
  trial INTEGER NOT NULL UNIQUE REFERENCES trials,
  response TEXT NOT NULL,  -- JSON: positions among the options, from 0, in the order of selection
  rt_ms REAL NOT NULL,
  passed INTEGER,  -- for a catch trial
  time REAL NOT NULL
);

CREATE TABLE refits (
  id INTEGER PRIMARY KEY,
  time REAL NOT NULL,
  n_trials INTEGER NOT NULL,
  n_people INTEGER NOT NULL,
  confirming INTEGER NOT NULL,
  least_correlation REAL,  -- of any group; NULL if the fit cannot end the study
  findings TEXT NOT NULL  -- JSON
);

CREATE TABLE failures (id INTEGER PRIMARY KEY, time REAL NOT NULL, message TEXT NOT NULL);
