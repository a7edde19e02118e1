"""Random trials that cover the stimuli evenly."""

import numpy as np

from bayessim.design.ledger import Ledger


def fill_balanced(ledger: Ledger, rng: np.random.Generator) -> None:
    """Each trial takes the stimuli shown least so far, so that counts differ by at most 1 and any
    cap that can be met is met. Among those, the query is the one that was a query least often."""
    count = len(ledger.room)
    shown, asked = np.zeros((2, count))
    while ledger.trials_left:
        luck = rng.random(count) / 2
        priority = shown + luck
        priority[np.argmin(np.where(shown == shown.min(), asked + luck, np.inf))] = -1
        display = np.argpartition(priority, ledger.width - 1)[: ledger.width]
        display = display[np.argsort(asked[display] + rng.random(ledger.width))]
        shown[display] += 1
        asked[display[0]] += 1
        ledger.enter(ledger.next_group(), display)
