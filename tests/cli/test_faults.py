"""A fault gives a clear message, the rest keeps working, and nothing is lost."""

import json
import resource
import socket
from contextlib import suppress

import pytest

from tests.support.machine import AS_A_USER, tokens_of


def problems(hub, holds):
    return hub.until("/api/machines", lambda page: holds(page["machines"][0]["problems"]))


def test_an_unreadable_file_is_named_and_read_once_it_can_be(machine):
    machine.prefix = AS_A_USER
    machine.answered()
    locked = machine.answered()
    locked.path.chmod(0)
    assert f"Cannot read {locked.path}: Permission denied" in machine.run("cost").stderr
    assert locked.path.name in machine.run("doctor", expect=1).stdout
    hub = machine.serve()
    assert "Permission denied" in hub.get("/")
    assert len(hub.get("/api/posts")["posts"]) == 1

    locked.path.chmod(0o600)
    hub.post(locked.id)
    problems(hub, lambda found: not found)


def test_cost_on_a_full_disk_says_that_it_is_behind_and_loses_nothing(machine):
    truth = machine.generate(20)
    machine.prefix = ["prlimit", "--fsize=600000"]
    assert "Free some space" in machine.run("cost", expect=1).stderr
    machine.prefix = []
    assert tokens_of(machine.cost()["models"]) == tokens_of(truth["models"])


def test_the_hub_outlasts_a_full_disk(machine):
    first = machine.answered()
    hub = machine.serve()
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(hub.process.pid, resource.RLIMIT_FSIZE, (4096, unlimited))
    second = machine.answered()
    hub.until("/", lambda page: "Free some space" in page)
    assert hub.post(first.id)["result"] == "Hello."
    assert hub.request(hub.link.removeprefix(hub.url), token=None).status == 303

    resource.prlimit(hub.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    hub.post(second.id, lambda post: post["cost_usd"])
    hub.until("/", lambda page: "Free some space" not in page)


def test_a_chosen_port_that_is_taken_is_an_error(machine):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        assert f"Port {port} is taken" in machine.run("--port", port, expect=1).stderr


def test_the_default_port_gives_way_to_a_free_one(machine):
    with socket.socket() as other:
        other.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        with suppress(OSError):  # Then something else has taken it, which does as well.
            other.bind(("127.0.0.1", 4202))
            other.listen()
        hub = machine.serve(port=None)
    assert not hub.url.endswith(":4202")
    assert "Port 4202 is taken" in machine.log


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ('{\n  "dashboard": {"port": 1,}\n}', "line 2, column"),
        ('{"dashboard": {"port": "high"}}', "$.dashboard.port"),
        ('{"dashboard": {"port": 70000}}', "between 0 and 65535"),
        ('{"timezone": "CEST+2"}', "not a time zone"),
        ("[]", "Expected `object`"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(6),
)
def test_broken_settings_are_explained_and_left_as_they_are(machine, broken, cause):
    machine.answered()
    machine.write("agentx.json", broken)
    done = machine.run("cost", "--json")
    assert cause in done.stderr
    assert json.loads(done.stdout)["total"]["requests"] == 1
    assert (machine.state / "agentx.json").read_text() == broken


def test_the_hub_runs_on_broken_settings_and_says_so(machine):
    machine.answered()
    machine.write("agentx.json", "{")
    page = machine.serve().get("/")
    assert "not valid JSON" in page
    assert "Hello." in page


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_read_the_same_however_an_editor_saves_them(machine, encoding):
    settings = '{"node": {"name": "café ${WHO}"}, "wiki": {"on": true}, "timezone": null}\r\n'
    (machine.state / "agentx.json").write_bytes(settings.encode(encoding))
    machine.env["WHO"] = "one"
    own = machine.serve().get("/api/machines")["machines"][0]
    assert (own["name"], own["problems"]) == ("café one", [])


def test_a_damaged_store_is_named_and_not_overwritten(machine):
    machine.write("node.sqlite", "not a database " * 100)
    assert "move it away" in machine.run("cost", expect=1).stderr
    assert (machine.state / "node.sqlite").read_text() == "not a database " * 100
