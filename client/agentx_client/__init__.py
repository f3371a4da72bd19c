"""Reports an agent's work to AgentX. It uses only the standard library.

agent = Agent("research-agent", "Research Agent")
with agent.run("Collect sources") as run:
    run.progress("Read 12 pages")
    run.result = "Found four competitors."
"""

from agentx_client.agent import Agent, Run
from agentx_client.sending import Refused, Sender

__all__ = ["Agent", "Refused", "Run", "Sender"]
