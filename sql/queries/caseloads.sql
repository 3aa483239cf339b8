-- What the advisers' pages and commands read and write.

-- A text as people search and sort it: in lower case, with no accents, apostrophes or stops. The letters that are
-- replaced have no accent that Unicode can take off. It defines students.plain_name, so a change needs a migration.
-- name: plain
translate(
    CASE WHEN octet_length({0}) = length({0}) THEN lower({0} COLLATE "C") ELSE
        replace(replace(replace(replace(translate(
            lower(regexp_replace(
                normalize({0}, NFKD), '[\u0300-\u036f\u02bb\u02bc\u2018\u2019]', '', 'g'
            ) COLLATE "default") COLLATE "C",
            U&'øłđðħ\0131ς\2010\2013', U&'olddhi\03C3--'
        ), 'ß', 'ss'), 'æ', 'ae'), 'œ', 'oe'), 'þ', 'th')
    END,
    '-,.''`', ' '
);
