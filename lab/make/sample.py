"""Render the synthetic sample clip and its truth: python -m lab.make.sample [FILE]"""

import argparse
from pathlib import Path

from lab.scenes import ANA, BEN, Absence, Look, Nod, Say, Scene, Smile, Wait, render

SAMPLE = Path(__file__).parents[2] / "sample_media" / "conversation.mp4"

CONVERSATION = Scene(
    (ANA, BEN),
    (
        Wait(0.8),
        Smile("Ana", 0.3, lines=2, after=0.2),
        Smile("Ben", 0.4, lines=2, after=0.9),
        Say("Ana", "Hi Ben, it's so good to see you!", after=0),
        Say("Ben", "Hi Ana! It's good to see you too."),
        Say("Ana", "How is the new job going?", after=0.4, rise=False),
        Say("Ben", "Really well, thanks. I like the people a lot."),
        Nod("Ana", 1.0, after=-0.9),
        Say("Ana", "I have some news. I am moving to London in June.", after=0.4),
        Say("Ana", "Will you come with me?", after=0.5),
        Absence("unanswered_question", "Ben"),
        Look("Ben", 3.2, after=0.5, direction="down"),
        Say("Ana", "Okay. Never mind.", after=4.2, gain_db=-5),
        Say("Ben", "Sorry. I need some time to think.", after=0.5),
        Smile("Ana", 0.5, lines=1, after=0.3),
        Absence("unreturned_smile", "Ben", after=0.3),
        Say("Ana", "Of course. We can talk about it tomorrow.", after=0.4),
        Wait(2.2),
    ),
    height=540,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=SAMPLE)
    path = parser.parse_args().file
    truth = render(CONVERSATION, path)
    print(f"{path}: {truth['duration']:.1f} s, {path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
