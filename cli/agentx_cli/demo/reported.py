"""The demo's agent that reports itself with events."""

from collections.abc import Mapping

from agentx_client import Agent, Sender


def queue_events(env: Mapping[str, str]) -> None:
    """The node takes them when it starts."""
    agent = Agent("research-agent", "Research Agent", Sender(env=env))
    for kind, name, event in (
        ("application", "Web search", "application.connected"),
        ("skill", "Summarise sources", "skill.updated"),
    ):
        entity = {"type": kind, "id": name.lower().replace(" ", "-"), "name": name}
        agent.emit(event, entity=entity)
    with agent.run("Compare checkout flows", projectId="storefront") as run:
        run.progress("Read 12 pages", model="claude-haiku-5-5", input=41_000, output=1900)
        run.result = "Three of the four shops ask for the address before the payment method."
