"""Other tools' exports, each rewritten as the trial table."""

from bayessim.judgments.formats import jspsych, nextml, salmon
from bayessim.judgments.formats.indices import LAYOUTS
from bayessim.judgments.formats.keys import Keys, name_answers
from bayessim.tables.table import Table

FORMATS = ("table", "jspsych", "salmon", "next", *LAYOUTS)


def convert_export(table: Table, format: str | None, keys: Keys) -> None:
    """Rewrite an export in place. Without a format, the columns decide."""
    if format == "salmon" or (format is None and salmon.recognise(table)):
        salmon.convert(table)
    elif format == "next" or (format is None and nextml.recognise(table)):
        nextml.convert(table)
    elif format == "jspsych" or (format is None and jspsych.recognise(table)):
        jspsych.convert(table, keys)
        return
    name_answers(table, keys)
