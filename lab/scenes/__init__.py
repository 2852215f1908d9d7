"""Synthetic conversations with known truth: a written scene becomes a media file. See docs/reference/scenes.md."""

from lab.scenes.cast import ANA, BEN, CAST, CLEO, DEV, Actor, Appearance, Voice
from lab.scenes.rendering import render, truth_path
from lab.scenes.script import Absence, Hide, Hole, Laugh, Look, Nod, Say, Scene, Shake, Smile, Step, Wait

__all__ = [
    "ANA",
    "BEN",
    "CAST",
    "CLEO",
    "DEV",
    "Absence",
    "Actor",
    "Appearance",
    "Hide",
    "Hole",
    "Laugh",
    "Look",
    "Nod",
    "Say",
    "Scene",
    "Shake",
    "Smile",
    "Step",
    "Voice",
    "Wait",
    "render",
    "truth_path",
]
