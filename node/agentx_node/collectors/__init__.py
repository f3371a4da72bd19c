"""Collectors read what an agent client leaves on disk. They never write to it."""

from agentx_core.home import Home
from agentx_core.settings import Settings
from agentx_node.collectors.base import Collector
from agentx_node.collectors.claude_code import ClaudeCode
from agentx_node.collectors.codex import Codex
from agentx_node.collectors.gemini_cli import GeminiCli
from agentx_node.collectors.opencode import Opencode

COLLECTORS = (ClaudeCode, Codex, GeminiCli, Opencode)


def all_collectors(home: Home, settings: Settings) -> list[Collector]:
    return [collector(home.env, settings) for collector in COLLECTORS]
