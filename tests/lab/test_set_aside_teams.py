"""The teams that the weights for questions and backchannels are never fitted on."""

from lab.validation.meetings import meetings

NAMES = {"dialogue_acts": ["IS1003b"], "dialogue_acts_more": ["ES2002b", "ES2002c", "ES2004c", "IS1003d"]}


def test_whole_teams_are_set_aside_and_none_that_the_first_folder_has(tmp_path):
    for folder, names in NAMES.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "questions.csv").write_text("id,status\n")
        for name in names:
            (tmp_path / folder / f"{name}.words.csv").write_text("start,end,speaker,text\n0,1,A,Hello.\n")
            (tmp_path / folder / f"{name}.truth.csv").write_text("id,class,start,end,speaker,addressee\n")
    assert [meeting.name for meeting in meetings(tmp_path, set_aside=True)] == ["ES2002b", "ES2002c"]
    assert [meeting.name for meeting in meetings(tmp_path)] == ["IS1003b", "ES2004c", "IS1003d"]
