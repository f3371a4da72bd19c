async def ai_tools(visit):
    return {}
