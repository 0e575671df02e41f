-- Which version of memd/text/terms.py made a passage's terms. The daemon makes older ones anew in the background.
ALTER TABLE memd.chunks ADD terms_version smallint NOT NULL DEFAULT 1;
CREATE INDEX ON memd.chunks (terms_version);
