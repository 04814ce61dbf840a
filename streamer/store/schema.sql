-- Format 2. Text from a document lives only in rows that `forget` can find by that document.

CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;  -- JSON values; meta.py has the keys

-- How far each source has been read. It changes in the transaction that stores what was read.
CREATE TABLE positions (
    source TEXT PRIMARY KEY,
    position TEXT NOT NULL,  -- JSON, for the source to interpret
    finished INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE batches (
    number INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    report TEXT NOT NULL,  -- JSON: a BatchReport
    entities INTEGER NOT NULL DEFAULT 0  -- in the NEW-KB, after it
);

CREATE TABLE documents (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    digest TEXT NOT NULL,  -- of all but its gold labels
    batch INTEGER NOT NULL,
    seq INTEGER NOT NULL,  -- here and below: the last change that touched the row
    tagger_version INTEGER,  -- null where the mentions were given
    time TEXT,
    extra TEXT NOT NULL,  -- JSON
    text TEXT NOT NULL
);
CREATE INDEX documents_by_seq ON documents (seq);

-- For full-text search; full_text.py explains it.
CREATE TABLE document_words (
    block INTEGER NOT NULL,
    code INTEGER NOT NULL,  -- a hash of a word of the text, or of three characters of the id
    document INTEGER NOT NULL,
    PRIMARY KEY (block, code, document)
) WITHOUT ROWID;

-- The vector of each stretch of a document in which chains first appear.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    context BLOB NOT NULL  -- int8
);
CREATE INDEX passages_by_document ON passages (document);

CREATE TABLE chains (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document INTEGER NOT NULL REFERENCES documents,
    name TEXT NOT NULL,
    short TEXT NOT NULL,
    type TEXT,
    best_kb TEXT,  -- the likeliest background entity, even if it lost
    best_kb_chance REAL NOT NULL,
    vector BLOB NOT NULL,  -- int8
    reasons TEXT NOT NULL,  -- JSON: why, and the candidates by id
    next_vectors BLOB,  -- here and below: the row's vectors by the encoder that is about to be put in use
    clues BLOB NOT NULL DEFAULT x'',  -- packed: the words, names and facts around it; profiles are made of these
    definition BLOB,  -- int8: of what the text says it is
    passage INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX chains_by_document ON chains (document);

-- Every new entity ever issued, and the background entities that were ever linked to.
CREATE TABLE entities (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    source TEXT NOT NULL CHECK (source IN ('kb', 'new')),
    title TEXT NOT NULL DEFAULT '',  -- a new entity has none once it has no mentions
    type TEXT,
    status TEXT NOT NULL CHECK (status IN ('provisional', 'confirmed', 'merged', 'rejected', 'removed')),
    merged_into TEXT REFERENCES entities (id),
    mentions INTEGER NOT NULL DEFAULT 0,
    documents INTEGER NOT NULL DEFAULT 0,
    pinned INTEGER,  -- the last correction by which a person vouched for it; repair leaves it alone
    given_title TEXT,  -- a person's, which wins over the commonest name
    titled INTEGER NOT NULL DEFAULT 0,  -- a correction may hold a title for it, or for an entity that leads to it
    first_seen TEXT,  -- this and the next: the ends of its rows in `entity_days`
    last_seen TEXT,
    seq INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX entities_by_seq ON entities (seq);
CREATE INDEX entities_by_target ON entities (merged_into) WHERE merged_into IS NOT NULL;
CREATE INDEX entities_growing ON entities (number) WHERE source = 'new' AND status IN ('provisional', 'confirmed');
CREATE INDEX entities_by_mentions ON entities (mentions);
CREATE INDEX entities_by_first_seen ON entities (first_seen);
CREATE INDEX entities_by_last_seen ON entities (last_seen);
CREATE INDEX entities_by_title ON entities (title COLLATE NOCASE);
CREATE INDEX entities_by_type ON entities (type COLLATE NOCASE) WHERE merged_into IS NULL;
CREATE INDEX entities_renamed ON entities (number) WHERE given_title IS NOT NULL;
CREATE INDEX entities_titled_and_empty ON entities (id)
WHERE titled AND source = 'new' AND mentions = 0 AND merged_into IS NULL;

CREATE TABLE mentions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document INTEGER NOT NULL REFERENCES documents,
    chain INTEGER NOT NULL REFERENCES chains,
    start INTEGER NOT NULL,
    "end" INTEGER NOT NULL,
    text TEXT NOT NULL,
    key TEXT NOT NULL,  -- of its chain's name
    synonym TEXT NOT NULL DEFAULT '',  -- the key of a synonym that the document states for that name
    type TEXT,
    entity TEXT REFERENCES entities (id),  -- null for "no entity"
    first_entity TEXT,
    confidence REAL NOT NULL,
    batch INTEGER NOT NULL,
    tagger_version INTEGER,
    found_by TEXT,  -- the detectors that found it, joined by "+"; null where it was given
    gold TEXT,  -- for metrics; no decision reads it
    pinned INTEGER,  -- the last correction by which a person decided it; the machine never moves it
    overruled TEXT,  -- JSON: the entities that people said it is not; "" stands for "no entity"
    vouched INTEGER NOT NULL DEFAULT 0,  -- a person said what it is, and not only what it is not
    marked INTEGER,  -- the correction by which a person gave it its span and type; that does not pin its entity
    seq INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX mentions_by_document ON mentions (document, entity);
CREATE INDEX mentions_by_chain ON mentions (chain);
CREATE INDEX mentions_by_entity ON mentions (entity, key, synonym);
CREATE INDEX mentions_by_entity_and_document ON mentions (entity, document);
CREATE INDEX mentions_by_confidence ON mentions (confidence);
CREATE INDEX mentions_by_seq ON mentions (seq);
CREATE INDEX mentions_pinned ON mentions (entity) WHERE pinned IS NOT NULL;
CREATE INDEX mentions_decided ON mentions (key, synonym, entity, overruled) WHERE pinned IS NOT NULL;
CREATE INDEX mentions_labelled ON mentions (batch) WHERE gold IS NOT NULL;
CREATE INDEX mentions_by_gold ON mentions (gold, batch) WHERE gold IS NOT NULL;
CREATE INDEX mentions_labelled_by_first_entity ON mentions (first_entity, batch) WHERE gold IS NOT NULL;

-- For metrics: the gold labels that no mention carries, since none was found at the span or it carries another.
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

-- A tally of the mentions, kept by tallies.py and the triggers below.
CREATE TABLE spellings (
    entity TEXT NOT NULL,
    key TEXT NOT NULL,
    synonym TEXT NOT NULL,
    text TEXT NOT NULL,
    mentions INTEGER NOT NULL,
    PRIMARY KEY (entity, key, synonym, text)
) WITHOUT ROWID;
CREATE INDEX spellings_by_key ON spellings (key, synonym);

-- For search: the further keys that find a spelling, such as that of its last word.
CREATE TABLE terms (
    key TEXT NOT NULL,
    text TEXT NOT NULL,
    term TEXT NOT NULL,
    PRIMARY KEY (key, text, term)
) WITHOUT ROWID;
CREATE INDEX terms_by_term ON terms (term);

-- For the review queue, kept by tallies.py and the triggers below: the mentions with a confidence under 0.99, by entity and name.
CREATE TABLE doubts (
    entity TEXT NOT NULL,
    key TEXT NOT NULL,
    synonym TEXT NOT NULL,
    mentions INTEGER NOT NULL,
    errors REAL NOT NULL,  -- how many of them are expected to be wrong
    PRIMARY KEY (entity, key, synonym)
) WITHOUT ROWID;
CREATE INDEX doubts_by_errors ON doubts (errors);

-- For timelines and trends, kept by tallies.py and the triggers below: counts by the day of the document, if it has a time.
-- That is the day on the document's own clock. A year or a month alone counts as its first day.
CREATE TABLE days (day TEXT PRIMARY KEY, documents INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE entity_days (
    entity TEXT NOT NULL,
    day TEXT NOT NULL,
    mentions INTEGER NOT NULL,
    documents INTEGER NOT NULL,
    PRIMARY KEY (entity, day)
) WITHOUT ROWID;
CREATE INDEX entity_days_by_day ON entity_days (day, documents);
CREATE INDEX documents_by_day ON documents (date(substr(time || '-01-01', 1, 10)));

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

CREATE TABLE confident_totals (
    level REAL NOT NULL,
    entity TEXT NOT NULL,
    documents INTEGER NOT NULL,  -- the sum of its rows in `confident_days`
    PRIMARY KEY (level, entity)
) WITHOUT ROWID;

-- At most one row: how a large NEW-KB's vectors are grouped for search.
CREATE TABLE centroids (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    vectors INTEGER NOT NULL,  -- how many there were then
    centroids BLOB NOT NULL  -- int8
);

-- Counts that would otherwise take a scan.
CREATE TABLE totals (documents INTEGER NOT NULL, mentions INTEGER NOT NULL, entities INTEGER NOT NULL);
INSERT INTO totals (documents, mentions, entities) VALUES (0, 0, 0);

CREATE TABLE changes (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    batch INTEGER NOT NULL,
    kind TEXT NOT NULL,
    "by" TEXT NOT NULL,
    time TEXT,  -- of the command that asked for it; null for the machine's own
    "from" TEXT,
    "to" TEXT,
    confidence REAL,  -- that the mentions now have; null where it did not change or they are new
    correction INTEGER,
    mention_ids TEXT NOT NULL  -- JSON
);
CREATE INDEX changes_by_target ON changes ("to");
CREATE INDEX history_by_source ON changes ("from") WHERE kind NOT IN ('link', 'withdraw');
CREATE INDEX history_by_target ON changes ("to") WHERE kind NOT IN ('link', 'withdraw');

-- What people decided.
CREATE TABLE corrections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    "by" TEXT NOT NULL,
    time TEXT NOT NULL,
    source TEXT,
    target TEXT,  -- of a rename: the entity that bears the title, which a split may have handed on
    title TEXT,  -- of a rename
    named_after INTEGER,  -- of a rename: the chain whose name was the title until then, if there was one
    mentions INTEGER NOT NULL DEFAULT 0,
    last_mention INTEGER NOT NULL,  -- the mentions after this one were linked with the correction in force
    undone_by INTEGER REFERENCES corrections,
    part_of INTEGER  -- of a mark: the answer that made it, and with which it is logged and undone
);
CREATE INDEX corrections_by_whole ON corrections (part_of) WHERE part_of IS NOT NULL;
CREATE INDEX corrections_titled ON corrections (target) WHERE title IS NOT NULL;
CREATE INDEX corrections_by_pair ON corrections (source, target);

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

-- For undo: the mentions and entities of each correction, as they were before it.
CREATE TABLE mentions_before (
    correction INTEGER NOT NULL REFERENCES corrections,
    mention INTEGER NOT NULL,
    entity TEXT,
    confidence REAL NOT NULL,
    pinned INTEGER,
    overruled TEXT,
    vouched INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (correction, mention)
) WITHOUT ROWID;
CREATE INDEX mentions_before_by_mention ON mentions_before (mention);

CREATE TABLE entities_before (
    correction INTEGER NOT NULL REFERENCES corrections,
    entity TEXT NOT NULL,
    status TEXT,  -- null if the correction made it
    pinned INTEGER,
    PRIMARY KEY (correction, entity)
) WITHOUT ROWID;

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

-- The background KB's differences from its snapshot.
CREATE TABLE kb_changes (
    id TEXT PRIMARY KEY,
    entity TEXT,  -- JSON; null where the id is retired
    replaced_by TEXT,
    vectors BLOB,  -- int8: the entity's, then each name's
    next_vectors BLOB
);

-- Spellings of background entities, shown by labelled documents.
CREATE TABLE learnt (
    linker INTEGER NOT NULL,  -- the version that learnt it
    entity TEXT NOT NULL,
    text TEXT NOT NULL,
    doc_id TEXT NOT NULL,
    vector BLOB NOT NULL,
    next_vectors BLOB
);
CREATE INDEX learnt_by_document ON learnt (doc_id);

-- `meta` names the version of each kind that is in use. Version 0 is the one that the workspace began with.
CREATE TABLE models (
    kind TEXT NOT NULL CHECK (kind IN ('linker', 'tagger', 'encoder')),
    version INTEGER NOT NULL,
    time TEXT NOT NULL,
    report TEXT NOT NULL,  -- JSON
    body TEXT NOT NULL,  -- JSON; learnt weights are in taggers/<version>/ and encoders/<version>/
    PRIMARY KEY (kind, version)
);

CREATE TABLE bad_records (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest TEXT NOT NULL UNIQUE,
    file TEXT NOT NULL,
    line INTEGER NOT NULL,
    reason TEXT NOT NULL,
    raw TEXT NOT NULL,
    doc_id TEXT
);
CREATE INDEX bad_records_by_document ON bad_records (doc_id);

-- For `forget`; record_codes.py explains it.
CREATE TABLE bad_record_codes (
    code INTEGER NOT NULL,  -- a hash of some letters of a record without an id
    record INTEGER NOT NULL,
    PRIMARY KEY (code, record)
) WITHOUT ROWID;

CREATE TABLE forgotten (digest TEXT PRIMARY KEY) WITHOUT ROWID;  -- of the document's id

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

-- What came of each inbox command, for whoever is waiting on it.
CREATE TABLE outcomes (command INTEGER PRIMARY KEY, outcome TEXT NOT NULL);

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

CREATE TRIGGER entity_issued AFTER INSERT ON entities WHEN new.source = 'new' BEGIN
    UPDATE totals SET entities = entities + (new.status IN ('provisional', 'confirmed'));
END;

CREATE TRIGGER entity_retired AFTER UPDATE OF status ON entities WHEN new.source = 'new' BEGIN
    UPDATE totals SET entities = entities
        + (new.status IN ('provisional', 'confirmed')) - (old.status IN ('provisional', 'confirmed'));
END;

CREATE TRIGGER mention_withdrawn BEFORE DELETE ON mentions BEGIN
    UPDATE mentions SET entity = NULL WHERE id = old.id;
END;
