"""The gateways' protocol, on a simulated air that loses, repeats and reorders, with a listener who lacks the key."""

import heapq
import random
from collections import defaultdict
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uav_search.nodes.gateway.exchange import CALL_S, Broadcast, Call, Exchange, Hello, Message, Reply
from uav_search.nodes.gateway.seal import LONGEST_DELAY_S, WrongKey

KEY = bytes(range(32))


class Air:
    """Each computer's clock has its own zero."""

    def __init__(self, seed=0, loss=0.0, jitter_s=0.0):
        self.random, self.loss, self.jitter_s = random.Random(seed), loss, jitter_s
        self.time_s, self.flying, self.order = 0.0, [], count()
        self.hosts, self.zeros_s, self.news = {}, {}, defaultdict(list)
        self.tape = []  # time, sender, datagram
        for name in ("uav1", "uav2", "ground"):
            self.boot(name)
        while (
            any(len(host.peers) < 2 for host in self.hosts.values()) or not self.peer("ground", "uav1").hello.vehicles
        ):
            self.run(1)

    def boot(self, name):
        self.hosts[name], self.zeros_s[name] = Exchange(KEY), self.random.uniform(0, 1e6)
        self.hosts[name].hello = Hello(() if name == "ground" else (name,))

    def clock_s(self, name):
        return self.time_s + self.zeros_s[name]

    def peer(self, name, other):
        return [peer for peer in self.hosts[name].peers.values() if peer.address == other][-1]

    def deliver(self, name, sender, datagram):
        for peer, news in self.hosts[name].receive(datagram, sender, self.clock_s(name)):
            self.news[name].append(news)
            if isinstance(news, Call):
                self.hosts[name].answer(peer, news, True, news.command)

    def run(self, duration_s):
        for _ in range(round(duration_s * 10)):
            self.time_s += 0.1
            while self.flying and self.flying[0][0] <= self.time_s:
                self.deliver(*heapq.heappop(self.flying)[2:])
            for sender, host in self.hosts.items():
                for datagram, address in host.poll(self.clock_s(sender)):
                    self.tape.append((self.time_s, sender, datagram))
                    for name in [address] if address else sorted(self.hosts.keys() - {sender}):
                        for _ in range((self.random.random() >= self.loss) * self.random.choice((1, 1, 1, 2))):
                            due_s = self.time_s + self.random.uniform(0, self.jitter_s)
                            heapq.heappush(self.flying, (due_s, next(self.order), name, sender, datagram))

    def replay(self, tape):
        for _, sender, datagram in list(tape):
            for name in self.hosts:
                self.deliver(name, sender, datagram)
        self.run(1)

    def say_everything(self):
        self.hosts["uav2"].broadcast(b"a look at 47.3977")
        self.hosts["uav1"].send(self.peer("uav1", "ground"), Message("/uav1/finds", b"a find at 47.3977"), 100, True)
        self.hosts["ground"].send(self.peer("ground", "uav1"), Message("/fleet/clue", b"a clue at 47.3977"), 100, True)
        self.hosts["ground"].call("uav1", "start", self.clock_s("ground"))
        self.run(1)


def test_each_thing_reaches_whom_it_is_for_and_nothing_can_be_read_on_the_air():
    air = Air()
    air.say_everything()
    kinds = {name: sorted(type(news).__name__ for news in heard) for name, heard in air.news.items()}
    assert kinds == {"uav1": ["Broadcast", "Call", "Message"], "ground": ["Broadcast", "Message", "Reply"]}
    assert not [datagram for *_, datagram in air.tape for word in (b"47.3977", b"uav1", b"start") if word in datagram]


@pytest.mark.parametrize("wait_s", [0, 3, 700])
@pytest.mark.parametrize("restarted", [(), ("uav1",), ("ground",), ("uav1", "uav2", "ground")])
def test_a_replay_brings_nothing_in_this_run_or_a_later_one(wait_s, restarted):
    air = Air()
    air.say_everything()
    air.time_s += wait_s
    for name in restarted:
        zero_s = air.zeros_s[name]
        air.boot(name)
        air.zeros_s[name] = zero_s - air.time_s  # its clock starts again where it did before
    air.news.clear()
    for _ in range(3):
        air.replay(air.tape)
    assert not air.news
    air.run(2)
    air.say_everything()
    assert len(air.news["uav1"]) == 3


def test_a_command_that_was_held_back_is_refused_and_a_sleeping_laptop_is_heard_again():
    air = Air()
    air.loss, air.tape, air.flying = 1.0, [], []
    air.hosts["ground"].call("uav1", "resume", air.clock_s("ground"))
    air.run(CALL_S + LONGEST_DELAY_S)
    air.loss = 0.0
    air.replay(air.tape)
    assert not air.news
    air.zeros_s["ground"] += 100
    air.run(3)
    air.say_everything()
    assert len(air.news["uav1"]) == len(air.news["ground"]) == 3


def test_a_command_is_never_obeyed_after_a_later_one():
    air = Air()
    air.loss = 1.0
    air.hosts["ground"].call("uav1", "resume", air.clock_s("ground"))
    air.run(0.1)
    air.hosts["ground"].call("uav1", "pause", air.clock_s("ground"))
    air.loss = 0.0
    air.run(3)
    air.replay(air.tape)
    assert [call.command for call in air.news["uav1"]][-1:] == ["pause"]


def test_a_vehicle_that_has_gone_quiet_is_out_of_reach():
    air = Air()
    air.loss = 1.0
    air.run(6)
    assert air.hosts["ground"].call("uav1", "start", air.clock_s("ground")) is None


@given(st.binary(max_size=200), st.integers(0, 10**6))
def test_anything_made_without_the_key_or_altered_is_refused(noise, place):
    ours, theirs = Exchange(KEY), Exchange(bytes(32))
    ((genuine, _),), ((foreign, _),) = Exchange(KEY).poll(1.0), theirs.poll(1.0)
    altered = bytearray(genuine)
    altered[place % len(genuine)] ^= 1 << place % 8
    for datagram in (noise, foreign, bytes(altered), genuine[: place % len(genuine)]):
        with pytest.raises(WrongKey):
            ours.receive(datagram, "stranger", 1.0)
    assert [address for _, address in ours.poll(1.0)] == [None]


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.3]), st.lists(st.integers(1, 3000), min_size=1, max_size=12))
def test_reliable_messages_arrive_once_and_in_order_through_loss_and_a_partition(seed, loss, sizes):
    air = Air(seed, loss, jitter_s=0.5)
    sent = [Message("/uav1/finds", air.random.randbytes(size)) for size in sizes]
    for number, message in enumerate(sent):
        air.hosts["uav1"].send(air.peer("uav1", "ground"), message, 100, True)
        air.loss = 1.0 if number == 2 else loss
        air.run(20 if number == 2 else 0.3)
    air.loss = loss
    air.run(60)
    assert air.news["ground"] == sent


def test_a_stream_loses_whole_messages_and_never_joins_the_parts_of_two():
    air = Air(loss=0.2, jitter_s=0.3)
    sent = [Message("/uav1/path", air.random.randbytes(1500)) for _ in range(40)]
    for message in sent:
        air.hosts["uav1"].send(air.peer("uav1", "ground"), message, 1, False)
        air.run(0.5)
    assert 10 < len(air.news["ground"]) < 40
    assert air.news["ground"] == [message for message in sent if message in air.news["ground"]]


def test_a_large_belief_keeps_within_5_kb_a_second_and_holds_up_nothing():
    air = Air(loss=0.1)
    uav1, ground, air.tape = air.hosts["uav1"], air.peer("uav1", "ground"), []
    for second in range(60):
        uav1.send(ground, Message("/uav1/belief", air.random.randbytes(40_000)), 1, True)
        uav1.send(ground, Message("/uav1/flight_status", bytes([second])), 1, True)
        uav1.broadcast(air.random.randbytes(1000))
        air.hosts["ground"].call("uav1", "pause", air.clock_s("ground"))
        air.run(1)
    heard = [getattr(news, "path", type(news)) for news in air.news["ground"]]
    assert sum(42 + len(datagram) for _, sender, datagram in air.tape if sender == "uav1") / 60 < 5000
    assert heard.count("/uav1/belief") >= 2
    assert min(heard.count("/uav1/flight_status"), heard.count(Reply)) >= 57
    assert heard.count(Broadcast) >= 45
