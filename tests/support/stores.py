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


def index_in_pieces(home, paths, random, restarts):
    """Writes the files again in random appends, and indexes after each."""
    unwritten = {path: path.read_bytes() for path in sorted(paths)}
    for path in unwritten:
        path.unlink()

    def append(path, count):
        with path.open("ab") as file:
            file.write(unwritten[path][:count])
        unwritten[path] = unwritten[path][count:]

    for _ in range(restarts):
        path = random.choice(list(unwritten))
        count = random.randint(0, len(unwritten[path]) // 3)
        # Half the cuts fall at the end of a line, just before or after its newline.
        if random.random() < 0.5:
            count = max(0, unwritten[path].find(b"\n", count)) + random.randint(0, 1)
        append(path, count)
        index(home)
    for path in unwritten:
        append(path, len(unwritten[path]))
    index(home)
