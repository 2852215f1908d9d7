"""Transcripts as other tools write them. The small ones here are written for the tests."""

import json

import pytest
from pympi import Eaf

import socialsig
from socialsig import formats, script
from socialsig.errors import InputError
from socialsig.extractors.attribution import attribute
from socialsig.interaction import derive
from socialsig.settings import Extraction
from socialsig.timeline import Findings, MediaFacts, Observations, Span
from tests.builders import invitation


@pytest.fixture
def read(tmp_path):
    def written(name, content):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return formats.read_transcript(tmp_path / name)

    return written


def srt(*texts):
    return "".join(
        f"{n + 1}\n00:{n // 30:02}:{n % 30 * 2:02},000 --> 00:{n // 30:02}:{n % 30 * 2 + 1:02},900\n{t}\n\n"
        for n, t in enumerate(texts)
    )


def grid(**tiers):
    """A short TextGrid without a last line end."""
    rows = ['File type = "ooTextFile"', 'Object class = "TextGrid"', 0, 9, "<exists>", len(tiers)]
    for name, entries in tiers.items():
        rows += ['"IntervalTier"', f'"{name}"', 0, 9, len(entries)]
        rows += [cell for start, end, text in entries for cell in (start, end, f'"{text}"')]
    return "\n".join(map(str, rows))


def said(transcript):
    return [f"{segment.speaker}|{segment.text}" for segment in transcript.segments]


def timed(transcript):
    return [(segment.start, segment.end, segment.text) for segment in transcript.segments]


def timeline_of(transcript):
    """What the transcript alone gives, as if its recording were silent."""
    found = attribute(transcript.merged(Findings(), Extraction()))
    media = MediaFacts(path="talk.wav", duration=30.0, has_audio=True)
    observations = Observations(**vars(found), media=media, streams=("speech", "words"), audio=(Span(0, 30),))
    return derive(transcript.named(observations))


@pytest.mark.parametrize(
    "name",
    [
        "Ben J. Poe",
        "Prof. Dr. B. Poe",
        "Poe, Ben (he/him)",
        "ben's iPhone",
        "+1 555-***-0100",
        "ben.poe@example.org",
        "田中 太郎",
        "Ben | Lab No. 4 of the Open University",
    ],
)
def test_a_name_is_whatever_labels_every_cue(read, name):
    assert said(read("zoom.srt", srt("Ana: Is it so?", f"{name}: It is: 10:30.", "Ana: Good."))) == [
        "Ana|Is it so?",
        f"{name}|It is: 10:30.",
        "Ana|Good.",
    ]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            ["Testing.", "Ana: I went", "there and", "Note: Buy milk.", "Ben van Dijk: Why?", "Tell me.", "Do."],
            [
                "|Testing.",
                "Ana|I went",
                "Ana|there and",
                "Ana|Note: Buy milk.",
                *(f"Ben van Dijk|{text}" for text in ("Why?", "Tell me.", "Do.")),
            ],
        ),
        (["Ana: Well?\nBen: Yes.", "Ana: Good."], ["Ana|Well?", "Ben|Yes.", "Ana|Good."]),
        (["Ana: Well? Ben: Yes.", "Ben: Twice."], ["Ana|Well?", "Ben|Yes.", "Ben|Twice."]),
        (["Ana: We went to\nParis: lovely.", "Ben: Oh."], ["Ana|We went to Paris: lovely.", "Ben|Oh."]),
        (["- ANA: Well?\n- BEN: Yes."], ["ANA|Well?", "BEN|Yes."]),
        (["&gt;&gt; Ana: Well?", "Say it.", "&gt;&gt; Ben: Yes."], ["Ana|Well?", "Ana|Say it.", "Ben|Yes."]),
        (["Ana (laughing): Hi.", "[Music] Ana: So.", "Ana: Yes."], ["Ana|Hi.", "Ana|So.", "Ana|Yes."]),
        (["Ana: Hi.", "Ben: Oh.", "So I said: no."], ["Ana|Hi.", "Ben|Oh.", "Ben|So I said: no."]),
        (["ana: hi", "ben: oh"], ["ana|hi", "ben|oh"]),
        (["Ana:\nWell?", "Ben:\nYes."], ["Ana|Well?", "Ben|Yes."]),
        (["(Ana Roe)\nWell?", "(Ben)\nYes."], ["Ana Roe|Well?", "Ben|Yes."]),
        (["(speaker 0) Well?", "(speaker 1) Yes."], ["speaker 0|Well?", "speaker 1|Yes."]),
        (["田中\uff1aはい", "佐藤\uff1aいいえ"], ["田中|はい", "佐藤|いいえ"]),
        (["- Well?\n- Yes."], ["|Well? Yes."]),
    ],
)
def test_each_line_gets_its_speaker(read, texts, expected):
    assert said(read("talk.srt", srt(*texts))) == expected


@pytest.mark.parametrize(
    "texts",
    [
        ["Here is the plan: we wait.", "So I said: no.", "My point is: go."],
        ["Problem: we lost.", "I know.", "Solution: try again.", "Yes."],
        ["She said: no.", "Why?", "She said: never.", "Oh."],
        ["Step 1: Open it.", "Step 2: Close it.", "Done."],
    ],
)
def test_a_clause_before_a_colon_is_no_speaker(read, texts):
    assert said(read("talk.srt", srt(*texts))) == [f"|{text}" for text in texts]


def test_a_lone_label_is_words_with_a_note_that_says_why(read):
    transcript = read("talk.srt", srt("Hello.", "Ana: Good day.", "Fine.", "Good."))
    assert not transcript.voices and "whether Ana: names a speaker" in transcript.notes[0]


@pytest.mark.slow
def test_an_unlabelled_opening_is_nobodys_and_no_third_person(read):
    timeline = timeline_of(read("otter.srt", srt("Recording now.", "Ana: So I", "went.", "Ben: Why?", "Tell me.")))
    assert [person.name for person in timeline.people] == ["Ana", "Ben"]
    assert [word.person for word in timeline.words[:3]] == ["", "", "Ana"]
    assert timeline.cues("speech", "") and "Recording now." in script.render(timeline)


@pytest.mark.parametrize("held", [True, False])
def test_rolling_captions_give_each_word_once_and_keep_true_repeats(read, held):
    cues, last = [], " "
    for n, line in enumerate(["is it", "no", "no", "no", "good then"]):
        cues.append(f"00:0{n}.010 --> 00:0{n + 1}.000 align:start\n{last}\n{line.replace(' ', f'<00:0{n}.500><c> ')}\n")
        cues += [f"00:0{n + 1}.000 --> 00:0{n + 1}.010\n{line}\n \n"] * held
        last = line
    assert said(read("auto.vtt", "\n".join(["WEBVTT\n", *cues]))) == ["|is it", "|no", "|no", "|no", "|good then"]


def test_a_line_that_is_said_twice_stays_twice(read):
    assert len(read("talk.srt", srt("No.", "No.", "No.")).segments) == 3


def test_highlighted_words_give_each_line_once(read):
    transcript = read("talk.srt", srt(*["<u>Go</u> on.", "Go on.", "Go <u>on.</u>"] * 2))
    assert timed(transcript) == [(0, 5.9, "Go on."), (6, 11.9, "Go on.")]


def test_lines_that_linger_end_where_the_next_starts(read):
    sbv = "0:00:00.000,0:00:04.000\none\n\n0:00:02.000,0:00:06.000\ntwo\n\n0:00:04.000,0:00:06.000\nthree\n"
    assert timed(read("captions.sbv", sbv)) == [(0, 2, "one"), (2, 4, "two"), (4, 6, "three")]


def test_otters_text(read):
    text = (
        "Our talk\n\nAna Roe  0:01  \nWell?\n\nSpeaker 2  1:00:05  \nYes,\nit is.\n\nTranscribed by https://otter.ai\n"
    )
    transcript = read("talk.txt", text)
    assert said(transcript) == ["Ana Roe|Well?", "Speaker 2|Yes, it is."] and timed(transcript)[0][:2] == (1, 3605)


@pytest.mark.slow
def test_tags_are_events_or_untranscribed_speech(read):
    texts = [
        "Ana: Did you (I hope) feed it [crosstalk]?",
        "Ben: [inaudible 00:02]",
        "Ana: (laughs) [Music]",
        "Ben: [door slams] (0.5) No.",
    ]
    timeline = timeline_of(read("talk.srt", srt(*texts)))
    assert " ".join(word.text for word in timeline.words) == "Did you (I hope) feed it? No."
    assert [cue.start for cue in timeline.cues("untranscribed", "Ben")] == [2]
    assert timeline.cues("laugh", "Ana") and timeline.cues("music") and timeline.cues("sound")[0].text == "door slams"
    assert not timeline.cues("unanswered_question") and any("door slams" in note for note in timeline.notes)


def test_a_tag_across_timed_words_takes_their_time(read):
    words = [{"word": text, "start": n, "end": n + 1} for n, text in enumerate([" (upbeat", " music)", " Hi."])]
    transcript = read("a.json", {"segments": [{"start": 0, "end": 3, "text": "", "words": words}]})
    assert transcript.segments[0].words == ((2, 3, "Hi.", False),)
    assert [(tag.start, tag.end, tag.kind) for tag in transcript.sounds] == [(0, 2, "music")]


@pytest.mark.slow
@pytest.mark.parametrize(("column", "estimated"), [("text", [True] * 5), ("word", [False])])
def test_a_line_without_spaces_is_one_word_only_in_a_table_of_words(read, column, estimated):
    timeline = timeline_of(read("talk.csv", f"start,end,{column}\n0,3,そうですね\n"))
    assert [word.estimated for word in timeline.words] == estimated


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stated", "text", "language"),
    [
        ("en", "Buenos días, ¿cómo está usted?", "es"),
        ("en", "Guten Tag, wie geht es dir?", "de"),
        (None, "Dat is een mooie dag of niet", "nl"),
        ("en", "Hi there", "en"),
        (None, "Yeah. OK.", "en"),
        ("portuguese", "Sim.", "pt"),
        ("pt-BR", "Sim.", "pt"),
    ],
)
def test_the_language_is_the_stated_one_unless_the_words_belie_english(read, stated, text, language):
    transcript = read("a.json", {"language": stated, "segments": [{"start": 0, "end": 2, "text": text}]})
    assert transcript.merged(Findings(), Extraction()).language == language


HELLO = [(0, 2, "Hello there."), (2.5, 4, "Good day.")]
CPP = [{"offsets": {"from": a * 1000, "to": b * 1000}, "text": f" {text}"} for a, b, text in HELLO]
WHISPERS = {
    "whisper.tsv": "start\tend\ttext\n0\t2000\tHello there.\n2500\t4000\tGood day.\n",
    "cpp.csv": 'start,end,text\n0,2000," Hello there."\n2500,4000," Good day."\n',
    "named.csv": "Start (ms);End (ms);Text\n0;2000;Hello there.\n2500;4000;Good day.\n",
    "printed.txt": "[00:00.000 --> 00:02.000]  Hello there.\n[00:02.500 --> 00:04.000]  Good day.\n",
    "cpp.json": {"result": {"language": "en"}, "transcription": CPP},
    "cpp_pieces.json": {"transcription": [CPP[0], CPP[1] | {"text": " Good d"}, CPP[1] | {"text": "ay."}]},
    "transformers.json": {"speakers": [], "chunks": [{"timestamp": [a, b], "text": text} for a, b, text in HELLO]},
    "list.json": [{"start": a, "end": b, "text": text, "avg_logprob": float("nan")} for a, b, text in HELLO],
    "timestamped.json": {
        "segments": [
            {"start": 0, "end": 9, "text": "", "words": [{"start": a, "end": b, "text": t}]} for a, b, t in HELLO
        ]
    },
    "openai_words.json": {"words": [{"start": a, "end": b, "word": text} for a, b, text in HELLO]},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", WHISPERS)
def test_whispers_variants_give_the_same_talk(read, name):
    assert timed(read(name, WHISPERS[name])) == HELLO


def test_a_quotation_in_whispers_tsv_does_not_swallow_rows(read):
    transcript = read("a.tsv", 'start\tend\ttext\n0\t2000\t"Go on\n2000\t4000\tand see."\n')
    assert timed(transcript) == [(0, 2, '"Go on'), (2, 4, 'and see."')]


def test_whole_seconds_stay_seconds(read):
    assert timed(read("a.tsv", "start\tend\ttext\n1000\t1004\tHello there.\n1004\t1030\tNo.\n"))[0][:2] == (1000, 1004)


HI, PHONES = [(0, 1, "hi"), (1, 2, "<p:>"), (2, 3, "you")], [(0, 0.5, "h"), (0.5, 1, "aI")]


@pytest.mark.parametrize(
    ("tiers", "expected"),
    [
        (
            {"Ana - words": HI, "Ana - phones": PHONES, "Ben": [(4, 6, "hi to you")]},
            ["Ana|hi", "Ana|you", "Ben|hi to you"],
        ),
        ({"ORT-MAU": HI, "KAN-MAU": PHONES, "MAU": PHONES, "MAS": PHONES, "TRN": [(0, 3, "Hi you")]}, ["|hi", "|you"]),
        ({"words": HI, "Ana": [(0, 1.5, "Hi!")], "Ben": [(1.5, 3, "You?")]}, ["Ana|hi", "Ben|you"]),
        ({"words": HI, "speaker": [(0, 1, "S1"), (2, 3, "S2")]}, ["S1|hi", "S2|you"]),
        ({"words": HI, "stress": [(0, 1, "H*")]}, ["|hi", "|you"]),
        ({"Ana": [(0, 3, "hi you")], "Ana_hands": [(4, 5, "waves")], "comments": PHONES}, ["Ana|hi you"]),
        (
            {"Speaker_1": [(6e-05, 1, 'a ""b"" ! 3')], "Speaker 2": [(1, 2, "c\nd")]},
            ['Speaker_1|a "b" ! 3', "Speaker 2|c d"],
        ),
        ({"speaker": [(0, 3, "Hi to you.")]}, ["speaker|Hi to you."]),
        ({"Ana": [(0, 1, "speech")], "Ben": [(1, 2, "speech")]}, ["Ana|", "Ben|"]),
    ],
)
def test_the_talk_is_found_among_a_textgrids_tiers(read, tiers, expected):
    assert said(read("a.TextGrid", grid(**tiers))) == expected


def test_a_tier_that_is_left_out_is_named(read):
    assert "stress" in read("a.TextGrid", grid(words=HI, stress=[(0, 1, "H*")])).notes[0]


def test_a_textgrid_that_is_cut_short_is_refused(read):
    with pytest.raises(InputError, match="ends early"):
        read("a.TextGrid", grid(Ana=HI).removesuffix('\n2\n3\n"you"'))


@pytest.fixture
def layered(tmp_path):
    """An ELAN file whose tokens have no times of their own, with glosses on them, and morphs that divide a gloss."""
    document = Eaf()
    for kind in ("Time_Subdivision", "Symbolic_Association", "Symbolic_Subdivision"):
        document.add_linguistic_type(kind, kind, kind.startswith("Time"))
    document.add_tier("Ana:sentence")
    document.add_annotation("Ana:sentence", 10_000, 11_000, "Good day")
    first, last, *_ = next(iter(document.tiers["Ana:sentence"][0].values()))
    document.timeslots["ts99"] = None
    document.add_tier("Ana:morph", "Symbolic_Subdivision")
    document.add_tier("Ana:gloss", "Symbolic_Association")
    document.add_tier("Ana:token", "Time_Subdivision", "Ana:sentence")
    document.tiers["Ana:morph"][2]["PARENT_REF"] = "Ana:gloss"
    document.tiers["Ana:gloss"][2]["PARENT_REF"] = "Ana:token"
    document.tiers["Ana:token"][0].update(a10=(first, "ts99", "Good", None), a11=("ts99", last, "day", None))
    document.tiers["Ana:gloss"][1].update(a12=("a11", "NOUN", None, None))
    document.tiers["Ana:morph"][1].update(a14=("a12", "y", "a13", None), a13=("a12", "da", None, None))
    document.to_file(str(tmp_path / "layered.eaf"))
    return tmp_path / "layered.eaf"


def test_dependent_elan_tiers_share_their_parents_time_and_remove_nothing(layered):
    before = invitation()
    after = formats.import_elan(before, layered)
    times = {cue.text: (cue.start, cue.end) for kind in ("token", "gloss", "morph") for cue in after.cues(kind, "Ana")}
    assert times == {"Good": (10, 10.5), "day": (10.5, 11), "NOUN": (10.5, 11), "da": (10.5, 10.75), "y": (10.75, 11)}
    assert [word.text for word in after.words if word not in before.words] == ["Good", "day"]
    assert set(before.words) < set(after.words)
    assert formats.import_elan(after, layered).words == after.words


def test_an_elan_file_is_a_transcript(layered):
    assert said(formats.read_transcript(layered)) == ["Ana|Good day"]


@pytest.mark.parametrize("to", ["eaf", "textgrid"])
def test_our_own_tiers_give_back_our_words(tmp_path, to):
    formats.export(invitation(), to, tmp_path / f"ours.{to}")
    assert said(formats.read_transcript(tmp_path / f"ours.{to}")) == [
        f"{w.person}|{w.text}" for w in invitation().words
    ]


def test_too_many_speakers_are_refused_before_the_recording_is_opened(tmp_path):
    (tmp_path / "crowd.srt").write_text(srt(*(f"Guest {n}: Hello." for n in range(65))))
    with pytest.raises(InputError, match=r"65 speakers.*the limit is 64"):
        socialsig.analyze(tmp_path / "never opened.wav", transcript=tmp_path / "crowd.srt")


@pytest.mark.parametrize(
    ("name", "people", "words", "language"),
    [
        ("zoom_initial.vtt", ["Ana Roe", "Ben J. Poe"], 12, "en"),
        ("youtube_auto.vtt", ["P1"], 9, "en"),
        ("otter_unlabelled_first.srt", ["Ana", "Ben"], 37, "en"),
        ("false_label.srt", ["P1"], 28, "en"),
        ("two_in_cue.srt", ["Ana", "Ben"], 6, "en"),
        ("tags.srt", ["Ana", "Ben"], 12, "en"),
        ("japanese.csv", ["Ana", "Ben"], 18, "ja"),
        ("whisperx_says_en.json", ["P1"], 6, "es"),
        ("openai_spanish.json", ["P1"], 3, "es"),
        ("mixed_levels.TextGrid", ["Ana", "Ben"], 4, "en"),
        ("maus.TextGrid", ["P1"], 1, "en"),
        ("short_no_newline.TextGrid", ["Ana"], 4, "en"),
        ("exponent.TextGrid", ["Ana"], 2, "en"),
        ("ref_under_included.eaf", ["Ana"], 2, "en"),
        ("unaligned.eaf", ["Ana"], 2, "en"),
        ("whisper.tsv", ["P1"], 5, "en"),
        ("whisper_cpp.json", ["P1"], 2, "en"),
        ("whisperx_nan.json", ["P1"], 2, "en"),
    ],
)
def test_the_validation_transcripts(data, name, people, words, language):
    timeline = timeline_of(formats.read_transcript(data / "transcripts" / name))
    assert [person.name for person in timeline.people] == people
    assert (len(timeline.words), timeline.observations.language) == (words, language)
    assert not any(cue.person == "Ana" and "Yes" in cue.text for cue in timeline.cues("sentence"))


@pytest.mark.parametrize(("name", "kind"), [("ref_under_included.eaf", "gloss"), ("unaligned.eaf", "token")])
def test_the_validation_elan_files_import(data, name, kind):
    assert formats.import_elan(invitation(), data / "transcripts" / name).cues(kind, "Ana")[0].start == 1
