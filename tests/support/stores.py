"""Indexing without a process, for tests that try many inputs."""

from agentx_core.home import Home
from agentx_core.settings import Settings
from agentx_core.store.database import Store
from agentx_core.store.spend import total_spend
from agentx_node.index.indexer import Indexer


def index(user_folder):
    """Start, catch up and stop, as a restart would. Returns the total spend."""
    home = Home.open({"HOME": str(user_folder)})
    with Store(home.node_store) as store:
        indexer = Indexer(home, Settings(), store)
        found = indexer.find()
        list(indexer.spend(found))
        list(indexer.timeline(found))
        assert indexer.problems() == []
        return total_spend(store.db)


def contents(user_folder):
    """All that the store says, apart from the order in which it learnt it."""
    accidental = {"seq", "transcript", "resume_command"}
    with Store(user_folder / ".agentx/node.sqlite") as store:
        return {
            table: sorted(
                repr({k: v for k, v in dict(row).items() if k not in accidental | more})
                for row in store.db.execute(f"SELECT * FROM {table}")
            )
            for table, more in {
                **dict.fromkeys(("sessions", "runs", "usage", "spend"), frozenset()),
                "steps": {"id"},
            }.items()
        }
