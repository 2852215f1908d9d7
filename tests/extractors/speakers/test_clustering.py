"""How the evidence is weighed, on made-up embeddings and windows."""

from dataclasses import replace

import numpy as np
import pytest

from socialsig.extractors.speakers import Lips
from socialsig.extractors.speakers.clustering import assign, find_voices
from socialsig.extractors.speakers.diarization import doubts, stretches
from socialsig.extractors.speakers.evidence import Evidence
from socialsig.extractors.speakers.segmentation import FRAME, Piece, Window, to_frame
from socialsig.timeline import Signal, Span, Spans

IN_TURN = np.repeat([0, 1, 0, 1], 3)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def evidence(owners, *, shared=0.0, seconds=1.2, pitches=None, told_apart=None, both=()):
    """`shared` is what all voices have in common. The windows hear `told_apart`, if given, and overlap in `both`."""
    random, durations = np.random.default_rng(0), np.broadcast_to(seconds, len(owners))
    voices = unit(random.normal(size=(max(owners) + 2, 192)))
    noise = np.sqrt((1 + shared**2) * ((durations + 0.6) / durations / 0.6 - 1))[:, None]
    embeddings = unit(voices[owners] + shared * voices[-1] + noise * unit(random.normal(size=(len(owners), 192))))
    ends = np.cumsum(durations + 0.3)
    spans = list(map(Span, (ends - durations).round(3).tolist(), ends.round(3).tolist()))
    pieces = [Piece(span, pitches[owner] if pitches else 5.0, False) for span, owner in zip(spans, owners, strict=True)]
    local = np.zeros((to_frame(ends[-1]) + 1, 3), np.float16)
    for number, span in enumerate(spans):
        local[to_frame(span.start) : to_frame(span.end)] = 0 if told_apart is None else np.eye(3)[told_apart[number]]
    overlap = Spans(both).mask(np.arange(len(local)) * FRAME).astype(np.float16)
    windows = [
        Window(frames, local[frames], overlap[frames], np.full(len(frames), 30, np.float16))
        for frames in np.array_split(np.arange(len(local)), len(local) // 600 + 1)
    ]
    return Evidence(pieces, embeddings, windows)


def with_lips(found, *talkers):
    """A face for each of `talkers`, which says in which pieces its lips move."""
    times = np.arange(0, found.ends[-1], 1 / 12)
    moving = (Spans(piece.span for piece, talks in zip(found.pieces, own, strict=True) if talks) for own in talkers)
    faces = [Signal({"time": times, "talking": 2.0 * spans.mask(times) - 1}) for spans in moving]
    return replace(found, lips=Lips({f"face{number}": face for number, face in enumerate(faces)}))


def count(found, speakers=None):
    return find_voices(found, speakers).max() + 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("people", "pieces", "shared"), [(1, 8, 0), (1, 1000, 1), (2, 8, 0), (2, 60, 0.7), (6, 3000, 0)]
)
def test_voices_are_counted_in_seconds_and_in_an_hour(people, pieces, shared):
    owners = np.random.default_rng(1).permutation(np.arange(pieces // 4) % people).repeat(4)  # Turns of 6 s.
    labels = find_voices(evidence(owners, shared=shared), None)
    assert labels.max() + 1 == people
    for voice in range(people):
        assert np.bincount(owners[labels == voice]).max() >= 0.98 * (labels == voice).sum()


def test_replayed_sound_adds_no_voices():
    once, again = evidence(np.arange(12) % 2), evidence(np.arange(240) % 2)
    assert count(replace(again, embeddings=np.tile(once.embeddings, (20, 1)))) == 2


def test_like_voices_are_parted_by_the_windows_or_pitch_or_lips():
    alike = evidence(IN_TURN, shared=2.2)
    assert count(alike) == 1
    assert count(evidence(IN_TURN, shared=2.2, told_apart=IN_TURN)) == 2
    assert count(evidence(IN_TURN, shared=2.2, pitches=(0.0, 11.0))) == 2
    labels = find_voices(with_lips(alike, IN_TURN == 0, IN_TURN == 1), None)
    assert len(set(zip(labels, IN_TURN, strict=True))) == labels.max() + 1 == 2


def test_a_listener_whose_lips_rest_adds_no_voice():
    assert count(with_lips(evidence(np.zeros(12, int)), [True] * 12, [False] * 12)) == 1


def test_two_voices_at_once_are_two_people_unless_one_face_is_all():
    found = evidence(IN_TURN, shared=2.2, both=[Span(3.4, 4.4), Span(7.9, 8.9)])
    labels = find_voices(found, None)
    speech = stretches(found, assign(found, labels))
    assert {each.voice for each in speech if 4.0 in each.span} == {"voice1", "voice2"}
    dubbed = with_lips(found, [True] * 12)
    assert count(dubbed) == 1
    assert "--speakers 2" in next(doubts(dubbed, find_voices(dubbed, None)))


def test_someone_who_only_says_yes_is_a_person():
    owners = np.array(([0] * 8 + [1]) * 3)
    found = evidence(owners, seconds=np.where(owners, 0.3, 1.2), told_apart=owners)
    chances = assign(found, find_voices(found, None))
    assert chances.shape[1] == 2
    assert len(set(zip(chances.argmax(axis=1), owners, strict=True))) == 2


@pytest.mark.parametrize("speakers", [1, 2, 3, 5])
def test_the_number_given_is_obeyed(speakers):
    found = evidence(IN_TURN)
    assert len({each.voice for each in stretches(found, assign(found, find_voices(found, speakers)))}) == speakers


def test_a_lone_word_of_a_third_person_is_doubted():
    owners = np.array([1] * 6 + [0] * 6 + [2] + [0] * 6)
    chances = assign(evidence(owners, seconds=np.where(owners == 2, 0.5, 1.2)), np.where(owners == 2, -1, owners))
    assert chances[12].max() < 0.7 < chances[:12].max(axis=1).min()


def test_clear_voices_raise_no_doubt():
    found = evidence(IN_TURN, told_apart=IN_TURN)
    assert not list(doubts(found, find_voices(found, None)))


def test_a_voice_that_rests_on_one_sound_is_doubted():
    owners = np.array([0] * 4 + [1] + [0] * 4)
    found = evidence(owners, told_apart=owners)
    assert [note[:36] for note in doubts(found, find_voices(found, None))] == ["The voice at 0:06.3 rests on one sou"]


def with_brief_words(owners, brief, **options):
    """The `brief` pieces are one word, which makes their embeddings more like each other than like their speakers'."""
    found = evidence(owners, seconds=np.where(brief, 0.4, 1.2), **options)
    word = unit(np.random.default_rng(2).normal(size=192))
    return replace(found, embeddings=unit(found.embeddings + 1.1 * np.outer(brief, word)))


@pytest.mark.parametrize("turns", [12, 60, 400])
@pytest.mark.parametrize("speakers", [None, 2])
def test_everyones_okay_is_no_third_person(turns, speakers):
    owners, brief = np.repeat(np.arange(turns) % 2, 5), np.tile([True, False, False, False, False], turns)
    found = with_brief_words(owners, brief, told_apart=owners)
    chances = assign(found, find_voices(found, speakers))
    assert chances.shape[1] == 2
    assert np.mean((chances.argmax(axis=1) == chances[1].argmax()) == (owners == 0)) >= 0.99


def test_a_listener_who_only_says_okay_for_ten_minutes_is_a_person():
    owners = np.tile([0] * 9 + [1], 40)
    assert count(with_brief_words(owners, owners == 1, told_apart=owners)) == 2


def test_a_third_person_with_one_sentence_in_ten_minutes_is_found():
    owners = np.repeat(np.arange(100) % 2, 4)
    owners[200:204] = 2
    found = evidence(owners, told_apart=owners)
    voices = assign(found, find_voices(found, None)).argmax(axis=1)
    assert len(set(voices)) == len(set(zip(voices, owners, strict=True))) == 3
