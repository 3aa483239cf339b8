-- Moves the query of a small view into a function. Postgres plans a view again wherever a query names it, which
-- would take most of a page's time, and plans a function's query once for each connection.
-- The function has the owner's rights, as the view had. Readers cannot name it, having no use of its schema.
CREATE PROCEDURE scorer.plan_once(view regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    reader text := format('scorer.%I', (SELECT 'read_' || relname FROM pg_class WHERE oid = view));
BEGIN
    EXECUTE format(
        'CREATE FUNCTION %s() RETURNS SETOF %s LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 1 '
        'SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS %L',
        reader, view, format(E'#variable_conflict use_column\nBEGIN RETURN QUERY %s END', pg_get_viewdef(view))
    );
    EXECUTE format('CREATE OR REPLACE VIEW %s AS SELECT * FROM %s()', view, reader);
END
$$;
