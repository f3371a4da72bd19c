class Codex:
    agent, roots = "codex", []

    def __init__(self, env, settings): ...
    def watched(self):
        return []

    def find(self, under=None):
        return iter(())

    def presence(self):
        return []
