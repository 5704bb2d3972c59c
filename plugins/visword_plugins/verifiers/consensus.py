"""The transform that most tentative matches agree with: guessed from single matches, then refitted.

A table has one column a match, the likeliest first, and the rows named below.
"""

import math

import numpy as np

from visword import compiled

#: The place in each image, the similarity (a −b; b a) that the two sizes and angles imply, the largest error
#: at the second place, and the match's vote.
X, Y, U, V, A, B, REACH, VOTE = range(8)
SIMILARITY, AFFINE, HOMOGRAPHY = 4, 6, 8  # their numbers of unknowns

_GUESSES, _VOTERS, _REFINED = 96, 768, 4
#: In each round, the error that is allowed besides REACH, as a share of the distance from the guessed match.
_SLACK = (0.3, 0.15, 0.08, 0.04, 0.02, 0.0, 0.0, 0.0)
_TURN = 0.55  # how far a match's own similarity may be from the transform's there, relative to their size
_STRETCH = 5.0  # the most that a view may stretch one direction against another


@compiled
def find_consensus(table: np.ndarray, unknowns: int, best: np.ndarray, inliers: np.ndarray) -> None:
    """Fill the 3×3 `best`, and the mask of its `inliers`."""
    count = table.shape[1]
    H, agree = np.empty((3, 3)), np.empty(count, np.bool_)
    votes, most = np.empty(min(_GUESSES, count)), 0.0
    for guess in range(len(votes)):
        _guess(table, guess, H)
        votes[guess] = _vote(table, min(_VOTERS, count), H, guess, _SLACK[0], agree)
    for _ in range(_REFINED):
        guess = 0
        for other in range(len(votes)):
            guess = other if votes[other] > votes[guess] else guess
        if votes[guess] <= 0:
            break
        _guess(table, guess, H)
        total = _vote(table, count, H, guess, _SLACK[0], agree)
        for slack in _SLACK[1:]:
            _refit(table, agree, unknowns, H)
            total = _vote(table, count, H, guess, slack, agree)
        votes[guess] = 0
        for other in range(len(votes)):  # these would lead to the same fit
            votes[other] *= not agree[other]
        if total > most:
            most = total
            for i in range(count):
                inliers[i] = agree[i]
            for i in range(9):
                best.flat[i] = H.flat[i]


@compiled
def _guess(table: np.ndarray, i: int, H: np.ndarray) -> None:
    x, y, a, b = table[X, i], table[Y, i], table[A, i], table[B, i]
    H[0, 0], H[0, 1], H[0, 2] = a, -b, table[U, i] - a * x + b * y
    H[1, 0], H[1, 1], H[1, 2] = b, a, table[V, i] - b * x - a * y
    H[2, 0], H[2, 1], H[2, 2] = 0, 0, 1


@compiled
def _vote(table: np.ndarray, count: int, H: np.ndarray, guess: int, slack: float, agree: np.ndarray) -> float:
    """Mark the matches that agree with H in place, size and angle, and add up their votes."""
    h00, h01, h02, h10, h11, h12 = H[0, 0], H[0, 1], H[0, 2], H[1, 0], H[1, 1], H[1, 2]
    h20, h21, h22, u0, v0 = H[2, 0], H[2, 1], H[2, 2], table[U, guess], table[V, guess]
    total = 0.0
    for i in range(count):
        x, y, a, b = table[X, i], table[Y, i], table[A, i], table[B, i]
        w = 1 / (h20 * x + h21 * y + h22)
        u, v = (h00 * x + h01 * y + h02) * w, (h10 * x + h11 * y + h12) * w
        allowed = table[REACH, i] ** 2 + slack**2 * ((u - u0) ** 2 + (v - v0) ** 2)
        near = (u - table[U, i]) ** 2 + (v - table[V, i]) ** 2 < allowed
        # The similarity that is closest to the derivative of H here.
        p, q = (h00 - h20 * u + h11 - h21 * v) * w / 2, (h10 - h20 * v - h01 + h21 * u) * w / 2
        alike = (a - p) ** 2 + (b - q) ** 2 < _TURN**2 * (a * a + b * b + p * p + q * q) / 2
        agree[i] = agrees = near & alike & (w > 0)
        total += table[VOTE, i] * agrees
    return total


@compiled
def _refit(table: np.ndarray, agree: np.ndarray, unknowns: int, H: np.ndarray) -> None:
    """Replace H by the richest sound fit that the matches can carry: more than one match for each unknown."""
    count, sums = 0, np.zeros((9, 9))
    for i in range(len(agree)):
        if agree[i]:
            count += 1
            _add_equations(table[X, i], table[Y, i], table[U, i], table[V, i], table[VOTE, i] / table[REACH, i], sums)
    h = np.empty(8)
    for tried in range(unknowns, SIMILARITY - 1, -2):
        if count >= 2 * tried - 6 and _solve(sums, tried, h):
            for i in range(8):
                H.flat[i] = h[i]
            H[0, 0], H[0, 1], H[0, 2] = h[0] + h[4], h[5] - h[1], h[2]
            H[1, 0], H[1, 1], H[1, 2] = h[5] + h[1], h[0] - h[4], h[3]
            return


@compiled
def _add_equations(x: float, y: float, u: float, v: float, weight: float, sums: np.ndarray) -> None:
    """The unknowns are a similarity's four, two that stretch and two of perspective.

    So the normal equations of each simpler model are the top left corner of the homography's.
    """
    across = (x, -y, 1.0, 0.0, x, y, -u * x, -u * y, u)
    down = (y, x, 0.0, 1.0, -y, x, -v * x, -v * y, v)
    for r in range(8):
        p, q = weight * across[r], weight * down[r]
        for c in range(9):
            sums[r, c] += p * across[c] + q * down[c]


@compiled
def _solve(sums: np.ndarray, unknowns: int, h: np.ndarray) -> bool:
    """Solve for the first unknowns by elimination. False if they are undetermined, or no camera's view."""
    M = sums.copy()
    for r in range(unknowns):
        if not M[r, r] > 1e-7 * sums[r, r]:
            return False
        for other in range(unknowns):
            factor = M[other, r] / M[r, r] if other != r else 0.0
            for c in range(9):
                M[other, c] -= factor * M[r, c]
    for r in range(8):
        h[r] = M[r, 8] / M[r, r] if r < unknowns else 0.0
    # The singular values are turn ± stretch; a mirror image has stretch > turn. The first image lies within ±1,
    # and the horizon must stay clear of it.
    turn = math.hypot(h[0] - (h[2] * h[6] + h[3] * h[7]) / 2, h[1] - (h[3] * h[6] - h[2] * h[7]) / 2)
    stretch = math.hypot(h[4] - (h[2] * h[6] - h[3] * h[7]) / 2, h[5] - (h[3] * h[6] + h[2] * h[7]) / 2)
    return turn + stretch < _STRETCH * (turn - stretch) and abs(h[6]) + abs(h[7]) < 0.9
