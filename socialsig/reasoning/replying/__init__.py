"""A draft of the next turn, from the user's documents."""

from socialsig.reasoning.replying.deciding import Reply, reply

__all__ = ["Reply", "reply"]
