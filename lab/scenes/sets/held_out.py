"""The first scenes that absences were scored on. Two rules were then changed on seeing its misses: see `final`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lab.scenes.cast import ANA, BEN, CLEO, DEV
from lab.scenes.script import Nod, Say, Shake, Wait
from lab.scenes.sets.plots import Case, Plots, talk, voiced

QUESTION, GREETING = "unanswered_question", "unreturned_greeting"
HIGH_ANA, SLOW_ANA = voiced(ANA, semitones=2, pace=1.1), voiced(ANA, semitones=-1.5, pace=0.92)
LOW_BEN, HIGH_DEV = voiced(BEN, semitones=-2, pace=0.95), voiced(DEV, semitones=2.5, pace=1.12)


def held_out(laughs: Sequence[Path]) -> Iterator[Case]:
    """`laughs` are four recordings of laughter."""
    for plots in (_questions(), _unexpected(), _greetings(), _faces(), _listening(laughs), _unsaid()):
        yield from plots


def _questions() -> Iterator[Case]:
    yield from Plots("dinner", HIGH_ANA, LOW_BEN, noise_db=-55).reply(
        QUESTION,
        talk([LOW_BEN, HIGH_ANA], "Your parents arrive on Saturday morning.", "Could you cook dinner for them?"),
        Say("Ben", "What do they like to eat?", rise=False, after=0.5),
        "Perhaps we should just book a restaurant.",
        wait=4.0,
    )
    yield from Plots("invoice", HIGH_DEV, SLOW_ANA, audio="channels", noise_db=-42).reply(
        QUESTION,
        [Say("Ana", "The client has not paid us yet."), Say("Dev", "When did you send the invoice?", rise=False)],
        Say("Ana", "About two weeks ago.", after=0.2),
        None,
        cut=True,
    )
    yield from Plots("ticket", CLEO, LOW_BEN, noise_db=-48).reply(
        QUESTION,
        talk([LOW_BEN, CLEO], "I gave the spare ticket to my brother.", "You didn't think of me at all?"),
        Say("Ben", "I did, and I am sorry.", after=0.45),
        "Well, enjoy the concert then.",
        wait=2.4,
    )
    yield from Plots("doctor", SLOW_ANA, DEV, video=True, noise_db=-50).reply(
        QUESTION,
        talk([DEV, SLOW_ANA], "My knee has been hurting since the match.", "Have you seen a doctor about it?"),
        Shake("Dev", 1.3, after=0.3),
        "I can drive you there this afternoon.",
        wait=3.5,
    )
    yield from Plots("minutes", LOW_BEN, HIGH_ANA, CLEO).reply(
        QUESTION,
        talk(
            [HIGH_ANA, CLEO, LOW_BEN],
            "The slides are in the shared folder.",
            "And I have booked the big room.",
            "Can anyone take the minutes today?",
        ),
        Say("Cleo", "I can do that.", after=0.35),
        "All right, I will write them myself.",
        wait=4.5,
    )
    yield from Plots("window", BEN, CLEO, video=True, audio="channels", noise_db=-46).reply(
        QUESTION,
        talk([CLEO, BEN], "It is getting very warm in here.", "Shall I open the window?"),
        Nod("Cleo", 1.0, after=0.4),
        "The handle is a little stiff.",
        wait=2.8,
    )
    yield from Plots("song", HIGH_DEV, HIGH_ANA, noise_db=-50).delay(
        talk([HIGH_ANA, HIGH_DEV], "I listened to your new song on the bus.", "Did you like it?"),
        "It was certainly interesting.",
        1.3,
    )
    yield from Plots("loan", SLOW_ANA, BEN, audio="channels", noise_db=-44).delay(
        talk([BEN, SLOW_ANA], "I got my bonus yesterday.", "Would you lend me some money?"), "I suppose I could.", 2.7
    )


def _unexpected() -> Iterator[Case]:
    yield from Plots("election", LOW_BEN, SLOW_ANA, noise_db=-50).unexpected(
        talk([SLOW_ANA, LOW_BEN], "They say the result will be very close.", "It could go either way. Who knows?"),
        "We will find out in the morning.",
        3.0,
    )
    yield from Plots("view", HIGH_ANA, DEV, audio="channels").unexpected(
        talk([DEV, HIGH_ANA], "That was a long climb.", "The view makes up for it, doesn't it?"),
        "I could sit here all day.",
        3.6,
    )
    yield from Plots("guard", SLOW_ANA, HIGH_DEV, noise_db=-46).unexpected(
        talk([HIGH_DEV, SLOW_ANA], "So you got to the border.", "And the guard asked me, do you have a visa?"),
        "My heart nearly stopped.",
        2.5,
    )
    yield from Plots("lecture", BEN, ANA, noise_db=-52).unexpected(
        talk([BEN], "Today we look at the tides.", "Have you ever wondered where the water goes?"),
        "Let us begin with the moon.",
        3.2,
    )


def _greetings() -> Iterator[Case]:
    yield from Plots("kitchen", HIGH_ANA, DEV, noise_db=-47).reply(
        GREETING,
        [Say("Dev", "Somebody has finished the coffee again."), Say("Ana", "Hello there!", after=1.2)],
        Say("Dev", "Oh, hello, come in.", after=0.4),
        "I only came to get my lunch.",
        wait=4.2,
    )
    yield from Plots("leaving", LOW_BEN, CLEO, audio="channels", noise_db=-52).reply(
        GREETING,
        talk([CLEO, LOW_BEN], "I still have a lot of work to finish.", "I am going home now. Goodbye!"),
        Say("Cleo", "See you tomorrow."),
        None,
        cut=True,
    )
    yield from Plots("station", HIGH_DEV, SLOW_ANA, video=True).reply(
        GREETING,
        [Say("Ana", "The board says platform nine, and it is late."), Say("Dev", "Good evening.", after=1.0)],
        Nod("Ana", 1.0, after=0.3),
        "I think we are waiting for the same train.",
        wait=3.0,
    )


def _faces() -> Iterator[Case]:
    yield from Plots("lift", BEN, CLEO, video=True, audio=None).smile([Wait(3.0)], 2.0, 1.2)
    yield from Plots("library", DEV, ANA, video=True, audio=None, height=360, frame_rate=25).smile(
        [Wait(2.0)], 3.2, 0.5
    )
    yield from Plots("present", HIGH_ANA, LOW_BEN, video=True, noise_db=-50).smile(
        talk([LOW_BEN], "There is a parcel on my chair."), 2.8, 2.2, talk([HIGH_ANA], "I bought you a little present.")
    )
    yield from Plots("budget", LOW_BEN, HIGH_ANA, video=True, noise_db=-50).gaze(
        talk(
            [LOW_BEN, HIGH_ANA],
            "I went through the accounts for the last quarter. "
            "Sales are up, and the new shop is already paying its way.",
            "That is very good to hear.",
        ),
        "There is also a large payment to your own account that nobody can explain.",
        "aside",
    )
    yield from Plots("school", SLOW_ANA, DEV, video=True, audio="channels").gaze(
        talk(
            [SLOW_ANA, DEV],
            "Your teacher rang me this afternoon. She says that your drawings are the best in the whole class.",
            "I worked hard on them.",
        ),
        "She also says that you have missed every lesson on Friday this month.",
        "down",
    )


def _listening(laughs: Sequence[Path]) -> Iterator[Case]:
    yield from Plots("move", HIGH_ANA, LOW_BEN, audio="channels", noise_db=-48).telling(
        ["The van came at seven.", "We had packed all night.", "The piano went in last.", "It only just fitted."],
        "I remember that piano very well.",
        [
            "The new flat is on the fourth floor and there is no lift.",
            "My sister promised to help us, and then she never turned up.",
            "We carried every single box up those stairs on our own.",
            "By midnight I was too tired even to find the sheets for the bed.",
        ],
        "Right.",
    )
    yield from Plots("interview", DEV, SLOW_ANA, audio="channels", noise_db=-55).telling(
        ["I got there early.", "They kept me waiting.", "Then they called my name.", "There were five of them."],
        "That would make anyone nervous.",
        [
            "The first thing they wanted to discuss was my last job.",
            "I told them honestly that I had argued with the manager.",
            "The woman at the end of the table started writing very fast.",
            "After that nobody looked at me for the rest of the hour.",
        ],
        "Yeah.",
    )
    yield from Plots("shoes", LOW_BEN, HIGH_ANA, video=True, audio="channels", noise_db=-50).laugh(
        talk([HIGH_ANA, LOW_BEN], "You left in a hurry today.", "I went to work in two different shoes."),
        laughs[:2],
        "Nobody even noticed.",
    )
    yield from Plots("dog", SLOW_ANA, HIGH_DEV, video=True, audio="channels").laugh(
        talk([HIGH_DEV, SLOW_ANA], "I cannot find my sandwich.", "The dog ate it while you were out."),
        laughs[2:4],
        "I will make another.",
    )


def _unsaid() -> Iterator[Case]:
    yield from Plots("hospital", SLOW_ANA, HIGH_DEV, noise_db=-50).trailing(
        talk([HIGH_DEV], "You were at the hospital for a long time."),
        "They showed me the results and",
        "everything was fine.",
        "Come and sit down for a minute.",
        3.0,
    )
    yield from Plots("party", LOW_BEN, HIGH_ANA, audio="channels", noise_db=-45).trailing(
        talk([HIGH_ANA], "We all missed you at the party."),
        "I stayed at home because",
        "I had a headache.",
        "There will be another one in May.",
        2.4,
    )
    yield from Plots("festival", HIGH_ANA, CLEO, LOW_BEN, audio="channels", noise_db=-55).silent(
        ["I have some ideas for the festival.", "I agree with that.", "That is not what I had in mind."],
        [
            "We should start with the stage, because it takes the longest to build.",
            "The company from last year can put it up on the Thursday.",
            "Then the lights and the sound can go in on Friday morning.",
            "I will ask the council to close the road for both days.",
            "The food stalls were too far from the music last time.",
            "We could move them to the field behind the church.",
            "That field turns into mud as soon as it rains.",
            "The farmer has offered us some straw to put down.",
            "We also need twenty volunteers for the gates and the car park.",
            "The school has always sent us plenty of older pupils.",
            "The posters have to be at the printer by the end of the month.",
            "My neighbour is a designer and she will do them for free.",
            "That leaves the insurance, which has doubled in price.",
            "I will ring round for some other quotes on Monday.",
            "And somebody has to order the fence for the river bank.",
            "I still have the number of the firm that we used before.",
        ],
    )
