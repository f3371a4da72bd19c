import pytest

from agentx_core.prices.table import Prices

NOW = 1_798_000_000_000


def usd(model, fresh=1000, output=0, read=0, write=0, write_1h=0, searches=0, fast=0, us_only=0):
    counts = (fresh, output, read, write, write_1h, searches, fast, us_only)
    cost, _ = Prices({}).cost(model, NOW, *counts)
    return None if cost is None else cost / 1e9


@pytest.mark.parametrize(
    "model",
    [
        "claude-sonnet-4-5",
        "claude-sonnet-4-5-20250929",
        "claude-sonnet-4-5@20250929",
        "claude-sonnet-4-5[1m]",
        "Claude-Sonnet-4.5",
        "anthropic/claude-sonnet-4.5",
        "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-sonnet-4-5-v1:0",
        "anthropic.claude-3-5-sonnet-20241022-v2:0",
        "claude-3-5-sonnet-v2@20241022",
        "claude-sonnet-4-20250514",
    ],
)
def test_a_model_has_its_price_however_it_is_spelt(model):
    assert usd(model) == 0.003


@pytest.mark.parametrize(
    "model", ["claude-opus-4-10", "claude-sonnet-4-5-mini", "my-claude-opus-5", "opus", ""]
)
def test_a_similar_name_borrows_no_price(model):
    assert usd(model) is None


def test_each_request_is_priced_by_its_own_size_and_mode():
    assert usd("claude-haiku-5-5", fresh=1, read=99_999) == pytest.approx(0.00100009)
    assert usd("claude-haiku-5-5", fresh=2, read=99_999) == pytest.approx(0.00500095)
    assert usd("claude-opus-4-6", fresh=300_000) == 1.5
    assert usd("claude-opus-4-7", fast=1) == 0.03
    assert usd("claude-opus-5-6", us_only=1, searches=2) == 0.0244
    assert usd("claude-opus-5-6", fresh=0, write=1000, write_1h=400) == 0.0062


@pytest.mark.parametrize(
    "model", ["claude-3-7-sonnet-20250219", "claude-3-5-haiku", "claude-opus-5"]
)
def test_a_one_hour_cache_write_costs_twice_the_input(model):
    assert usd(model, fresh=0, write=1000, write_1h=1000) == 2 * usd(model)


def test_caching_saves_what_reads_spare_less_what_writes_add():
    _, saved = Prices({}).cost("claude-haiku-4-5", NOW, 0, 0, 10_000, 1000, 0, 0, 0, 0)
    assert saved == 9_000_000 - 250_000


def test_a_custom_price_reprices_history_whose_files_are_gone(machine):
    session = machine.answered(model="local-coder")
    hub = machine.serve()
    assert hub.post(session.id)["cost_usd"] is None
    session.path.unlink()

    rates = {"input": 0, "output": 1000, "cacheRead": 0, "cacheCreate": 0}
    machine.write("pricing/custom.json", {"Local-Coder": rates})
    post = hub.post(session.id, lambda post: post["cost_usd"])
    assert post["cost_usd"] == post["session"]["output_tokens"] / 1000
    assert machine.cost()["total"]["cost_usd"] == post["cost_usd"]
    hub.until("/api/cost", lambda page: page["total"]["cost_usd"] == post["cost_usd"])

    (machine.state / "pricing/custom.json").unlink()
    assert machine.cost()["total"]["cost_usd"] is None


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ('{"local": {"input": 1,}}', "line 1, column"),
        ('{"local": {"input": 1}}', "`output`"),
        ('{"local": {"input": -1, "output": 1}}', "USD per million"),
        ('{"local": {"input": 1, "output": 1, "cache_read": 1}}', "`cache_read` is not one of"),
    ],
)
def test_a_broken_price_file_keeps_the_last_good_prices(machine, broken, cause):
    machine.answered(model="local")
    machine.write("pricing/custom.json", {"local": {"input": 1, "output": "2.5"}})
    good = machine.cost()["total"]["cost_usd"]
    machine.write("pricing/custom.json", broken)
    assert cause in machine.run("cost").stderr
    assert machine.cost()["total"]["cost_usd"] == good > 0
