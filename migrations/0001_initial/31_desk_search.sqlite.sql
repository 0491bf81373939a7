-- Its rowid is requests.number. The text arrives already folded and split into words.
CREATE VIRTUAL TABLE request_search USING fts5 (title, rest, tokenize = 'porter ascii');
