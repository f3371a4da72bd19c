async def setup(visit):
    return {}
