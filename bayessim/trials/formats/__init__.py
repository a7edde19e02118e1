"""Other tools' exports, each rewritten as the trial table."""

from bayessim.trials.formats import jspsych, salmon
from bayessim.trials.table import Table

FORMATS = ("table", "jspsych", "salmon")


def convert_export(table: Table, format: str | None) -> None:
    """Rewrite an export in place. Without a format, the columns decide."""
    if format == "salmon" or (format is None and salmon.recognise(table)):
        salmon.convert(table)
    elif format == "jspsych" or (format is None and jspsych.recognise(table)):
        jspsych.convert(table)
