"""Who seems to guess, by their own answers. It is for the researcher to exclude them or not."""

import pandas as pd

from bayessim.server.database import Sql
from bayessim.server.study_settings import Trial

LEAST_FAILED = 2  # catch trials; anybody can slip once
LEAST_ANSWERS = 15
# Positions are shuffled, so an attentive person has no favourite. A rating can be right many times.
SAME_POSITION, SAME_RATING = 0.9, 1
LIKELY = 0.9  # a p_guessing; refits are short, and there are many of them
STANDARD_ERRORS = 2  # of an agreement, each about 1 / sqrt(comparisons)


def signs_of_guessing(sql: Sql, people: pd.DataFrame, trial: Trial) -> dict[str, list[str]]:
    """By pseudonym, for those who are not excluded yet. `people` is the people's table."""
    repeats = sql.execute(
        "SELECT pseudonym, max(n), sum(n) FROM people JOIN ("
        " SELECT person, count(*) AS n FROM trials JOIN answers ON trial = trials.id"
        " WHERE source IN ('random', 'designed') GROUP BY person, json_extract(response, '$[0]')"
        ") ON person = people.id GROUP BY person"
    )
    same = {who: (most, count) for who, most, count in repeats}
    is_rating, found = trial.type == "rating", {}
    typical = people["agreement"].dropna().median()
    for one in people[~people["excluded"]].itertuples():
        signs, failed = [], one.catch_trials - one.catch_passed
        if failed >= max(LEAST_FAILED, one.catch_trials / 2):
            signs.append(f"failed {failed} of {one.catch_trials} catch trials")
        most, count = same.get(one.participant, (0, 0))
        if count >= LEAST_ANSWERS and most / count >= (SAME_RATING if is_rating else SAME_POSITION):
            what = "gave the same rating" if is_rating else "chose the same position"
            signs.append(f"{what} in {most} of {count} trials")
        comparisons = count * (1 if is_rating else trial.n_options - 1)
        if count >= LEAST_ANSWERS and agrees_like_a_guesser(one.agreement, typical, comparisons):
            signs.append(f"has an agreement of {one.agreement:.2f}, where {typical:.2f} is usual")
        if count >= LEAST_ANSWERS and one.p_guessing > LIKELY:
            signs.append(f"has a p_guessing of {one.p_guessing:.2f} in the latest fit")
        if signs:
            found[one.participant] = signs
    return found


def agrees_like_a_guesser(agreement: float, typical: float, comparisons: int) -> bool:
    """Near chance, and clearly below the median person. Early in a study nobody is the latter."""
    margin = STANDARD_ERRORS / comparisons**0.5
    return agreement < min(margin, typical / 2, typical - margin)
