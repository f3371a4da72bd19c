def read_scene(db, request, now):
    raise NotImplementedError
