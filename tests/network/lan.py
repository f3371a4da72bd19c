"""A local network of scratch machines: a namespace each, and a cable to one bridge.

A namespace is held by a process rather than by a name, so tests cannot collide or leave any behind.
"""

import ctypes
import itertools
import os
import subprocess
from contextlib import ExitStack

CLONE_NEWNET = 0x40000000
TOOLS = {"PATH": f"/usr/sbin:/sbin:{os.defpath}"}


class Namespace:
    def __init__(self, closing):
        # It ends with its input, and so with the test run, however that ends.
        holder = ("unshare", "--net", "sh", "-c", "echo ready && exec cat")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = closing.enter_context(subprocess.Popen(holder, env=TOOLS, **pipes))
        assert process.stdout.readline() == b"ready\n"
        self.pid, self.path = process.pid, f"/proc/{process.pid}/ns/net"
        self.prefix = ["nsenter", f"--net={self.path}"]

    def ip(self, *commands):
        self._run("ip", "-batch", "-", script="\n".join(commands))

    def nft(self, script):
        self._run("nft", "-f", "-", script=script)

    def _run(self, *command, script):
        subprocess.run([*self.prefix, *command], input=script, text=True, env=TOOLS, check=True)


class Host(Namespace):
    """A machine's place on the network, and what can go wrong there."""

    def __init__(self, closing, switch, addresses):
        super().__init__(closing)
        self._addresses, self.address = addresses, next(addresses)
        cable = f"cable{self.pid}"
        switch.ip(
            f"link add name {cable} type veth peer name eth0 netns {self.pid}",
            f"link set {cable} master lan up",
        )
        self.ip("link set lo up", f"address add {self.address}/24 dev eth0", "link set eth0 up")

    def move(self):
        """As when a lease runs out."""
        old, self.address = self.address, next(self._addresses)
        self.ip(f"address del {old}/24 dev eth0", f"address add {self.address}/24 dev eth0")

    def refuse(self):
        self._filter(input="iifname eth0 meta l4proto tcp reject with tcp reset")

    def drop(self):
        self._filter(input="iifname eth0 drop", output="oifname eth0 drop")

    def stall_after(self, size):
        """Holds a transfer at a known point, however fast the machine is."""
        self._filter(output=f"oifname eth0 meta l4proto tcp quota over {size} bytes drop")

    def slow_down(self, rate):
        queue = f"qdisc add dev eth0 root tbf rate {rate} burst 4kb latency 400ms"
        self._run("tc", "-batch", "-", script=queue)

    def mend(self):
        self._filter()

    def _filter(self, **rules):
        chains = (
            f"chain {hook} {{ type filter hook {hook} priority 0; {rule}; }}\n"
            for hook, rule in rules.items()
        )
        self.nft(f"flush ruleset\ntable inet faults {{\n{''.join(chains)}}}\n")


class Lan(ExitStack):
    def __init__(self, new_machine):
        super().__init__()
        self.scratch = new_machine
        # A range kept for documentation, which leads nowhere.
        self._addresses = (f"192.0.2.{number}" for number in itertools.count(10))
        self._switch = Namespace(self)
        self._switch.ip("link add name lan type bridge mcast_snooping 0", "link set lan up")

    def machine(self):
        machine = self.scratch()
        machine.host = Host(self, self._switch, self._addresses)
        machine.prefix = machine.host.prefix
        return machine

    def sit_at(self, machine):
        """The test's own requests start there, so that no fault comes between it and the Hub."""
        self.callback(_enter, self.enter_context(open("/proc/thread-self/ns/net")))  # noqa: SIM115
        with open(machine.host.path) as namespace:
            _enter(namespace)


def _enter(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "Cannot enter a network namespace")
