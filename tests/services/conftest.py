import pytest


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue("empty_database") if request.param == "postgres" else None
