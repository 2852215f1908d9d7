"""Scenes written after the last change to a rule. Nothing is tuned on them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lab.scenes.cast import ANA, BEN, CLEO, DEV
from lab.scenes.script import Nod, Say, Wait
from lab.scenes.sets.plots import Case, Plots, talk, voiced

QUESTION, GREETING = "unanswered_question", "unreturned_greeting"
AN, BE = voiced(ANA, semitones=1, pace=1.04), voiced(BEN, semitones=-1, pace=1.05)
CL, DE = voiced(CLEO, semitones=-1, pace=1.06), voiced(DEV, semitones=1, pace=0.97)


def final(laughs: Sequence[Path]) -> Iterator[Case]:
    """`laughs` are two recordings of laughter."""
    yield from _replies()
    yield from _others(laughs)


def _replies() -> Iterator[Case]:
    yield from Plots("vase", AN, BE, noise_db=-46).reply(
        QUESTION,
        talk([BE, AN], "We played football in the house while you were away.", "Did you break my vase?"),
        Say("Ben", "No, that was the cat.", after=0.35),
        "That was a present from my mother.",
        wait=2.7,
    )
    yield from Plots("passport", DE, CL, noise_db=-53).reply(
        QUESTION,
        [Say("Cleo", "The taxi will be here in five minutes."), Say("Dev", "Where is your passport?", rise=False)],
        Say("Cleo", "In my coat pocket.", after=0.25),
        "We cannot miss this flight.",
        wait=3.8,
    )
    yield from Plots("offer", BE, AN, audio="channels", noise_db=-43).reply(
        QUESTION,
        talk([AN, BE], "They offered me the job in Glasgow.", "You are going to take it?"),
        Say("Ana", "Yeah.", after=0.4),
        None,
        cut=True,
    )
    yield from Plots("driver", CL, BE, AN, noise_db=-56).reply(
        QUESTION,
        talk(
            [BE, AN, CL],
            "The wedding is two hours from here.",
            "And the trains do not run on Sundays.",
            "Would one of you drive us?",
        ),
        Say("Ben", "I will take my car.", after=0.3),
        "Then I had better book a taxi.",
        wait=3.3,
    )
    yield from Plots("soup", AN, DE, video=True, noise_db=-49).reply(
        QUESTION,
        talk([DE, AN], "I have not eaten since breakfast.", "Do you want some soup?"),
        Nod("Dev", 1.1, after=0.35),
        "There is bread in the cupboard.",
        wait=3.1,
    )
    yield from Plots("haircut", BE, CL, noise_db=-51).delay(
        talk([CL, BE], "You have been to the barber again.", "Does it suit me?"), "It will grow back soon enough.", 1.9
    )
    yield from Plots("shift", DE, AN, audio="channels", noise_db=-47).delay(
        talk([AN, DE], "I am free all weekend.", "Can you cover my shift?"), "If I really have to.", 1.1
    )
    yield from Plots("gym", CL, DE, noise_db=-50).reply(
        GREETING,
        [Say("Dev", "All of these lockers are taken today."), Say("Cleo", "Good afternoon!", after=1.4)],
        Say("Dev", "Good afternoon to you.", after=0.35),
        "You can have mine in a moment.",
        wait=3.6,
    )
    yield from Plots("hanging_up", AN, BE, audio="channels", noise_db=-45).reply(
        GREETING,
        talk([BE, AN], "That is all I needed to know.", "Thanks for calling. Have a nice evening."),
        Say("Ben", "You too, bye."),
        None,
    )


def _others(laughs: Sequence[Path]) -> Iterator[Case]:
    yield from Plots("queue", ANA, BEN, video=True, audio=None).smile([Wait(2.2)], 1.6, 0.9)
    yield from Plots("bench", CLEO, BEN, video=True, audio=None, height=320).smile([Wait(3.5)], 3.5, 2.6)
    yield from Plots("car", DE, AN, video=True, noise_db=-52).gaze(
        talk(
            [DE, AN],
            "I took the car to the garage this morning. They changed the oil and the tyres, and it runs like new.",
            "That was quick work.",
        ),
        "They also found a long scratch on the door that was not there last week.",
        "aside",
    )
    yield from Plots("camping", BE, AN, audio="channels", noise_db=-50).telling(
        ["We found a campsite.", "It was by a lake.", "The tent went up fast.", "Then we lit a fire."],
        "That sounds lovely so far.",
        [
            "In the middle of the night a storm came over the hills.",
            "The wind pulled every peg straight out of the ground.",
            "We ran to the car with our sleeping bags on our heads.",
            "When the sun rose the tent was floating in the water.",
        ],
        "Okay.",
    )
    yield from Plots("glasses", DE, AN, video=True, audio="channels", noise_db=-54).laugh(
        talk([AN, DE], "You searched for an hour.", "My glasses were on my head."), laughs, "I am getting old."
    )
    yield from Plots("plan", CL, BE, noise_db=-48).trailing(
        talk([BE], "You seem unsure about the whole idea."),
        "It might work out well if",
        "we had more time.",
        "Let us sleep on it first.",
        2.6,
    )
