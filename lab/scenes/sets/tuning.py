"""The scenes that rules and thresholds may be tuned on."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lab.scenes.cast import ANA, BEN, CLEO, DEV
from lab.scenes.script import Nod, Say, Wait
from lab.scenes.sets.plots import Case, Plots, talk, voiced

QUESTION, GREETING = "unanswered_question", "unreturned_greeting"


def tuning(laughs: Sequence[Path]) -> Iterator[Case]:
    """`laughs` are two recordings of laughter."""
    yield from Plots("keys", ANA, BEN).reply(
        QUESTION,
        talk([BEN, ANA], "I parked the car behind the bakery this morning.", "Did you bring the keys back?"),
        Say("Ben", "Yes, they are on the table."),
        "Fine. I will look for them myself.",
        wait=3.2,
    )
    yield from Plots("rent", DEV, CLEO, noise_db=-45).reply(
        QUESTION,
        talk([DEV, CLEO, DEV], "The landlord called again.", "He calls every single week.", "Have you paid the rent?"),
        Say("Cleo", "Yeah.", after=0.4),
        "We have until Friday to sort it out.",
        wait=2.6,
    )
    yield from Plots("train", BEN, ANA, video=True).reply(
        QUESTION,
        talk(
            [BEN, ANA, BEN], "The last train leaves at ten.", "That is earlier than I thought.", "Are you ready to go?"
        ),
        Nod("Ana", 1.2, after=0.3),
        "I will fetch the bags from upstairs.",
        wait=3.0,
        cut=True,
    )
    low = voiced(ANA, semitones=-2, pace=1.1)
    yield from Plots("report", low, DEV, audio="channels", noise_db=-50).delay(
        talk([DEV, low], "I sent the report last night.", "Did you check the numbers?"), "Most of them, I think.", 1.6
    )
    yield from Plots("office", BEN, ANA, noise_db=-52).reply(
        GREETING,
        [Say("Ana", "This printer has been broken all week."), Say("Ben", "Good morning, Ana.", after=1.5)],
        Say("Ana", "Good morning, Ben."),
        "I will be at my desk if anyone needs me.",
        wait=3.4,
    )
    yield from Plots("waiting", CLEO, DEV, video=True, audio=None).smile([Wait(2.5)], 2.5, 0.7)
    yield from Plots("garden", ANA, BEN, video=True).gaze(
        talk(
            [ANA, BEN],
            "I spent the whole weekend in the garden. The roses have finally come out, and the apple tree is full.",
            "That sounds like a lot of work.",
        ),
        "It was, and I had really hoped that you would come and help me with it.",
        "down",
    )
    yield from Plots("ferry", BEN, ANA, audio="channels").telling(
        ["We took the early ferry.", "The sea was very rough.", "Everyone stayed inside.", "It took three hours."],
        "I have never been on that route.",
        [
            "When we got to the island the hotel had lost our booking.",
            "So we walked along the harbour and knocked on every door.",
            "In the end a fisherman gave us the room above his shed.",
            "We stayed there for the rest of the week and loved it.",
        ],
        "Yeah.",
    )
    yield from Plots("cake", ANA, DEV, video=True, audio="channels").laugh(
        talk([DEV, ANA], "The cake looks a bit flat.", "I used salt instead of sugar."), laughs[:2], "I will buy one."
    )
    yield from Plots("letter", BEN, ANA).trailing(
        talk([ANA], "You never mentioned the letter to me."),
        "I wanted to tell you about it, but",
        "I was afraid.",
        "We can leave it for another day.",
        2.8,
    )
    yield from Plots("weather", ANA, BEN).unexpected(
        talk([BEN, ANA], "The buses have stopped because of the snow.", "It's freezing out there, isn't it?"),
        "I am going to put the kettle on.",
        3.0,
    )
    yield from Plots("boss", DEV, ANA).unexpected(
        talk([ANA, DEV], "Tell me about the meeting.", "My boss looked at me and said, where have you been?"),
        "I just stood there like a fool.",
        2.6,
    )
