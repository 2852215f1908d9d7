"""A small study and a long talk, for the tools."""

from dataclasses import replace

import socialsig
from socialsig.interaction import derive
from socialsig.timeline.observations import Design
from tests.builders import conversation, observations


def four_calls(out):
    """Four calls. The agent takes 1.0 to 1.3 s to respond, the caller 0.3 s, and the last call ends in a question."""
    for number in range(4):
        agent, caller = f"agent{number // 3}", f"caller{number}"
        wish = "I want to speak to a manager." if number == 2 else "I would like to pay a bill."
        lines = [
            (agent, 1, 3, "How can I help you?"),
            (caller, 3.3, 6, wish),
            (agent, 7 + number / 10, 9, "Of course."),
        ]
        lines += [(agent, 9.5, 11, "What is your address?"), (agent, 17, 18, "Never mind.")] * (number == 3)
        roles = {agent: {"role": "agent"}, caller: {"role": "caller"}}
        design = Design(recording={"condition": "ab"[number % 2]}, people=roles)
        socialsig.save(derive(replace(observations(lines), design=design)), out / f"call{number}")
    return out


def long_talk(turns=120):
    return conversation(
        [(("Ana", "Ben")[n % 2], 3 * n, 3 * n + 2.7, f"Is this point number {n}?") for n in range(turns)]
    )
