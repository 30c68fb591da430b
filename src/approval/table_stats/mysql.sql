SET SESSION lock_wait_timeout = 0;
-- MariaDB supports the first timeout variable, and MySQL the second.
SET SESSION max_statement_time = 2;
SET SESSION max_execution_time = 2000;
START TRANSACTION READ ONLY;

-- Table
SELECT coalesce(max(concat(table_schema, '.', table_name)), {missing}) FROM information_schema.tables
WHERE table_schema = coalesce({schema}, database()) AND table_name = {name}

-- Rows
SELECT count(*) FROM (SELECT 1 FROM {identifier} LIMIT {limit}) counted

-- Estimate
SELECT table_rows FROM information_schema.tables
WHERE table_schema = coalesce({schema}, database()) AND table_name = {name}

-- Foreign keys from
SELECT coalesce(group_concat(DISTINCT table_name SEPARATOR ', '), {none})
FROM information_schema.referential_constraints
WHERE unique_constraint_schema = coalesce({schema}, database()) AND referenced_table_name = {name}

-- Views
WITH RECURSIVE views AS (SELECT table_schema, table_name, view_definition FROM information_schema.views),
dependents AS (
  SELECT * FROM views
  WHERE (view_definition = '' AND table_schema = coalesce({schema}, database()))
  OR instr(view_definition, concat('`', coalesce({schema}, database()), '`.`', replace({name}, '`', '``'), '`'))
  UNION SELECT views.* FROM views JOIN dependents
  ON instr(views.view_definition, concat('`', dependents.table_schema, '`.`', replace(dependents.table_name, '`', '``'), '`')))
SELECT if(min(view_definition) = '', NULL, coalesce(group_concat(table_name SEPARATOR ', '), {none})) FROM dependents
