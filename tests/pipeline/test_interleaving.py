"""Edits, reruns, kills, damage and renames in any order lose no acknowledged edit, and restore nobody."""

import os
import random
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest

from socialsig import corpus, results
from socialsig.errors import ResultError
from socialsig.interaction import derive
from socialsig.settings import Extraction, Settings, TurnRules
from socialsig.timeline import Cue
from tests.recordings import MARKS, forget, holds, name, rows, speaker

pytestmark = pytest.mark.slow


STEPS = 18


class Killed(BaseException):
    pass


@contextmanager
def killed_after(operations):
    """From the moment of death nothing more reaches the disk, not even cleaning up."""
    left = iter(range(operations))

    def mortal(function):
        def call(*arguments, **options):
            if next(left, None) is None:
                raise Killed
            return function(*arguments, **options)

        return call

    with suppress(Killed), pytest.MonkeyPatch.context() as patch:
        for function in ("fsync", "rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, function, mortal(getattr(os, function)))
        yield


class Study:
    """Each step states what it is about to change, acts, and then states what was acknowledged."""

    def __init__(self, chance, recording, folder):
        self.chance, self.recording, self.folder = chance, recording, folder
        self.names = {who: {None} for who in MARKS}
        """The names that each person may have now. After a kill, there are two."""
        self.nods, self.forgotten, self.step = set(), set(), 0
        self.old = results.load(folder)

    def present(self):
        timeline = results.load(self.folder)
        return [who for who in MARKS if speaker(timeline, who)]

    def rename_person(self):
        who, new = self.chance.choice(self.present()), f"Name {self.step}"
        self.names[who].add(new)
        name(self.folder, who, new)
        self.names[who] = {new}

    def save_an_old_timeline(self):
        old, self.old = self.old, results.load(self.folder)
        nod = Cue(kind="nod", start=self.step / 2, end=self.step / 2 + 0.2, source="corrected")
        edits = old.pinned_edits()
        with suppress(ResultError):
            results.save(derive(old.observations, replace(edits, added_cues=(*edits.added_cues, nod))), self.folder)
            self.nods.add(nod.start)

    def forget_someone(self):
        if len(present := self.present()) > 1:
            who = self.chance.choice(present)
            self.names[who].add("forgotten")
            forget(self.folder, who)
            self.forgotten.add(who)

    def rerun(self):
        extraction = Extraction(only=self.chance.choice([("speech",), ("faces",), ("words", "prosody")]))
        settings = Settings(extraction=extraction, turns=TurnRules(lapse=self.chance.choice([2.0, 3.0])))
        (outcome,) = corpus.analyze(self.recording, self.folder.parent, settings, force=self.chance.random() < 0.5)
        assert not outcome.error and len(rows(self.folder.parent / "quality.csv")) == 1

    def rename_recording(self):
        self.recording = self.recording.rename(self.recording.with_stem(f"take {self.step}"))
        self.rerun()

    def damage(self):
        self.rerun()
        (self.folder / "observations" / self.chance.choice(["header.json", "measured.json", "faces.parquet"])).unlink()
        self.rerun()

    def check(self):
        assert results.find(self.folder.parent) == [self.folder]
        timeline = results.load(self.folder)
        assert self.nods <= {cue.start for cue in timeline.cues("nod")}
        for who, word in MARKS.items():
            person = speaker(timeline, who)
            if who in self.forgotten:
                assert not person and not holds(self.folder.parent, word)
            else:
                found = "forgotten" if not person else person.name if person.name != person.id else None
                assert found in self.names[who]
                assert not person or any(word in each.text for each in timeline.words if each.person == person.name)
                self.names[who] = {found}


@pytest.mark.parametrize("seed", range(3))
def test_no_acknowledged_edit_is_lost_and_nobody_comes_back(result, recording, seed):
    chance = random.Random(seed)
    study = Study(chance, recording, result)
    mortal = [
        study.rename_person,
        study.save_an_old_timeline,
        study.forget_someone,
        study.rerun,
        study.rename_recording,
    ]
    for study.step in range(STEPS):
        step = chance.choice([*mortal, study.damage])
        with killed_after(chance.randrange(25) if step in mortal and chance.random() < 0.4 else 10**6):
            step()
        study.check()
