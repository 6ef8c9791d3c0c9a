"""What a page says, read from its file. A browser is for what the page does."""

import json
from html.parser import HTMLParser
from pathlib import Path
from xml.etree.ElementTree import TreeBuilder


class Page(HTMLParser):
    def __init__(self, name):
        super().__init__()
        self._builder = TreeBuilder()
        self.feed(Path(name).read_text("utf-8").strip())
        self.root = self._builder.close()

    def handle_starttag(self, tag, attrs):
        self._builder.start(tag, dict(attrs))
        if tag in ("meta", "input"):
            self._builder.end(tag)

    def handle_endtag(self, tag):
        self._builder.end(tag)

    def handle_data(self, data):
        self._builder.data(data)

    def texts(self, path):
        return texts(self.root, path)

    @property
    def badges(self):
        """By case, in the list's order."""
        data = json.loads(self.root.find(".//script[@id='data']").text)
        return {case[0]: case[5] for case in data["cases"]}

    @property
    def cards(self):
        """The value on each metric's card, with its change."""
        cards = self.root.iterfind(".//*[@id='metrics']//*[@class='card']")
        return dict(texts(card, "div")[:2] for card in cards)

    @property
    def charts(self):
        return {figure.findtext("figcaption"): figure for figure in self.root.iter("figure")}


def texts(parent, path):
    return [" ".join("".join(found.itertext()).split()) for found in parent.iterfind(path)]


def columns(chart):
    """A chart's name, note and values at each place, from left to right."""
    keys = ["name", "note", *texts(chart, ".//thead//th")]
    rows = (texts(row, "th/div") + texts(row, "td") for row in chart.iterfind(".//tbody/tr"))
    return [dict(zip(keys, row, strict=True)) for row in rows]


def along(chart, *keys):
    found = [tuple(column[key] for key in keys) for column in columns(chart)]
    return found if len(keys) > 1 else [value for (value,) in found]
