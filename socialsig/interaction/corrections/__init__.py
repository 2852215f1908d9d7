"""Applies the user's corrections to whatever the extractors and the rules give. `interaction.editing` makes them.

`talk` has those of words and speech, `cues` those of all other cues, and `retyping` gives typed words their times.
"""
