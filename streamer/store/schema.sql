-- Format 1. Text from a document lives only in rows that `forget` can find by that document.

CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;  -- JSON values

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

CREATE TABLE chains (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document INTEGER NOT NULL REFERENCES documents,
    name TEXT NOT NULL,
    short TEXT NOT NULL,
    type TEXT,
    best_kb TEXT,  -- the likeliest background entity, even if it lost
    best_kb_chance REAL NOT NULL,
    vector BLOB NOT NULL,  -- int8
    context BLOB NOT NULL,  -- int8
    reasons TEXT NOT NULL  -- JSON: why, and the candidates by id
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
    seq INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX entities_by_seq ON entities (seq);
CREATE INDEX entities_by_target ON entities (merged_into) WHERE merged_into IS NOT NULL;
CREATE INDEX entities_growing ON entities (number) WHERE source = 'new' AND status IN ('provisional', 'confirmed');
CREATE INDEX entities_renamed ON entities (number) WHERE given_title IS NOT NULL;

CREATE TABLE mentions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document INTEGER NOT NULL REFERENCES documents,
    chain INTEGER NOT NULL REFERENCES chains,
    start INTEGER NOT NULL,
    "end" INTEGER NOT NULL,
    text TEXT NOT NULL,
    key TEXT NOT NULL,  -- of its chain's name
    type TEXT,
    entity TEXT REFERENCES entities (id),  -- null for "no entity"
    first_entity TEXT,
    confidence REAL NOT NULL,
    batch INTEGER NOT NULL,
    tagger_version INTEGER,
    gold TEXT,  -- for metrics; no decision reads it
    pinned INTEGER,  -- the last correction by which a person decided it; the machine never moves it
    overruled TEXT,  -- JSON: the entities that people said it is not; "" stands for "no entity"
    seq INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX mentions_by_document ON mentions (document, entity);
CREATE INDEX mentions_by_chain ON mentions (chain);
CREATE INDEX mentions_by_entity ON mentions (entity, key);
CREATE INDEX mentions_by_seq ON mentions (seq);
CREATE INDEX mentions_pinned ON mentions (entity) WHERE pinned IS NOT NULL;
CREATE INDEX mentions_decided ON mentions (key, entity, overruled) WHERE pinned IS NOT NULL;
CREATE INDEX mentions_labelled ON mentions (batch) WHERE gold IS NOT NULL;
CREATE INDEX mentions_by_gold ON mentions (gold, batch) WHERE gold IS NOT NULL;

-- A tally of the mentions, kept by the triggers below.
CREATE TABLE spellings (
    entity TEXT NOT NULL,
    key TEXT NOT NULL,
    text TEXT NOT NULL,
    mentions INTEGER NOT NULL,
    PRIMARY KEY (entity, key, text)
) WITHOUT ROWID;
CREATE INDEX spellings_by_key ON spellings (key);

-- For search: the further keys that find a spelling, such as that of its last word.
CREATE TABLE terms (
    key TEXT NOT NULL,
    text TEXT NOT NULL,
    term TEXT NOT NULL,
    PRIMARY KEY (key, text, term)
) WITHOUT ROWID;
CREATE INDEX terms_by_term ON terms (term);

-- For the review queue, kept by the triggers below: the mentions with a confidence under 0.99, by entity and name.
CREATE TABLE doubts (
    entity TEXT NOT NULL,
    key TEXT NOT NULL,
    mentions INTEGER NOT NULL,
    errors REAL NOT NULL,  -- how many of them are expected to be wrong
    PRIMARY KEY (entity, key)
) WITHOUT ROWID;
CREATE INDEX doubts_by_errors ON doubts (errors);

-- At most one row: how a large NEW-KB's vectors are grouped for search.
CREATE TABLE centroids (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    vectors INTEGER NOT NULL,  -- how many there were then
    centroids BLOB NOT NULL  -- int8
);

-- Counts that would otherwise take a scan.
CREATE TABLE totals (documents INTEGER NOT NULL, mentions INTEGER NOT NULL, entities INTEGER NOT NULL);
INSERT INTO totals VALUES (0, 0, 0);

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
    target TEXT,
    title TEXT,  -- of a rename
    mentions INTEGER NOT NULL DEFAULT 0,
    last_mention INTEGER NOT NULL,  -- those after it were stored under its teaching
    undone_by INTEGER REFERENCES corrections
);
CREATE INDEX corrections_by_pair ON corrections (source, target);

-- For undo: the mentions and entities of each correction, as they were before it.
CREATE TABLE mentions_before (
    correction INTEGER NOT NULL REFERENCES corrections,
    mention INTEGER NOT NULL,
    entity TEXT,
    confidence REAL NOT NULL,
    pinned INTEGER,
    overruled TEXT,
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

-- The background KB's differences from its snapshot.
CREATE TABLE kb_changes (
    id TEXT PRIMARY KEY,
    entity TEXT,  -- JSON; null where the id is retired
    replaced_by TEXT,
    vectors BLOB  -- int8: the entity's, then each name's
);

-- Spellings of background entities, shown by labelled documents.
CREATE TABLE learnt (
    linker INTEGER NOT NULL,  -- the version that learnt it
    entity TEXT NOT NULL,
    text TEXT NOT NULL,
    doc_id TEXT NOT NULL,
    vector BLOB NOT NULL
);
CREATE INDEX learnt_by_document ON learnt (doc_id);

-- `meta` names the version of each kind that is in use. Version 0 is the one that the workspace began with.
CREATE TABLE models (
    kind TEXT NOT NULL CHECK (kind IN ('linker', 'tagger')),
    version INTEGER NOT NULL,
    time TEXT NOT NULL,
    report TEXT NOT NULL,  -- JSON
    body TEXT NOT NULL,  -- JSON; a learnt tagger's weights are in taggers/<version>/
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

CREATE TABLE forgotten (digest TEXT PRIMARY KEY) WITHOUT ROWID;  -- of the document's id

-- What came of each inbox command, for whoever is waiting on it.
CREATE TABLE outcomes (command INTEGER PRIMARY KEY, outcome TEXT NOT NULL);

CREATE TRIGGER mention_added AFTER INSERT ON mentions WHEN new.entity IS NOT NULL BEGIN
    INSERT INTO spellings VALUES (new.entity, new.key, new.text, 1) ON CONFLICT DO UPDATE SET mentions = mentions + 1;
    UPDATE entities SET mentions = mentions + 1, documents = documents + NOT EXISTS (
        SELECT 1 FROM mentions WHERE document = new.document AND entity = new.entity AND id != new.id
    ) WHERE id = new.entity;
END;

CREATE TRIGGER mention_arrived AFTER UPDATE OF entity ON mentions
WHEN new.entity IS NOT NULL AND new.entity IS NOT old.entity BEGIN
    INSERT INTO spellings VALUES (new.entity, new.key, new.text, 1) ON CONFLICT DO UPDATE SET mentions = mentions + 1;
    UPDATE entities SET mentions = mentions + 1, documents = documents + NOT EXISTS (
        SELECT 1 FROM mentions WHERE document = new.document AND entity = new.entity AND id != new.id
    ) WHERE id = new.entity;
END;

CREATE TRIGGER mention_left AFTER UPDATE OF entity ON mentions
WHEN old.entity IS NOT NULL AND new.entity IS NOT old.entity BEGIN
    UPDATE spellings SET mentions = mentions - 1 WHERE (entity, key, text) = (old.entity, old.key, old.text);
    DELETE FROM spellings WHERE (entity, key, text, mentions) = (old.entity, old.key, old.text, 0);
    UPDATE entities SET mentions = mentions - 1, documents = documents - NOT EXISTS (
        SELECT 1 FROM mentions WHERE document = old.document AND entity = old.entity
    ) WHERE id = old.entity;
END;

CREATE TRIGGER doubt_added AFTER INSERT ON mentions WHEN new.entity IS NOT NULL AND new.confidence < 0.99 BEGIN
    INSERT INTO doubts VALUES (new.entity, new.key, 1, 1 - new.confidence)
    ON CONFLICT DO UPDATE SET mentions = mentions + 1, errors = errors + excluded.errors;
END;

CREATE TRIGGER doubt_changed AFTER UPDATE OF entity, confidence ON mentions BEGIN
    UPDATE doubts SET mentions = mentions - 1, errors = errors - (1 - old.confidence)
    WHERE (entity, key) = (old.entity, old.key) AND old.confidence < 0.99;
    DELETE FROM doubts WHERE (entity, key, mentions) = (old.entity, old.key, 0);
    INSERT INTO doubts SELECT new.entity, new.key, 1, 1 - new.confidence
    WHERE new.entity IS NOT NULL AND new.confidence < 0.99
    ON CONFLICT DO UPDATE SET mentions = mentions + 1, errors = errors + excluded.errors;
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
