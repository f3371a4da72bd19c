"""Collectors read what an agent client leaves on disk. They never write to it."""

from agentx_core.home import Home
from agentx_core.settings import Settings
from agentx_node.collectors.base import Collector
from agentx_node.collectors.claude_code import ClaudeCode


def all_collectors(home: Home, settings: Settings) -> list[Collector]:
    return [ClaudeCode(home.env, settings)]
