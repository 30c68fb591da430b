\set ON_ERROR_ROLLBACK on
BEGIN READ ONLY;
SET LOCAL lock_timeout = '250ms';
SET LOCAL statement_timeout = '2s';
-- With row_security off, a count that a row-level policy would filter fails with an error.
SET LOCAL row_security = off;

-- Table
SELECT coalesce((SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class WHERE oid = {regclass}), {missing})

-- Rows
SELECT count(*) FROM (SELECT FROM {identifier} LIMIT {limit}) counted

-- Estimate
SELECT sum(greatest(reltuples, 0)::bigint) FROM pg_class
WHERE relkind <> 'p' AND oid IN (SELECT relid FROM pg_partition_tree({regclass}) UNION SELECT {regclass})

-- Size
SELECT pg_size_pretty(sum(pg_total_relation_size(relid)))
FROM (SELECT relid FROM pg_partition_tree({regclass}) UNION SELECT {regclass}) parts

-- Foreign keys from
SELECT coalesce(string_agg(DISTINCT conrelid::regclass::text, ', '), {none})
FROM pg_constraint WHERE confrelid = {regclass}

-- Views
WITH RECURSIVE dependents(relid) AS (
  SELECT {regclass}::oid
  UNION SELECT ev_class FROM dependents
  JOIN pg_depend ON refobjid = relid AND refclassid = 'pg_class'::regclass AND classid = 'pg_rewrite'::regclass
  JOIN pg_rewrite ON pg_rewrite.oid = objid AND ev_type = '1')
SELECT coalesce(string_agg(relid::regclass::text, ', ' ORDER BY relid), {none}) FROM dependents WHERE relid <> {regclass}

-- Triggers
SELECT coalesce(string_agg(tgname, ', ' ORDER BY tgname), {none}) FROM pg_trigger
WHERE tgrelid = {regclass} AND NOT tgisinternal

-- Policies
SELECT coalesce(string_agg(polname, ', ' ORDER BY polname), {none}) FROM pg_policy WHERE polrelid = {regclass}

-- Activity
SELECT format('%s inserted, %s updated, %s deleted since %s', n_tup_ins, n_tup_upd, n_tup_del,
  coalesce((SELECT stats_reset::date::text FROM pg_stat_database WHERE datname = current_database()), 'statistics began'))
  || (SELECT format(', in use by %s now', count(DISTINCT pid)) FROM pg_locks
      WHERE relation = relid AND pid <> pg_backend_pid()
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
FROM pg_stat_all_tables WHERE relid = {regclass} AND current_setting('track_counts')::boolean
