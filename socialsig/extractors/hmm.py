"""A hidden Markov model of who speaks at each of a series of moments, given that a speaker tends to go on."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]


def smoothed(log_likelihoods: Floats, changes: Floats) -> Floats:
    """Each speaker's probability at each moment, by the forward-backward algorithm.

    `log_likelihoods` has shape (moments, speakers), with two speakers or more. `changes` has the chance, between each
    moment and the next, that someone else takes over.
    """
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True))
    moves = changes / (likelihoods.shape[1] - 1)
    stays = 1 - changes - moves
    forward, backward = likelihoods.copy(), np.ones_like(likelihoods)
    for index, (stay, move) in enumerate(zip(stays, moves, strict=True)):
        forward[index + 1] *= stay * forward[index] / forward[index].sum() + move
    for index in reversed(range(len(changes))):
        after = backward[index + 1] * likelihoods[index + 1]
        backward[index] = stays[index] * after / after.sum() + moves[index]
    posterior = forward * backward
    return np.asarray(posterior / posterior.sum(axis=1, keepdims=True))
