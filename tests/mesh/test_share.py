import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentx_proto.share import limit
from agentx_proto.v1 import mesh_pb2 as pb

MESSAGES = pb.DESCRIPTOR.message_types_by_name


def marked(field):
    return field.GetOptions().Extensions[pb.share]


def filled(message, random, needs=pb.METADATA):
    """Every text names the level that it needs."""
    for field in message.DESCRIPTOR.fields:
        level, value = max(needs, marked(field)), getattr(message, field.name)
        if random.random() < 0.3:
            continue
        if field.message_type:
            filled(value.add() if field.is_repeated else value, random, level)
        elif field.type == field.TYPE_STRING:
            text = f"needs{level}"
            value.append(text) if field.is_repeated else setattr(message, field.name, text)
    return message


def test_every_field_has_a_share_level():
    fields = [field for message in MESSAGES.values() for field in message.fields]
    assert [field.full_name for field in fields if not marked(field)] == []


@pytest.mark.parametrize("level", [pb.METADATA, pb.ACTIVITY, pb.FULL])
@given(st.sampled_from(sorted(MESSAGES)), st.randoms(use_true_random=True))
def test_exactly_the_allowed_text_is_left(level, name, random):
    message = filled(getattr(pb, name)(), random)
    before = message.SerializeToString()
    after = limit(message, level).SerializeToString()
    for needs in (pb.METADATA, pb.ACTIVITY, pb.FULL):
        canary = b"needs%d" % needs
        assert after.count(canary) == (before.count(canary) if needs <= level else 0)


def test_a_newer_peers_fields_do_not_slip_through():
    unknown = b"\xfa\x3f\x06canary"
    update = pb.Update(sessions=[pb.Session.FromString(unknown)])
    assert b"canary" in update.SerializeToString()
    assert b"canary" not in limit(update, pb.FULL).SerializeToString()
