"""Puts processors together and feeds them: from one file, from several microphones and cameras, or live."""
