"""A machine that is away is shown as such within 10 s, returns by itself, and loses nothing."""

import shutil
import signal
import time
from pathlib import Path

import pytest

from agentx_core.clock import DAY_MS
from tests.network.team import PROMISED_SECONDS, kill

pytestmark = pytest.mark.network


def test_a_refused_connection_is_shown_and_outlasted(team):
    team.start()
    session = team.begin_session()
    team.dialled.host.refuse()
    # Only the side that dials can tell a refusal from a loss.
    team.until("unreachable", "Connection refused" if team.listens else "lost")
    team.check_pages_while_away(session)
    team.work()
    team.dialled.host.mend()
    team.until("up")
    team.until_exact()
    team.until_shown(session, "working")


def test_dropped_packets_are_noticed_and_outlasted(team):
    team.start()
    session = team.begin_session()
    team.laptop.host.drop()
    team.until("unreachable")
    team.check_pages_while_away(session)
    team.work()
    team.laptop.host.mend()
    team.until("up")
    team.until_exact()
    team.until_shown(session, "working")


def test_a_frozen_machine_is_doubted_then_unreachable_and_returns_when_it_thaws(team):
    team.start()
    session = team.begin_session()
    team.reporter.send_signal(signal.SIGSTOP)
    deadline = time.monotonic() + PROMISED_SECONDS
    assert team.hub.request("/api/refresh", "POST").status == 200
    team.until("checking")
    team.until("unreachable", seconds=deadline - time.monotonic())
    team.check_pages_while_away(session)
    team.work()
    team.reporter.send_signal(signal.SIGCONT)
    assert not team.until("up")["is_cloned"]
    team.until_exact()
    team.until_shown(session, "working")


def begin_backfill(team):
    """Leaves the hub with a part of the history, and the rest held up on the wire."""
    team.work(megabytes=80)
    team.laptop.run("index")
    team.join()
    team.laptop.host.stall_after(400_000)
    team.start_reporter()
    team.until_partly_there()
    team.until("up", is_catching_up=True)


def test_a_machine_killed_in_mid_backfill_loses_and_doubles_nothing(team):
    begin_backfill(team)
    kill(team.reporter)
    team.laptop.host.mend()
    team.until("unreachable")
    assert team.is_partly_there()
    team.start_reporter()
    team.until("up")
    team.until_exact()


def test_a_hub_killed_in_mid_backfill_loses_and_doubles_nothing(team):
    begin_backfill(team)
    kill(team.hub.process)
    team.laptop.host.drop()
    team.start_hub()
    team.until("unreachable")
    assert team.is_partly_there()
    team.laptop.host.mend()
    team.until("up")
    team.until_exact()


def test_a_backfill_over_a_slow_link_is_not_taken_for_an_outage(team):
    team.work(megabytes=20)
    team.laptop.run("index")
    team.join()
    team.laptop.host.slow_down("128kbit")
    team.start_reporter()
    team.until_exact()
    assert "lost" not in team.owner.log


def store_of(machine):
    return list(machine.state.glob("node.sqlite*"))


def delete(files):
    for path in files:
        path.unlink()


def test_a_wiped_store_is_sent_again_and_the_hub_keeps_what_the_machine_forgot(team):
    forgotten = team.work(megabytes=6)
    team.start()
    session = team.begin_session()
    kill(team.reporter)
    team.until("unreachable")
    team.check_pages_while_away(session)
    delete([*store_of(team.laptop), *forgotten, session.path])
    shutil.rmtree(team.laptop.claude / "sessions")
    team.work()
    team.start_reporter()
    team.until("up")
    team.until_exact()
    team.until_shown(session, "ended")


def test_work_after_a_store_was_restored_is_not_taken_for_what_the_hub_has_seen(team):
    team.start()
    # A snapshot of the disk, taken while the node runs.
    team.reporter.send_signal(signal.SIGSTOP)
    backup = {path: path.read_bytes() for path in store_of(team.laptop)}
    team.reporter.send_signal(signal.SIGCONT)
    since_backup = team.work(megabytes=6)
    team.until_exact()

    kill(team.reporter)
    team.until("unreachable")
    delete([*store_of(team.laptop), *since_backup])
    for path, content in backup.items():
        path.write_bytes(content)
    # These records get the very numbers that the lost ones had.
    team.work()
    team.start_reporter()
    team.until("up")
    team.until_exact()


def test_a_day_of_work_offline_arrives_when_the_machine_returns(team, tmp_path):
    offset = tmp_path / "clock"
    offset.write_text("+0")
    for machine in (team.owner, team.laptop):
        machine.env |= {
            "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
            "FAKETIME_TIMESTAMP_FILE": str(offset),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
        }
    team.start()
    session = team.begin_session()
    team.laptop.host.drop()
    left = team.until("unreachable")

    offset.with_suffix(".new").write_text("+1d")
    offset.with_suffix(".new").replace(offset)
    team.work(megabytes=6)
    session.at += DAY_MS
    session.set_status("idle")
    team.check_pages_while_away(session)
    assert team.until("unreachable")["heard_at"] == left["heard_at"]

    team.laptop.host.mend()
    back = team.until("up")
    assert back["heard_at"] - left["heard_at"] > DAY_MS
    assert not back["is_clock_off"]
    team.until_exact()
    team.until_shown(session, "idle")
