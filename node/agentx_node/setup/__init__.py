async def read_setup(node, request):
    raise NotImplementedError
