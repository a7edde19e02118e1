ALTER TABLE study ADD settings TEXT;  -- JSON: those with which the server last started
ALTER TABLE study ADD paused INTEGER NOT NULL DEFAULT 0;
ALTER TABLE study ADD revision INTEGER NOT NULL DEFAULT 0;  -- it grows when exclusions outdate a fit

ALTER TABLE people ADD answered REAL;  -- the time of their latest answer
ALTER TABLE people ADD excluded TEXT;  -- the reason
ALTER TABLE people ADD too_fast INTEGER NOT NULL DEFAULT 0;  -- then they are excluded too
ALTER TABLE people ADD ending TEXT;  -- JSON: the completion code and redirect of their posting
ALTER TABLE people ADD agreement REAL;  -- with the others, by the latest refit
ALTER TABLE people ADD p_guessing REAL;  -- likewise
UPDATE people SET answered = (
  SELECT max(time) FROM trials JOIN answers ON trial = trials.id WHERE person = people.id
);

ALTER TABLE refits ADD revision INTEGER NOT NULL DEFAULT 0;
ALTER TABLE refits ADD last_answer INTEGER NOT NULL DEFAULT 0;  -- the id up to which it fitted
UPDATE refits SET last_answer = (
  SELECT coalesce(max(id), 0) FROM answers WHERE answers.time <= refits.time
);

-- Stimuli that a person's browser could not show. Without a person: the file is gone or changed.
CREATE TABLE failed_stimuli (
  label TEXT NOT NULL,
  person INTEGER REFERENCES people,
  avoided INTEGER NOT NULL DEFAULT 1,  -- until the person loads the page again
  UNIQUE (person, label)
);
