.timeout 250
PRAGMA query_only = on;
BEGIN;
SELECT 'schema|' || json_group_array(json_array(type, name, tbl_name, sql))
FROM sqlite_master WHERE type IN ('view', 'trigger');

-- Table
SELECT coalesce(max(name), {missing}) FROM sqlite_master
WHERE name = {name} COLLATE nocase HAVING coalesce({schema}, 'main') = 'main'

-- Rows
SELECT count(*) FROM (SELECT 1 FROM {identifier} LIMIT {limit})

-- Foreign keys from
SELECT coalesce(group_concat(name, ', '), {none}) FROM sqlite_master AS child
WHERE type = 'table' AND EXISTS (SELECT 1 FROM pragma_foreign_key_list(child.name) WHERE "table" = {name} COLLATE nocase)
