async def canvas(visit):
    return {}


async def scene(visit):
    return {}
