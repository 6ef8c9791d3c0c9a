"""Getting plain prose out of commit messages, without prefixes or trailers."""

import re

from matchrun.plumbing.text import normalise, printable
from matchrun.search.tokens import words

_KINDS = "feat|feature|fix|bugfix|hotfix|chore|docs?|refactor|improve|tests?|perf|style|build|ci"
_PREFIX = re.compile(
    rf"""(?: \[[^\]]*\]                                  # [feat/#63]
           | [\w.*/,-]+(?:\([^)]*\))?!?:(?=\s)           # fix(api):  or  pkg/name:
           | (?i:{_KINDS})(?:\([^)]*\))?!?\s*(?::|/\#?\d+) # feat :  or  Feat/#63
           | :\w+: | [\u2600-\u27bf\U0001f300-\U0001faff]\ufe0f?
           | \(?\#\d+\)? | (?!UTF-|SHA-|ISO-)[A-Z]{{2,}}-\d+\b:?
           | [-*](?=\s)
         )\s*(?:[:\uff1a](?!\w+:)\s*)?                   # [Fix]:""",
    re.VERBOSE,
)
_SUFFIX = re.compile(r"(?:\s*\(?(?:#|gh-|GH-)\d+\)?)+\s*$|\.$")
# Teams write #0 for work that has no ticket.
_TICKET = re.compile(r"#0*[1-9]\d*|\b(?!UTF-|SHA-|ISO-)[A-Z]{2,}-\d+\b")
_TRAILER = re.compile(
    r"""\s*(?: \w+(?:-\w+)+\s*: | [A-Z][A-Za-z]*\ ?:\s | (?i:cc)\b | \(cherry\ picked
             | See\ merge\ request | [-*]\ \[[ xX]\]
             | (?i:fix(?:es|ed)?|close[sd]?|resolve[sd]?|refs?|see):?\s+\S*(?:\#\d|://) )""",
    re.VERBOSE,
)
_NOT_PROSE = re.compile(r"(?s)```.*?(?:```|$)|<!--.*?(?:-->|$)")


def plain_title(subject: str) -> str:
    title = normalise(subject)
    while found := _PREFIX.match(title):
        title = title[found.end() :]
    return printable(_SUFFIX.sub("", title).strip())


def title_key(subject: str) -> str:
    """Equal for subjects that differ only in prefix, suffix or case."""
    return plain_title(subject).casefold()


def tickets(subject: str) -> set[str]:
    return set(_TICKET.findall(subject))


def split_squash(message: str) -> tuple[str, list[str]]:
    """A message's own body, and the messages of the commits that GitHub squashed into it."""
    subject, _, body = message.partition("\n")
    if not re.search(r"\(#\d+\)\s*$", subject):
        return body, []
    own, *squashed = re.split(r"(?:\A\s*|\n\s*\n)\* ", body)
    return own, squashed


def body_sentences(body: str) -> list[str]:
    """The prose of a message's body. A trailer takes the rest of its paragraph with it."""
    body = _NOT_PROSE.sub("", body)
    sentences = []
    for paragraph in re.split(r"\n\s*\n|\n(?=\s*[-*]\s)", body):
        prose = []
        for line in paragraph.strip("\n").splitlines():
            if _TRAILER.match(line) or line.startswith(("    ", "\t", "#", "---", ">")):
                break
            prose.append(line)
        sentences += re.split(r"(?<=[.!?])\s+", plain_title(" ".join(prose)))
    return [
        sentence for sentence in sentences if len(words(sentence)) >= 3 and len(sentence) <= 300
    ]
