import itertools

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import expect, sync_playwright

from tests.support.chromium import QUIET, chromium_of
from tests.support.machine import Machine
from tests.support.mesh import Mesh

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
expect.set_options(timeout=20_000)


@pytest.fixture
def new_machine(tmp_path):
    made, numbers = [], itertools.count()

    def make():
        made.append(Machine(tmp_path / f"machine{next(numbers)}"))
        return made[-1]

    yield make
    for machine in made:
        machine.close()


@pytest.fixture
def machine(new_machine):
    return new_machine()


@pytest.fixture
def mesh(new_machine):
    return Mesh(new_machine)


@pytest.fixture(scope="session")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_of(playwright), args=QUIET)


@pytest.fixture
def visit(chromium):
    """Opens a link in a new browser. A script error or a request to another host fails the test."""
    contexts, faults = [], []

    def open_link(link, width=1440, **options):
        context = chromium.new_context(viewport={"width": width, "height": 900}, **options)
        contexts.append(context)
        page, origin = context.new_page(), "/".join(link.split("/")[:3])
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda sent: sent.url.startswith(origin) or faults.append(sent.url))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.goto(link)
        return page

    yield open_link
    for context in contexts:
        context.close()
    assert faults == []
