"""A hub and its machines, as real processes on loopback."""

import json
import socket


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Mesh:
    def __init__(self, new_machine, *options):
        self._new_machine, self._options = new_machine, options
        self.owner = new_machine()
        self.owner.env["AGENTX_NAME"] = "hub"
        self.keys_file = self.owner.state / "machines.json"
        self.ingest = f"127.0.0.1:{free_port()}"
        self.start()

    def start(self):
        host, port = self.ingest.split(":")
        ingest = ("--ingest-host", host, "--ingest-port", port)
        self.hub = self.owner.serve("hub", *ingest, *self._options)

    def invite(self, name, *options):
        return self.owner.run("mesh", "invite", name, *options).stdout.strip()

    def join(self, name, *options, machine=None, listens=False):
        """A machine that has joined and whose `reporter` is up."""
        machine = machine or self._new_machine()
        listen = ("--listen", f"127.0.0.1:{free_port()}") if listens else ()
        machine.run("mesh", "add", self.invite(name), *options, *listen)
        machine.reporter = machine.launch("report")
        self.until(name, state="up", is_catching_up=False)
        return machine

    def until(self, name, holds=lambda line: True, **expected):
        """The machine's line on Running now, once it is as expected."""

        def found(page):
            lines = (line for line in page["machines"] if line["name"] == name)
            return next((x for x in lines if expected.items() <= x.items() and holds(x)), None)

        return found(self.hub.until("/api/machines", found))

    def until_requests(self, count):
        return self.hub.until("/api/cost?range=all", lambda c: c["total"]["requests"] == count)

    def edit_keys(self, change):
        """As a person would, in place. `change` gets the entries by name."""
        entries = {
            entry["name"]: entry for entry in json.loads(self.keys_file.read_text())["machines"]
        }
        change(entries)
        self.keys_file.write_text(json.dumps({"machines": list(entries.values())}))

    def stored_bytes(self):
        """All that the hub has on disk and has logged."""
        files = (path for path in self.owner.home.rglob("*") if path.is_file())
        return b"".join(path.read_bytes() for path in files if ".claude" not in path.parts)
