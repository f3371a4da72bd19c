"""Who gets into the mesh, and who is put out."""

import json
import os
import pty
import shutil
import subprocess

import pytest
from msgspec.structs import replace

from agentx_keys.invite import Invite
from tests.support.fakes import identity_of, stranger
from tests.support.machine import AGENTX


def names(page):
    return [machine["name"] for machine in page["machines"]]


def test_an_invite_works_once_and_is_stored_only_as_a_hash(mesh, new_machine):
    code = mesh.invite("laptop")
    wrapped = f" {code[:50]}\n{code[50:]}\n"
    printed = new_machine().run("mesh", "add", wrapped).stdout
    for said in ("Joined as laptop", "This stays here", "must know", "agentx service install"):
        assert said in printed
    assert mesh.until("laptop", state="unreachable")["reason"] == "Joined, never connected."
    assert "Run <code>agentx report</code> on it." in mesh.hub.get("/machines")
    assert "has been used" in new_machine().run("mesh", "add", code, expect=1).stderr
    secret = Invite.from_code(code).secret
    assert secret not in mesh.stored_bytes()
    assert secret.hex().encode() not in mesh.stored_bytes()


def test_a_wrong_invite_is_refused_with_its_reason(mesh, machine):
    invite = Invite.from_code(mesh.invite("laptop"))

    def refusal(code, expect=1):
        return machine.run("mesh", "add", code, expect=expect).stderr

    assert "not the expected" in refusal(replace(invite, hub_fingerprint=bytes(32)).code)
    assert "does not know this invite" in refusal(replace(invite, secret=b"guess").code)
    assert "not an AgentX mesh port" in refusal(replace(invite, address=mesh.hub.authority).code)
    assert "not a whole invite" in refusal(invite.code[:-9], expect=2)

    stored = mesh.owner.state / "keys/invites.json"
    invites = json.loads(stored.read_text())
    invites["invites"][0]["expiresAt"] -= 24 * 3600 * 1000
    stored.write_text(json.dumps(invites))
    assert "has expired" in refusal(invite.code)
    assert not (machine.state / "mesh.json").exists()


def test_a_name_is_given_once_unless_the_machine_is_replaced(mesh, new_machine):
    old = new_machine()
    old.answered()
    mesh.join("laptop", machine=old)
    for taken in ("laptop", "hub"):
        assert "another name" in mesh.owner.run("mesh", "invite", taken, expect=1).stderr
    new = new_machine()
    new.answered()
    new.run("mesh", "add", mesh.invite("laptop", "--replace"))
    new.launch("report")
    old.until_logged("does not list this machine's key")
    mesh.until_requests(2)


def test_a_proposal_holds_only_as_far_as_the_machines_user_agrees(mesh, machine, new_machine):
    proposal = ("--share", "activity", "--allow-control", "--allow-admin")
    terminal, keyboard = pty.openpty()
    # The level, control, admin, joining and the service.
    os.write(terminal, b"y\nn\ny\ny\nn\n")
    command = (AGENTX, "mesh", "add", mesh.invite("laptop", *proposal))
    asked = machine.spawn(*command, stdin=keyboard, stdout=subprocess.PIPE).communicate()[0]
    os.close(terminal), os.close(keyboard)
    assert b"Install a service" in asked
    scripted = new_machine()
    scripted.run("mesh", "add", mesh.invite("server", *proposal), "--yes")
    terms = [json.loads((each.state / "mesh.json").read_text()) for each in (machine, scripted)]
    assert [(t["share"], t["grants"]) for t in terms] == [
        ("activity", ["admin"]),
        ("activity", ["control", "admin"]),
    ]


def test_a_pasted_key_needs_no_invite_and_no_file(mesh, machine):
    printed = machine.run("mesh", "key", "nas").stdout
    variables = dict(line.split("=", 1) for line in printed.splitlines())
    link = ("--to", mesh.ingest, "--fingerprint", identity_of(mesh.owner, "hub").fingerprint)
    assert "holds no key" in machine.run("report", *link, expect=1).stderr
    (machine.home / "key").write_text(printed.splitlines()[0] + "\r\n")
    machine.answered()
    machine.launch("report", *link, "--key-file", "key", "--share", "full")
    machine.until_logged("does not list this machine's key")

    mesh.hub.stop()
    mesh.owner.env["AGENTX_MACHINES"] = variables["AGENTX_MACHINES"]
    mesh.start()
    mesh.until("nas", state="up", share="full")
    mesh.until_requests(1)
    assert "AGENTX_MACHINES" in mesh.owner.run("mesh", "remove", "nas", expect=1).stderr


def test_a_reporter_tells_nothing_to_a_hub_with_another_fingerprint(mesh, machine):
    machine.env["AGENTX_REPORT_KEY"] = machine.run("mesh", "key", "x").stdout.split()[0]
    machine.launch("report", "--to", mesh.ingest, "--fingerprint", stranger().fingerprint)
    machine.until_logged("It is another machine")


def test_deleting_an_entry_cuts_the_link_and_keeps_the_data(mesh, machine):
    session = machine.answered()
    session.set_status("busy")
    mesh.join("laptop", machine=machine)
    mesh.edit_keys(lambda entries: entries.pop("laptop"))
    machine.until_logged("does not list this machine's key")
    machine.answered()
    page = mesh.hub.until("/api/machines", lambda page: page["former"])
    assert (names(page), page["former"][0]["name"]) == (["hub"], "laptop")
    assert mesh.hub.post(session.id)["status"] == "offline"
    assert mesh.hub.get("/api/cost")["total"]["requests"] == 1


def test_retiring_keeps_the_history_and_removing_erases_it(mesh, machine):
    machine.answered("canary")
    mesh.join("laptop", "--share", "full", machine=machine)
    mesh.owner.run("mesh", "retire", "laptop")
    machine.until_logged("does not list this machine's key")
    mesh.hub.until("/machines", lambda page: "retired" in page)
    assert "retired" in mesh.owner.run("mesh", "list").stdout
    assert list(mesh.owner.cost("--fleet", "--by", "machine")["machines"]) == ["laptop"]

    mesh.owner.run("mesh", "remove", "laptop")
    mesh.hub.until("/api/machines", lambda page: not page["former"])
    assert mesh.hub.get("/api/cost?range=all")["total"]["requests"] == 0
    assert b"canary" not in mesh.stored_bytes()
    assert "No machine is named" in mesh.owner.run("mesh", "remove", "laptop", expect=1).stderr


def test_a_machine_renamed_in_the_keys_file_keeps_its_history(mesh, machine):
    machine.answered()
    mesh.join("laptop", machine=machine)
    mesh.edit_keys(lambda entries: entries["laptop"].update(name="desk"))
    mesh.until("desk", state="up")
    assert [row["name"] for row in mesh.hub.get("/api/cost?by=machine")["rows"]] == ["desk"]
    assert mesh.hub.get("/api/machines")["former"] == []


@pytest.mark.parametrize(
    ("break_it", "cause"),
    [
        (lambda text: text[:-5], "not valid JSON"),
        (lambda text: text.replace('"name"', '"shar": "metadata", "name"'), "unknown field `shar`"),
        (lambda text: text.replace('"sha256": "', '"sha256": "z'), "64 hexadecimal digits"),
        (lambda text: text.replace('"name"', '"share": "all", "name"'), "metadata, activity, full"),
        (lambda text: "", "machines.json is empty"),
    ],
    ids=["cut off", "misspelt cap", "wrong hash", "unknown level", "emptied"],
)
def test_a_broken_keys_file_admits_nobody_new_and_purges_nothing(
    mesh, new_machine, break_it, cause
):
    machine, code = mesh.join("laptop"), mesh.invite("server")
    good = mesh.keys_file.read_text()
    mesh.keys_file.write_text(break_it(good))
    mesh.hub.until("/", lambda page: cause in page)
    for command in (("mesh", "list"), ("daemon", "status")):
        assert cause in mesh.owner.run(*command).stderr
    assert "cannot update its keys file" in new_machine().run("mesh", "add", code, expect=1).stderr
    assert cause in mesh.owner.run("mesh", "remove", "laptop", expect=1).stderr
    machine.answered()
    mesh.until_requests(1)

    mesh.keys_file.write_text(good)
    new_machine().run("mesh", "add", code)
    assert sorted(names(mesh.hub.get("/api/machines"))) == ["hub", "laptop", "server"]


def test_a_cloned_key_is_refused_and_shown(mesh, new_machine):
    original, clone = mesh.join("laptop"), new_machine()
    shutil.copytree(original.state / "keys", clone.state / "keys")
    shutil.copy(original.state / "mesh.json", clone.state)
    clone.answered()
    clone.launch("report")
    clone.until_logged("one home is a copy of the other")
    mesh.until("laptop", state="up", is_cloned=True)
    assert mesh.hub.get("/api/cost")["total"]["requests"] == 0

    clone.run("mesh", "leave")
    clone.run("mesh", "add", mesh.invite("clone"))
    mesh.until_requests(1)


def test_mesh_commands_tell_the_truth_about_a_node_that_reports_by_its_options(mesh, machine):
    machine.answered("canary")
    machine.run("mesh", "add", mesh.invite("laptop"))
    machine.env["AGENTX_REPORT_KEY"] = machine.run("mesh", "key", "x").stdout.split()[0]
    link = ("--to", mesh.ingest, "--fingerprint", identity_of(mesh.owner, "hub").fingerprint)
    machine.launch("report", *link, "--share", "full", "--allow-admin")
    machine.until_logged("does not list this machine's key")

    assert "canary" in machine.run("mesh", "preview").stdout
    listed = machine.run("mesh", "list").stdout
    assert f"Reporting to {mesh.ingest} · full" in listed
    assert "Grants: admin." in listed
    for change in (["share", "metadata"], ["grant"], ["leave"], ["add", mesh.invite("other")]):
        assert "follows only its own options" in machine.run("mesh", *change, expect=1).stderr

    machine.run("daemon", "stop")
    assert "canary" not in machine.run("mesh", "preview").stdout


def test_history_goes_with_the_key_when_names_are_swapped_or_reused(mesh, new_machine):
    def until_requests(counts):
        mesh.hub.until(
            "/api/cost?by=machine",
            lambda page: {r["name"]: r["spend"]["requests"] for r in page["rows"]} == counts,
        )

    for name, count in (("a", 1), ("b", 2)):
        machine = new_machine()
        for _ in range(count):
            machine.answered()
        mesh.join(name, machine=machine).reporter.terminate()

    mesh.edit_keys(lambda entries: (entries["a"].update(name="b"), entries["b"].update(name="a")))
    until_requests({"a": 2, "b": 1})
    mesh.edit_keys(lambda entries: (entries.pop("b"), entries["a"].update(name="b")))
    until_requests({"b": 2, "b-former-1": 1})


def test_no_leftover_invite_brings_a_retired_machine_back(mesh, new_machine):
    def refusal(code):
        return new_machine().run("mesh", "add", code, expect=1).stderr

    spare = mesh.invite("laptop", "--replace")
    new_machine().run("mesh", "add", mesh.invite("laptop"))
    assert "does not know this invite" in refusal(spare)
    spare = mesh.invite("laptop", "--replace")
    mesh.owner.run("mesh", "retire", "laptop")
    assert "does not know this invite" in refusal(spare)
    assert "laptop is retired" in mesh.owner.run("mesh", "invite", "laptop", expect=1).stderr

    new_machine().run("mesh", "add", mesh.invite("laptop", "--replace"))
    mesh.until("laptop")


def test_only_the_owner_is_told_what_is_wrong_with_the_keys_file(mesh):
    viewer = mesh.owner.run("token", "create", "wall").stdout.strip()
    mesh.keys_file.write_text("{")
    mesh.hub.until("/api/machines", lambda page: page["problems"])
    assert mesh.hub.request("/api/machines", token=viewer).json()["problems"] == []


def test_a_name_is_the_same_however_its_accents_are_typed(mesh, machine):
    composed, apart = "caf\u00e9", "cafe\u0301"
    machine.run("mesh", "add", mesh.invite(apart))
    mesh.until(composed)
    mesh.edit_keys(lambda entries: entries[composed].update(name=apart))
    mesh.owner.run("mesh", "remove", composed)
    assert json.loads(mesh.keys_file.read_text())["machines"] == []
