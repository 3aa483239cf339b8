"""Database URLs."""

import secrets

import pytest
from psycopg import sql
from psycopg.conninfo import make_conninfo

from scorer.errors import ScorerError
from scorer.store.connection import connect, open_database
from scorer.store.migrate import migrate
from tests.servers import database_name, with_parts


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg", "postgresql+psycopg2"])
def test_the_usual_schemes_are_accepted(database_url, scheme):
    with open_database(database_url.replace("postgresql", scheme, 1)) as connection:
        assert connection.info.dbname == database_name(database_url)


def test_keywords_are_accepted_and_outrank_the_defaults(database_url):
    with open_database(make_conninfo(database_url, connect_timeout=99)) as connection:
        assert connection.info.get_parameters()["connect_timeout"] == "99"


def test_a_password_may_hold_percent_and_other_signs(admin_url, empty_url):
    name, password = f"test_{secrets.token_hex(4)}", "100% s@fe/%s"
    role, database = sql.Identifier(name), sql.Identifier(database_name(empty_url))
    with connect(with_parts(admin_url, database_name(empty_url))) as admin:
        admin.execute(sql.SQL("CREATE ROLE {} LOGIN PASSWORD {}").format(role, password))
        try:
            admin.execute(sql.SQL("GRANT CREATE ON DATABASE {} TO {}").format(database, role))
            url = with_parts(empty_url, user=name, password=password)
            migrate(url)
            with open_database(url) as connection:
                assert connection.info.user == name
        finally:
            admin.execute(sql.SQL("DROP OWNED BY {0}; DROP ROLE {0}").format(role))


@pytest.mark.parametrize("password", ["hunter2", "hunter2%zz", "hun@ter2", "hun/ter2", "hunter2 x"])
def test_no_error_quotes_the_password(database_url, password):
    url = with_parts(database_url, user="nobody", password="PASSWORD").replace("PASSWORD", password)
    with pytest.raises(ScorerError) as refusal:
        connect(url)
    assert "hun" not in str(refusal.value)
    assert "ter2" not in str(refusal.value)
