"""The made-up work that the demo's agents do."""

from typing import NamedTuple


class Task(NamedTuple):
    project: str
    branch: str
    title: str
    prompt: str
    file: str
    result: str


TASKS = (
    Task(
        "shop",
        "fix/cart-total",
        "Fix the cart total for multi-item orders",
        "Orders with a quantity above one are undercharged. Find out why and fix it.",
        "src/cart/totals.py",
        "`total()` summed unit prices and ignored **quantity**. It now multiplies first, and "
        "rounds once at the end.\n\n- Added a test for mixed quantities\n- All 214 tests pass",
    ),
    Task(
        "api",
        "feat/rate-limits",
        "Add rate limits to the public API",
        "Limit each API key to 600 requests a minute, and answer 429 with Retry-After.",
        "src/gateway/limits.py",
        "Each key now gets a token bucket of **600 requests a minute**. Over that, the gateway "
        "answers `429` with `Retry-After`.\n\n| Plan | Burst |\n|---|---|\n| Free | 20 |\n"
        "| Team | 200 |",
    ),
    Task(
        "infra",
        "main",
        "Find why the nightly backup is slow",
        "The nightly backup went from 12 minutes to over an hour. What changed?",
        "backup/policy.yaml",
        "The `events` table lost its partitioning in last week's migration, so every run dumps "
        "all 90 GB. With partitions restored, the dump is back to **11 minutes**.",
    ),
    Task(
        "docs",
        "release/4.2",
        "Write the 4.2 release notes",
        "Draft release notes from everything merged since 4.1.",
        "releases/4.2.md",
        "The notes cover 31 merged changes under three headings:\n\n1. Saved carts\n"
        "2. Faster search\n3. One breaking change to webhooks, with its upgrade step",
    ),
    Task(
        "mobile",
        "fix/offline-sync",
        "Stop duplicate orders after a reconnect",
        "Some orders are sent twice when the phone comes back online.",
        "app/sync/outbox.ts",
        "The outbox retried without an idempotency key. Each order now gets one when it is "
        "queued, so a retry returns the first order instead of making a second.",
    ),
    Task(
        "shop",
        "feat/search",
        "Make product search tolerate typos",
        "Searching for 'hedphones' finds nothing. Add fuzzy matching without slowing search.",
        "src/search/query.py",
        "Search falls back to trigram matching when the exact query finds nothing. The slowest "
        "query in the benchmark takes **38 ms**, up from 31.",
    ),
    Task(
        "api",
        "chore/postgres-18",
        "Upgrade the test database to PostgreSQL 18",
        "Move CI to PostgreSQL 18 and fix whatever breaks.",
        "ci/services.yaml",
        "CI runs on 18. Two queries relied on an implicit sort order and now say `ORDER BY`.",
    ),
)

FOLLOW_UPS = (
    ("Add a test for the edge case too.", "Added, and it fails without the change."),
    ("Update the changelog.", "The changelog has a new entry under **Unreleased**."),
    ("Is anything else affected?", "No. I checked all four callers, and none relies on that."),
)
