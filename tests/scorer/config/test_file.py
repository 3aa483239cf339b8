import re
from pathlib import Path

import pytest

from scorer.config import Config, load_config, parse_config
from scorer.config.mistakes import sections_in
from scorer.config.presets import preset_text
from scorer.errors import ScorerError

TEXT = preset_text("portalegre")


def mistakes(tmp_path, content):
    (tmp_path / "scorer.toml").write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(ScorerError) as caught:
        load_config(tmp_path / "scorer.toml")
    return str(caught.value)


def test_mistakes_of_every_sort_come_at_once_with_the_nearest_name(tmp_path):
    text = TEXT + '[modle]\nfamily = "branchnt"\n'
    for right, wrong in [
        ('kind = "recorded"', 'kind = "recored"'),
        ('at_risk = "Dropout"', 'at_risk = "Dropot"'),
        ('kind = "number"', 'kind = "numbr"'),
        ('branch = "family"', 'brnch = "family"'),
        ('known = "semester_2"', 'known = "semster_2"'),
        ("[list]", "[list]\ncapacity = -1"),
    ]:
        text = text.replace(right, wrong, 1)
    message = mistakes(tmp_path, text)
    assert "has 8 mistakes" in message
    assert "list.capacity: should be a number of students" in message
    assert 'columns."Mother\'s qualification".brnch' in message
    meant = {"recorded", "Dropout", "number", "branch", "semester_2", "model", "branchnet"}
    assert set(re.findall(r'Did you mean "(\w+)"', message)) == meant


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "target: is needed"),
        ("[target]\nkind = recorded", "line 2"),
        ("target = 3\ncolumns = [1]", "columns: should be a table"),
        ('[target]\n[columns.a]\n[derived.x]\nratio = ["a"]', "columns.a.kind: is needed"),
        (bytes(range(256)) * 9, "is not text"),
        (b"#" * (5 << 20), "larger than a config can be"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_config_is_explained(tmp_path, content, cause):
    assert cause in mistakes(tmp_path, content)


@pytest.mark.parametrize("setting", ["url", "url_variable"])
def test_a_url_in_the_config_is_refused_and_not_quoted(tmp_path, setting):
    message = mistakes(
        tmp_path, f'{TEXT}[sources.students]\nquery = "x"\n{setting} = "postgresql://a:secret@b"'
    )
    assert "environment variable" in message
    assert "secret" not in message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_saved_by_notepad_is_read(tmp_path, encoding):
    (tmp_path / "scorer.toml").write_bytes(
        TEXT.replace("Nursing", "Saúde").replace("\n", "\r\n").encode(encoding)
    )
    config = load_config(tmp_path / "scorer.toml")
    assert config.columns["Course"].labels["9500"] == "Saúde"
    assert parse_config(config.model_dump(mode="json")) == config


def test_the_reference_names_every_setting():
    reference = (Path(__file__).parents[3] / "docs" / "config.md").read_text(encoding="utf-8")
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", reference))))
    sections, missing = [Config], set()
    for section in sections:
        missing |= section.model_fields.keys() - named
        sections += [
            inner for field in section.model_fields.values() for inner in sections_in(field.annotation)
        ]
    assert not missing
