from typing import Any, BinaryIO

import click

from agentx_cli.commands.options import home
from agentx_cli.output import note
from agentx_core.errors import AgentXError


@click.command()
@click.argument("event_type", required=False)
@click.option("--actor", metavar="ID", help="The agent's stable id.")
@click.option("--name", default="", help="What the agent is called.")
@click.option("--run", "correlationId", metavar="ID", help="The run's correlationId.")
@click.option("--task", metavar="ID", help="The task that the event is about.")
@click.option("--project", "projectId", metavar="NAME")
@click.option("--title")
@click.option("--message")
@click.option("--status")
@click.option("--file", type=click.File("rb"), default="-", help="Envelopes to send, as JSON.")
def emit(
    event_type: str | None,
    actor: str | None,
    name: str,
    task: str | None,
    file: BinaryIO,
    **fields: Any,
) -> None:
    """Report an event to this machine's node, or queue it while that is away.

    With no EVENT_TYPE, sends the envelope, or the array of them, on standard input.
    """
    from agentx_client import Agent, Refused, Sender
    from agentx_core.json_file import parse_json

    if (event_type is None) != (actor is None) or (event_type is None and file.isatty()):
        raise click.UsageError("Give an event type and --actor, or envelopes on standard input.")
    sender = Sender(env={**home().env, "AGENTX_HOME": str(home().path)})
    try:
        if event_type and actor:
            fields["entity"] = task and {"type": "task", "id": task}
            given = {field: value for field, value in fields.items() if value is not None}
            is_sent = Agent(actor, name, sender).emit(event_type, **given)
        else:
            read = parse_json(file.read(), "The input", object)
            is_sent = sender.send(read if isinstance(read, list) else [read])
    except (Refused, ValueError) as error:
        raise AgentXError(str(error)) from error
    if not is_sent:
        note("The node is away, so this is queued. It is checked and taken when the node is back.")
