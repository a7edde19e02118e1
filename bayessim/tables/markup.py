"""The name of a stimulus that an experiment recorded as HTML, or as a list of video files."""

import json
from html.parser import HTMLParser


class _Content(HTMLParser):
    def __init__(self, markup: str) -> None:
        super().__init__()
        self.files: list[str] = []
        self.text = ""
        self.feed(markup)
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        # A player lists one recording in several encodings.
        if (file := dict(attrs).get("src")) and not (tag == "source" and self.files):
            self.files.append(file.strip())

    def handle_data(self, data: str) -> None:
        self.text += data


def shown_name(label: str) -> str:
    """The one file that markup shows, or else its text. Any other label stays as it is."""
    if label.startswith('["'):
        try:
            return str(json.loads(label)[0]).strip() or label
        except ValueError:
            return label
    if not (label.startswith("<") and label.endswith(">")):
        return label
    content = _Content(label)
    if len(content.files) > 1:
        return label
    return content.files[0] if content.files else " ".join(content.text.split()) or label


def shown_files(markup: str) -> list[str]:
    """The pictures, sounds or films that markup shows, in its order."""
    return _Content(markup).files
