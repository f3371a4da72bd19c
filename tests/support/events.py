import datetime as dt
import itertools
import json

_numbers = itertools.count()


def envelope(kind, second=0, actor="researcher", **fields):
    at = dt.datetime.now(dt.UTC).replace(minute=0, second=0, microsecond=0)
    return {
        "eventId": f"event-{next(_numbers)}",
        "eventType": kind,
        "occurredAt": (at + dt.timedelta(seconds=second - 3600)).isoformat(),
        "actor": {"type": "agent", "id": actor, "name": f"The {actor}"},
        **fields,
    }


def send(hub, body, path="/api/events", **credential):
    data = body if isinstance(body, bytes) else json.dumps(body)
    kind = "x-protobuf" if isinstance(body, bytes) and path.startswith("/v1") else "json"
    headers = {"Content-Type": f"application/{kind}"}
    return hub.request(path, "POST", headers=headers, body=data, **credential)
