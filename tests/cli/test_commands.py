import csv
import io
import re
import subprocess
import sys

import pytest

from agentx_core.clock import DAY_MS
from tests.support.machine import CASES


def test_cost_prints_a_table_and_names_what_has_no_price(machine):
    machine.env["CLAUDE_CONFIG_DIR"] = str(CASES / "model-names/.claude")
    table = machine.run("cost", "--range", "all", "--by", "model").stdout
    assert re.search(r"^claude-opus-4-97 +1 +30 +120 +0 +2,000 +unpriced$", table, re.M)
    assert re.search(r"^Total +4 .* \$0\.01\+$", table, re.M)
    assert "leaves out 2 requests with no price" in table


@pytest.mark.parametrize(
    ("by", "names"),
    [
        ("day", ["2025-11-01", "2025-11-02", "2025-11-03"]),
        ("week", ["2025-10-27", "2025-11-03"]),
        ("month", ["2025-11"]),
        ("project", ["lantern"]),
        ("branch", ["main"]),
        ("agent", ["claude-code"]),
    ],
)
def test_cost_splits_add_up(machine, by, names):
    machine.env |= {"CLAUDE_CONFIG_DIR": str(CASES / "clocks-go-back/.claude")}
    machine.write("agentx.json", {"timezone": "America/New_York"})
    printed = machine.run("cost", "--range", "all", "--by", by, "--csv").stdout
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert [row[by] for row in rows] == names
    assert sum(int(row["output"]) for row in rows) == 2040


def test_the_range_counts_back_from_today(machine):
    for days in (0, 10, 40):
        machine.answered(ago_ms=days * DAY_MS + 2000)
    counted = [machine.cost("--range", days)["total"]["requests"] for days in ("7", "30", "all")]
    assert counted == [1, 2, 3]


def test_names_are_inert_in_a_spreadsheet_and_a_terminal(machine):
    machine.answered(cwd="/src/=HYPERLINK(1)", branch="\x1b[2Jmain")
    assert "\n'=HYPERLINK(1)," in machine.run("cost", "--by", "project", "--csv").stdout
    assert "?[2Jmain" in machine.run("cost", "--by", "branch").stdout


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["--range", "0"], "number of days"),
        (["--timezone", "Mars/Base"], "Europe/Paris"),
        (["--json", "--csv"], "not both"),
        (["--config", "absent.json"], "does not exist"),
    ],
)
def test_wrong_usage_exits_with_2(machine, arguments, remedy):
    assert remedy in machine.run("cost", *arguments, expect=2).stderr


def test_cost_loads_no_heavy_library(machine):
    machine.answered()
    command = [sys.executable, "-X", "importtime", "-m", "agentx_cli", "cost"]
    imports = subprocess.run(command, env=machine.env, capture_output=True, text=True).stderr
    loaded = set(re.findall(r"\| +(\w+)", imports))
    assert "sqlite3" in loaded
    assert not loaded & {"grpc", "aiohttp", "google", "rich", "asyncio"}


def test_settings_never_come_from_the_working_folder(machine):
    (machine.home / "agentx.json").write_text("{broken")
    assert machine.run("cost").stderr == ""
    assert "not valid JSON" in machine.run("--config", "agentx.json", "cost").stderr


def test_index_says_what_it_holds(machine):
    printed = machine.lay("resume-fork").run("index").stdout
    assert printed == "Up to date: 2 sessions, 4 runs, 7 requests.\n"


def test_doctor_says_what_was_found_and_skipped(machine):
    machine.env["CLAUDE_CONFIG_DIR"] = str(CASES / "damaged-text/.claude")
    report = machine.run("doctor").stdout
    assert f"{machine.claude}: not there" in report
    assert "damaged-text/.claude: 1 transcript" in report
    assert re.search(r"4e5e395a\S+jsonl: 1 damaged line", report)


def test_open_gives_a_new_link_and_a_second_agentx_uses_the_first(machine):
    assert "not running" in machine.run("open", expect=1).stderr
    hub = machine.serve()
    for command in (["open", "--no-open"], ["--no-open"]):
        link = machine.run(*command).stdout.split()[-1]
        assert hub.request(link.removeprefix(hub.url), token=None).status == 303
    hub.stop()
    assert "not running" in machine.run("daemon", "status", expect=1).stderr


def test_bash_completes_options(machine):
    script = machine.run("completion", "bash").stdout
    machine.env["PATH"] += f":{sys.prefix}/bin"
    typed = "COMP_WORDS=(agentx cost --by br) COMP_CWORD=3; _agentx_completion agentx"
    typed += "; echo $COMPREPLY"
    shell = subprocess.run(
        ["bash", "-c", f"{script}\n{typed}"], env=machine.env, capture_output=True
    )
    assert shell.stdout == b"branch\n"
