"""What `language.toml` and the queries cannot say of Ruby."""

import re
import textwrap

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax.captures import Code
from ralph.ecosystems.syntax.words import Words, joined


class Ruby(Language, frozen=True):
    def respell(self, capture: Code) -> Words:
        """Read `@name` and `:name` as one word, `%w[a b]` as a list, and a heredoc where it is used, unindented."""
        if capture.node.type == "string_array":
            return joined([(f'"{item}"',) for item in capture.text[3:-1].split()])
        if capture.node.type != "heredoc_beginning":
            return (capture.text,)
        # The text stands after the line that uses it.
        name = re.escape(capture.text.lstrip("<~-").strip("'\"`")).encode()
        heredoc = re.compile(rb"(?sm)\n(.*?)^\s*%b$" % name).search(capture.source.data, capture.end)
        text = heredoc[1].decode(errors="replace") if heredoc else ""
        return (f'"{textwrap.dedent(text)}"',)
