import pytest


@pytest.fixture(scope="module", autouse=True)
def _models_as_shipped(full_training):
    pass
