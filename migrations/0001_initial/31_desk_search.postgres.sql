-- English stems with no stop words, as on SQLite. The text arrives folded and split into words.
CREATE text search DICTIONARY request_stems (TEMPLATE = snowball, Language = english);
CREATE text search CONFIGURATION request_words (COPY = simple);
ALTER text search CONFIGURATION request_words ALTER MAPPING FOR asciiword WITH request_stems;

CREATE TABLE request_vectors (
    number BIGINT PRIMARY KEY,
    words TSVECTOR NOT NULL
);
CREATE INDEX request_vectors_words ON request_vectors USING gin (words);
