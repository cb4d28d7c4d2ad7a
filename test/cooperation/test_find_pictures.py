import random

import msgspec
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from uav_search.cooperation.pictures import PicturePart, Pictures
from uav_search.cooperation.wire import ROOM_BYTES
from uav_search.events.pictures import SharedPicture
from uav_search.events.sensing import Find, Finds

FIND = Find("uav1-7K3FQ", 120.2, -40.7, 47.0, 8.0, "", 5.0, 1.0, 2.0, 0.9, 2, ("uav1",), thumbnail_jpeg=b"jpeg")


def parts_of(*finds, sender=None):
    sender = sender or Pictures("uav1", ROOM_BYTES)
    sender.take(Finds(0.0, finds))
    return list(iter(sender.due, None))


def heard(parts, hearer=None):
    hearer = hearer or Pictures("uav2", ROOM_BYTES)
    return [event for part in parts for event in hearer.hear("uav1", part, 9.0)]


@given(st.integers(1, 12_000), st.randoms(use_true_random=False))
def test_a_picture_arrives_once_in_any_order_and_its_parts_fit_a_packet(size, draw):
    find = replace(FIND, id="v" * 24 + "-7K3FQ", thumbnail_jpeg=random.Random(size).randbytes(size))
    packets = list(map(msgspec.msgpack.encode, parts_of(find)))
    draw.shuffle(packets)
    assert max(map(len, packets)) <= ROOM_BYTES
    parts = [msgspec.msgpack.decode(packet, type=PicturePart) for packet in packets]
    assert heard(parts) == [SharedPicture(9.0, find.id, 120, -41, find.thumbnail_jpeg)]


def test_nearly_all_pictures_survive_the_loss_of_a_third_of_the_packets():
    draw = random.Random(1)
    finds = [replace(FIND, thumbnail_jpeg=draw.randbytes(draw.randint(3000, 12_000))) for _ in range(300)]
    assert sum(len(heard(part for part in parts_of(find) if draw.random() > 1 / 3)) for find in finds) >= 294


def test_only_own_confident_finds_are_sent_once_and_the_best_first():
    sender = Pictures("uav1", ROOM_BYTES)
    heard(parts_of(replace(FIND, thumbnail_jpeg=b"a peer's")), sender)
    unsent = [{"confidence": 0.2}, {"vehicles": ("uav2",)}, {"thumbnail_jpeg": b""}, {"thumbnail_jpeg": b"a peer's"}]
    best = replace(FIND, id="best", confidence=0.99, thumbnail_jpeg=b"other")
    parts = parts_of(FIND, best, *(replace(FIND, id=str(change), **change) for change in unsent), sender=sender)
    assert [picture.find_id for picture in heard(parts)] == ["best", FIND.id]
    assert parts_of(FIND, sender=sender) == []


def test_parts_that_make_no_sense_give_no_picture_and_do_no_harm():
    sound = parts_of(FIND)[0]
    hearer = Pictures("uav2", ROOM_BYTES)
    changes = [{"data": b"x" * len(sound.data)}, {"pieces": 6}, {"size": 60_000, "data": b"x"}]
    assert heard([replace(sound, **change) for change in changes], hearer) == []
    assert heard([sound], hearer)[0].jpeg == b"jpeg"
