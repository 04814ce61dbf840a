-- From format 1 to format 2.

-- The rest of each command that has committed some of its steps, as a command of its own.
CREATE TABLE unfinished (
    id INTEGER PRIMARY KEY,  -- the command's number in the inbox
    "by" TEXT NOT NULL,
    time TEXT NOT NULL,
    kind TEXT NOT NULL,
    summary TEXT NOT NULL,
    attended INTEGER NOT NULL,  -- it stops if its sender is gone
    task TEXT NOT NULL,
    done INTEGER NOT NULL,
    total INTEGER NOT NULL,
    body TEXT NOT NULL  -- JSON
);

CREATE INDEX bad_records_by_document ON bad_records (doc_id);
CREATE INDEX corrections_titled ON corrections (target) WHERE title IS NOT NULL;

-- What lets `forget` find a document's copies and titles without a scan.
CREATE TABLE bad_record_codes (
    code INTEGER NOT NULL,  -- a hash of some letters of a record without an id
    record INTEGER NOT NULL,
    PRIMARY KEY (code, record)
) WITHOUT ROWID;
INSERT INTO bad_record_codes (code, record)
SELECT value, b.id FROM bad_records b, json_each(record_codes(b.raw)) WHERE doc_id IS NULL;

ALTER TABLE entities ADD COLUMN titled INTEGER NOT NULL DEFAULT 0;
UPDATE entities SET titled = 1 WHERE id IN (
    WITH RECURSIVE heirs (id) AS (
        SELECT target FROM corrections WHERE title IS NOT NULL UNION SELECT merged_into FROM entities JOIN heirs USING (id)
    ) SELECT id FROM heirs
);
CREATE INDEX entities_titled_and_empty ON entities (id)
WHERE titled AND source = 'new' AND mentions = 0 AND merged_into IS NULL;

CREATE TRIGGER title_given AFTER UPDATE OF title, target ON corrections WHEN new.title IS NOT NULL BEGIN
    UPDATE entities SET titled = 1 WHERE id IN (
        WITH RECURSIVE heirs (id) AS (SELECT new.target UNION SELECT merged_into FROM entities JOIN heirs USING (id))
        SELECT id FROM heirs
    );
END;

CREATE TRIGGER title_inherited AFTER UPDATE OF merged_into ON entities WHEN new.titled BEGIN
    UPDATE entities SET titled = 1 WHERE id IN (
        WITH RECURSIVE heirs (id) AS (SELECT new.merged_into UNION SELECT merged_into FROM entities JOIN heirs USING (id))
        SELECT id FROM heirs
    );
END;

-- Format 1 marked a mention that a person vouched for by its confidence alone.
ALTER TABLE mentions ADD COLUMN vouched INTEGER NOT NULL DEFAULT 0;
UPDATE mentions SET vouched = 1 WHERE pinned IS NOT NULL AND confidence >= 0.99;
ALTER TABLE mentions_before ADD COLUMN vouched INTEGER NOT NULL DEFAULT 0;
UPDATE mentions_before SET vouched = 1 WHERE pinned IS NOT NULL AND confidence >= 0.99;

-- Format 1 kept a synonym, which has five characters or more, behind a "=" in the key. A name of symbols alone is its
-- own key and may hold a "=" too, so the last one counts.
CREATE TEMP TABLE split_keys (joined TEXT PRIMARY KEY, name TEXT NOT NULL, synonym TEXT NOT NULL);
INSERT INTO split_keys (joined, name, synonym)
SELECT key, substr(key, 1, cut - 1), substr(key, cut + 1) FROM (
    SELECT DISTINCT key, length(rtrim(key, replace(key, '=', ''))) AS cut FROM mentions WHERE instr(key, '=')
) WHERE cut > 1 AND length(key) - cut >= 5;

DROP TRIGGER mention_added;
DROP TRIGGER mention_arrived;
DROP TRIGGER mention_left;
DROP TRIGGER doubt_added;
DROP TRIGGER doubt_changed;
DROP INDEX mentions_by_entity;
DROP INDEX mentions_decided;
ALTER TABLE mentions ADD COLUMN synonym TEXT NOT NULL DEFAULT '';
UPDATE mentions SET key = name, synonym = split_keys.synonym FROM split_keys WHERE key = joined;
CREATE INDEX mentions_by_entity ON mentions (entity, key, synonym);
CREATE INDEX mentions_decided ON mentions (key, synonym, entity, overruled) WHERE pinned IS NOT NULL;

ALTER TABLE spellings RENAME TO old_spellings;
CREATE TABLE spellings (
    entity TEXT NOT NULL,
    key TEXT NOT NULL,
    synonym TEXT NOT NULL,
    text TEXT NOT NULL,
    mentions INTEGER NOT NULL,
    PRIMARY KEY (entity, key, synonym, text)
) WITHOUT ROWID;
INSERT INTO spellings (entity, key, synonym, text, mentions)
SELECT entity, coalesce(name, key), coalesce(synonym, ''), text, mentions
FROM old_spellings LEFT JOIN split_keys ON key = joined;
DROP TABLE old_spellings;
CREATE INDEX spellings_by_key ON spellings (key, synonym);

ALTER TABLE doubts RENAME TO old_doubts;
CREATE TABLE doubts (
    entity TEXT NOT NULL,
    key TEXT NOT NULL,
    synonym TEXT NOT NULL,
    mentions INTEGER NOT NULL,
    errors REAL NOT NULL,  -- how many of them are expected to be wrong
    PRIMARY KEY (entity, key, synonym)
) WITHOUT ROWID;
INSERT INTO doubts (entity, key, synonym, mentions, errors)
SELECT entity, coalesce(name, key), coalesce(synonym, ''), mentions, errors
FROM old_doubts LEFT JOIN split_keys ON key = joined;
DROP TABLE old_doubts;
CREATE INDEX doubts_by_errors ON doubts (errors);

UPDATE OR REPLACE terms SET key = name FROM split_keys WHERE key = joined;
DROP TABLE split_keys;

CREATE TRIGGER mention_arrived AFTER UPDATE OF entity ON mentions
WHEN new.entity IS NOT NULL AND new.entity IS NOT old.entity BEGIN
    INSERT INTO spellings (entity, key, synonym, text, mentions) VALUES (new.entity, new.key, new.synonym, new.text, 1)
    ON CONFLICT DO UPDATE SET mentions = mentions + 1;
    UPDATE entities SET mentions = mentions + 1, documents = documents + NOT EXISTS (
        SELECT 1 FROM mentions WHERE document = new.document AND entity = new.entity AND id != new.id
    ) WHERE id = new.entity;
END;

CREATE TRIGGER mention_left AFTER UPDATE OF entity ON mentions
WHEN old.entity IS NOT NULL AND new.entity IS NOT old.entity BEGIN
    UPDATE spellings SET mentions = mentions - 1
    WHERE (entity, key, synonym, text) = (old.entity, old.key, old.synonym, old.text);
    DELETE FROM spellings WHERE (entity, key, synonym, text, mentions) = (old.entity, old.key, old.synonym, old.text, 0);
    UPDATE entities SET mentions = mentions - 1, documents = documents - NOT EXISTS (
        SELECT 1 FROM mentions WHERE document = old.document AND entity = old.entity
    ) WHERE id = old.entity;
END;

CREATE TRIGGER doubt_changed AFTER UPDATE OF entity, confidence ON mentions BEGIN
    UPDATE doubts SET mentions = mentions - 1, errors = errors - (1 - old.confidence)
    WHERE (entity, key, synonym) = (old.entity, old.key, old.synonym) AND old.confidence < 0.99;
    DELETE FROM doubts WHERE (entity, key, synonym, mentions) = (old.entity, old.key, old.synonym, 0);
    INSERT INTO doubts (entity, key, synonym, mentions, errors)
    SELECT new.entity, new.key, new.synonym, 1, 1 - new.confidence
    WHERE new.entity IS NOT NULL AND new.confidence < 0.99
    ON CONFLICT DO UPDATE SET mentions = mentions + 1, errors = errors + excluded.errors;
END;

-- The types that people are teaching. `forget` takes out the examples that only its document has.
CREATE TABLE lessons (
    type TEXT PRIMARY KEY,
    examples TEXT NOT NULL,  -- JSON: names
    kb_type TEXT  -- the KB's type whose names are examples too
) WITHOUT ROWID;

-- The spans that people marked, also those that were undone. Their words are in the document alone.
-- The row of an answer has its passage and type, and no mention.
CREATE TABLE marks (
    correction INTEGER PRIMARY KEY REFERENCES corrections,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    start INTEGER NOT NULL,
    "end" INTEGER NOT NULL,
    type TEXT
);
CREATE INDEX marks_by_document ON marks (document);

-- For undo: the mentions that each mark replaced, with their entities' status and their chains' reasons.
CREATE TABLE replaced_mentions (
    correction INTEGER NOT NULL REFERENCES marks ON DELETE CASCADE,
    mention INTEGER NOT NULL,  -- the id that it had
    start INTEGER NOT NULL,
    "end" INTEGER NOT NULL,
    type TEXT,
    entity TEXT,
    status TEXT,
    first_entity TEXT,
    confidence REAL NOT NULL,
    tagger_version INTEGER,
    found_by TEXT,
    gold TEXT,
    pinned INTEGER,
    overruled TEXT,
    vouched INTEGER NOT NULL,
    marked INTEGER,
    best_kb TEXT,
    best_kb_chance REAL NOT NULL,
    reasons TEXT NOT NULL,
    PRIMARY KEY (correction, mention)
);
CREATE INDEX replaced_mentions_by_mention ON replaced_mentions (mention);
CREATE INDEX replaced_mentions_by_mark ON replaced_mentions (marked) WHERE marked IS NOT NULL;

ALTER TABLE mentions ADD COLUMN marked INTEGER;

-- Format 1 had one detector.
ALTER TABLE mentions ADD COLUMN found_by TEXT;
UPDATE mentions SET found_by = 'tagger' WHERE tagger_version IS NOT NULL;

-- Counts by day, and the days on which an entity was first and last seen.
CREATE TABLE days (day TEXT PRIMARY KEY, documents INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE entity_days (
    entity TEXT NOT NULL,
    day TEXT NOT NULL,
    mentions INTEGER NOT NULL,
    documents INTEGER NOT NULL,
    PRIMARY KEY (entity, day)
) WITHOUT ROWID;
INSERT INTO days (day, documents)
SELECT date(substr(time || '-01-01', 1, 10)) AS day, count(*) FROM documents WHERE day NOT NULL GROUP BY day;
INSERT INTO entity_days (entity, day, mentions, documents)
SELECT entity, date(substr(time || '-01-01', 1, 10)) AS day, count(*), count(DISTINCT document)
FROM mentions JOIN documents ON documents.key = document WHERE entity NOT NULL AND day NOT NULL GROUP BY entity, day;
CREATE INDEX entity_days_by_day ON entity_days (day, documents);
CREATE INDEX documents_by_day ON documents (date(substr(time || '-01-01', 1, 10)));
CREATE INDEX mentions_by_entity_and_document ON mentions (entity, document);
CREATE INDEX mentions_by_confidence ON mentions (confidence);
ALTER TABLE entities ADD COLUMN first_seen TEXT;
ALTER TABLE entities ADD COLUMN last_seen TEXT;
UPDATE entities SET (first_seen, last_seen) = (SELECT min(day), max(day) FROM entity_days WHERE entity = entities.id);

CREATE TRIGGER day_counted AFTER INSERT ON documents BEGIN
    INSERT INTO days (day, documents) SELECT date(substr(new.time || '-01-01', 1, 10)) AS day, 1 WHERE day NOT NULL
    ON CONFLICT DO UPDATE SET documents = documents + 1;
END;

CREATE TRIGGER day_withdrawn AFTER DELETE ON documents BEGIN
    UPDATE days SET documents = documents - 1 WHERE day = date(substr(old.time || '-01-01', 1, 10));
    DELETE FROM days WHERE day = date(substr(old.time || '-01-01', 1, 10)) AND documents = 0;
END;

CREATE TRIGGER entity_day_moved AFTER UPDATE OF entity ON mentions WHEN new.entity IS NOT old.entity BEGIN
    UPDATE entity_days SET mentions = mentions - 1, documents = documents - NOT EXISTS (
        SELECT 1 FROM mentions WHERE document = old.document AND entity = old.entity
    ) WHERE entity = old.entity
    AND day = (SELECT date(substr(time || '-01-01', 1, 10)) FROM documents WHERE key = old.document);
    INSERT INTO entity_days (entity, day, mentions, documents)
    SELECT new.entity, date(substr(time || '-01-01', 1, 10)) AS day, 1, NOT EXISTS (
        SELECT 1 FROM mentions WHERE document = new.document AND entity = new.entity AND id != new.id
    ) FROM documents WHERE key = new.document AND day NOT NULL AND new.entity NOT NULL
    ON CONFLICT DO UPDATE SET mentions = mentions + 1, documents = documents + excluded.documents;
END;

CREATE TRIGGER entity_day_begun AFTER INSERT ON entity_days BEGIN
    UPDATE entities SET first_seen = min(new.day, coalesce(first_seen, new.day)),
        last_seen = max(new.day, coalesce(last_seen, new.day))
    WHERE id = new.entity;
END;

CREATE TRIGGER entity_day_emptied AFTER UPDATE OF mentions ON entity_days WHEN new.mentions = 0 BEGIN
    DELETE FROM entity_days WHERE entity = new.entity AND day = new.day;
    UPDATE entities SET first_seen = (SELECT min(day) FROM entity_days WHERE entity = new.entity),
        last_seen = (SELECT max(day) FROM entity_days WHERE entity = new.entity)
    WHERE id = new.entity;
END;

-- For trends under a confidence that the pages offer: `entity_days` of the mentions that reach each such level.
CREATE TABLE confidence_levels (level REAL PRIMARY KEY) WITHOUT ROWID;
INSERT INTO confidence_levels (level) VALUES (0.5), (0.7), (0.9);

CREATE TABLE confident_days (
    level REAL NOT NULL,
    entity TEXT NOT NULL,
    day TEXT NOT NULL,  -- empty for the documents without a time
    mentions INTEGER NOT NULL,
    documents INTEGER NOT NULL,
    PRIMARY KEY (level, entity, day)
) WITHOUT ROWID;
INSERT INTO confident_days (level, entity, day, mentions, documents)
SELECT level, entity, coalesce(date(substr(time || '-01-01', 1, 10)), '') AS day, count(*), count(DISTINCT document)
FROM mentions JOIN documents ON documents.key = document JOIN confidence_levels ON level <= confidence
WHERE entity NOT NULL GROUP BY level, entity, day;

CREATE TABLE confident_totals (
    level REAL NOT NULL,
    entity TEXT NOT NULL,
    documents INTEGER NOT NULL,  -- the sum of its rows in `confident_days`
    PRIMARY KEY (level, entity)
) WITHOUT ROWID;
INSERT INTO confident_totals (level, entity, documents)
SELECT level, entity, sum(documents) FROM confident_days GROUP BY level, entity;

CREATE TRIGGER confident_day_changed AFTER UPDATE OF entity, confidence ON mentions BEGIN
    UPDATE confident_days SET mentions = mentions - 1, documents = documents - NOT EXISTS (
        SELECT 1 FROM mentions WHERE document = old.document AND entity = old.entity AND id != old.id AND confidence >= level
    ) WHERE level IN (SELECT level FROM confidence_levels WHERE level <= old.confidence) AND entity = old.entity
    AND day = (SELECT coalesce(date(substr(time || '-01-01', 1, 10)), '') FROM documents WHERE key = old.document);
    INSERT INTO confident_days (level, entity, day, mentions, documents)
    SELECT level, new.entity, coalesce(date(substr(time || '-01-01', 1, 10)), ''), 1, NOT EXISTS (
        SELECT 1 FROM mentions WHERE document = new.document AND entity = new.entity AND id != new.id AND confidence >= level
    ) FROM documents, confidence_levels WHERE key = new.document AND level <= new.confidence AND new.entity NOT NULL
    ON CONFLICT DO UPDATE SET mentions = mentions + 1, documents = documents + excluded.documents;
END;

CREATE TRIGGER confident_day_begun AFTER INSERT ON confident_days BEGIN
    INSERT INTO confident_totals (level, entity, documents) VALUES (new.level, new.entity, new.documents)
    ON CONFLICT DO UPDATE SET documents = documents + excluded.documents;
END;

CREATE TRIGGER confident_day_recounted AFTER UPDATE ON confident_days WHEN new.documents != old.documents BEGIN
    UPDATE confident_totals SET documents = documents + new.documents - old.documents
    WHERE (level, entity) = (new.level, new.entity);
    DELETE FROM confident_totals WHERE (level, entity, documents) = (new.level, new.entity, 0);
END;

CREATE TRIGGER confident_day_emptied AFTER UPDATE OF mentions ON confident_days WHEN new.mentions = 0 BEGIN
    DELETE FROM confident_days WHERE (level, entity, day) = (new.level, new.entity, new.day);
END;

CREATE TABLE document_words (
    block INTEGER NOT NULL,
    code INTEGER NOT NULL,  -- a hash of a word of the text, or of three characters of the id
    document INTEGER NOT NULL,
    PRIMARY KEY (block, code, document)
) WITHOUT ROWID;
INSERT INTO document_words (block, code, document)
SELECT d.key / 512, value, d.key FROM documents d, json_each(document_codes(d.id, d.text));

CREATE INDEX entities_by_mentions ON entities (mentions);
CREATE INDEX entities_by_first_seen ON entities (first_seen);
CREATE INDEX entities_by_last_seen ON entities (last_seen);
CREATE INDEX entities_by_title ON entities (title COLLATE NOCASE);
CREATE INDEX entities_by_type ON entities (type COLLATE NOCASE) WHERE merged_into IS NULL;
ALTER TABLE corrections ADD COLUMN named_after INTEGER;
ALTER TABLE corrections ADD COLUMN part_of INTEGER;
CREATE INDEX corrections_by_whole ON corrections (part_of) WHERE part_of IS NOT NULL;

-- Format 1 found a name by its first word and its last four.
INSERT OR IGNORE INTO terms (key, text, term)
SELECT spelt.key, spelt.text, value FROM (
    SELECT DISTINCT m.key, m.text, name FROM chains c JOIN mentions m ON chain = c.id WHERE length(name) > 10
) spelt, json_each(name_endings(name)) WHERE value != spelt.key;

-- Format 1 did not keep the gold labels of mentions that were missed.
CREATE TABLE unmatched_gold (
    id INTEGER PRIMARY KEY,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    gold TEXT NOT NULL,
    batch INTEGER NOT NULL,
    first_entity TEXT  -- of the mention at its span, if there is one
);
CREATE INDEX unmatched_gold_by_document ON unmatched_gold (document);
CREATE INDEX unmatched_gold_by_batch ON unmatched_gold (batch);
CREATE INDEX unmatched_gold_by_gold ON unmatched_gold (gold, batch);
CREATE INDEX mentions_labelled_by_first_entity ON mentions (first_entity, batch) WHERE gold IS NOT NULL;

-- The encoder has versions too.
ALTER TABLE chains ADD COLUMN next_vectors BLOB;
ALTER TABLE kb_changes ADD COLUMN next_vectors BLOB;
ALTER TABLE learnt ADD COLUMN next_vectors BLOB;
ALTER TABLE models RENAME TO old_models;
CREATE TABLE models (
    kind TEXT NOT NULL CHECK (kind IN ('linker', 'tagger', 'encoder')),
    version INTEGER NOT NULL,
    time TEXT NOT NULL,
    report TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (kind, version)
);
INSERT INTO models (kind, version, time, report, body) SELECT kind, version, time, report, body FROM old_models;
DROP TABLE old_models;

-- Chains of format 1 have no clues. Their entities gain some from later documents.
ALTER TABLE chains ADD COLUMN clues BLOB NOT NULL DEFAULT x'';
ALTER TABLE chains ADD COLUMN definition BLOB;

-- Chains share their passage's vector. Those that are stored already keep one each.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    context BLOB NOT NULL
);
INSERT INTO passages (id, document, context) SELECT id, document, context FROM chains;
CREATE INDEX passages_by_document ON passages (document);
ALTER TABLE chains DROP COLUMN context;
ALTER TABLE chains ADD COLUMN passage INTEGER NOT NULL DEFAULT 0;
UPDATE chains SET passage = id;
