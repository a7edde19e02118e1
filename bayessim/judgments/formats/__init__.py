"""Other tools' exports, one module each.

Those in `EXPORTS` wrap a table of any kind and layout. The others are layouts of one kind.
"""

from bayessim.judgments.formats import gorilla, jspsych, labjs, own_server, psychopy, qualtrics

EXPORTS = tuple(x.EXPORT for x in (qualtrics, psychopy, gorilla, labjs, jspsych, own_server))
