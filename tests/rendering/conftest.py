import pytest


@pytest.fixture(params=["buffer", "image"])
def path(request):
    return request.param
