"""The command line: thin commands, grouped by what they work on."""

from socialsig.cli.app import main as main
