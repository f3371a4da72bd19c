import os

import pytest

from tests.network.lan import Lan
from tests.network.team import Team


@pytest.fixture
def lan(new_machine):
    if not os.environ.get("AGENTX_ISOLATED"):
        pytest.fail("These tests make and break networks. Run them under scripts/isolated.")
    with Lan(new_machine) as network:
        yield network


@pytest.fixture(params=["dials out", "listens"])
def team(request, lan):
    """How long each wait took is in the report that `--junitxml` writes."""

    def record(*timing):
        request.node.user_properties.append(timing)

    return Team(lan, request.param == "listens", record)
