from contextlib import closing

import pytest

from tests.opencode.support import DATABASE, empty_database


@pytest.fixture
def db(machine):
    with closing(empty_database(machine.home / DATABASE)) as db:
        yield db
