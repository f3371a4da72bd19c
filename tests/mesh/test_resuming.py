import shutil

import pytest


@pytest.mark.parametrize("mishap", ["wiped", "restored"])
def test_the_hub_catches_up_with_a_store_that_went_back(machine, mishap):
    store, backup = machine.state / "node.sqlite", machine.home / "backup"
    machine.answered()
    machine.serve().stop()
    shutil.copy(store, backup)
    forgotten = machine.answered()
    forgotten.set_status("busy")
    machine.serve().stop()

    shutil.rmtree(machine.claude / "sessions")
    forgotten.path.unlink()
    store.unlink() if mishap == "wiped" else shutil.copy(backup, store)
    new = machine.answered()
    hub = machine.serve()
    assert hub.get("/api/cost")["total"]["requests"] == 3
    assert [hub.post(session.id)["status"] for session in (forgotten, new)] == ["done", "done"]
