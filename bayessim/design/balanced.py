"""Random trials that cover the stimuli evenly."""

import numpy as np

from bayessim.design.partial_batch import PartialBatch


def fill_balanced(batch: PartialBatch, rng: np.random.Generator) -> None:
    """Each trial takes the stimuli shown least so far, so that counts differ by at most 1 and any
    cap that can be met is met. Among those, the query is the one that was a query least often."""
    count = len(batch.appearances_left)
    shown, asked = np.zeros((2, count))
    while batch.trials_left:
        luck = rng.random(count) / 2
        priority = shown + luck
        priority[np.argmin(np.where(shown == shown.min(), asked + luck, np.inf))] = -1
        display = np.argpartition(priority, batch.width - 1)[: batch.width]
        display = display[np.argsort(asked[display] + rng.random(batch.width))]
        shown[display] += 1
        asked[display[0]] += 1
        batch.add(batch.next_group(), display)
