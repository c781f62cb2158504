"""The task's buffers, reward and agents in plain Python, a packet at a time."""

from dataclasses import dataclass
from fractions import Fraction

BUDGET_MS = [300, 30, 150, 100]
EDGES = [0.1523, 0.2344, 0.377, 0.6016, 0.877, 1.1758, 1.4766, 1.9141]
EDGES += [2.4063, 2.7305, 3.3223, 3.9023, 4.5234, 5.1152, 5.5547, 9.6]


@dataclass
class User:
    kind: int
    bits: list[int]
    ages: list[int]
    cqi: int = 0

    def receive(self, bits):
        """Whether the packet found a place."""
        if 0 not in self.bits:
            return False
        self.bits[self.bits.index(0)] = bits
        return True

    def send(self, room):
        waiting = [place for place, bits in enumerate(self.bits) if bits]
        for turn, place in enumerate(sorted(waiting, key=lambda place: -self.ages[place])):
            if turn > 0 and self.ages[place] == 0 and place > 0:
                return
            sent = min(room, self.bits[place])
            room, self.bits[place] = room - sent, self.bits[place] - sent
            if self.bits[place]:
                return
            self.ages[place] = 0

    def cost(self):
        packets = zip(self.bits, self.ages, strict=True)
        overdue = sum(bits for bits, age in packets if age > BUDGET_MS[self.kind])
        return overdue + (sum(self.bits) if self.kind == 0 else 0)

    def grow_older(self):
        self.ages = [age + (bits > 0) for bits, age in zip(self.bits, self.ages, strict=True)]

    def urgent_bits(self):
        return Fraction(sum(self.bits) * (1 + max(self.ages)), BUDGET_MS[self.kind])

    def index(self):
        x = max(self.ages) / BUDGET_MS[self.kind]
        weight = (2 if x > 0.9 else 1) if self.kind == 0 else 0.02 + 2 * min(x, 1) ** 6
        return min(sum(self.bits), 200 * EDGES[self.cqi]) * weight


def vector(users, prb):
    return [
        *(user.cqi for user in users),
        *(bits for user in users for bits in user.bits),
        *(age for user in users for age in user.ages),
        *(int(user.kind == kind) for user in users for kind in range(4)),
        prb,
    ]


def priorities(policy, users, past_choices):
    """An agent must choose a user whose priority is the highest."""
    count, turn = len(users), len(past_choices) % len(users)
    match policy:
        case "round-robin":
            return [number == turn for number in range(count)]
        case "round-robin-if-traffic":
            in_turn = [*range(turn, count), *range(turn)]
            chosen = next((number for number in in_turn if any(users[number].bits)), turn)
            return [number == chosen for number in range(count)]
        case "nokia-pf":
            return [u.urgent_bits() / (1 + past_choices.count(n)) for n, u in enumerate(users)]
        case "nokia-pf-channel-aware":
            return [user.urgent_bits() * EDGES[user.cqi] for user in users]
        case "deadline-index":
            return [user.index() for user in users]


def random_users(rng, count=32, places=8):
    """Any state, from idle to long overdue."""
    users = []
    for _ in range(count):
        held = rng.random(places) < rng.choice([0, 0.2, 1])
        bits = held * rng.integers(1, rng.choice([600, 41_250]), places)
        ages = held * rng.integers(0, rng.choice([20, 120, 400]), places)
        users.append(User(int(rng.integers(4)), bits.tolist(), ages.tolist(), rng.integers(16)))
    return users
