"""Parses a recipe that is large because it holds its questions, as the recipe that a run saves does."""

import yaml
from yaml.composer import Composer
from yaml.cyaml import CParser  # type: ignore[attr-defined]
from yaml.resolver import Resolver

QUESTIONS_KEY = "answers"


class TooLarge(Exception):
    """Parsing was given up at a limit."""


class LargeLoader(Composer, CParser, Resolver):
    """libyaml's parser, which is ten times as fast, under PyYAML's composer, which can be stopped at a limit."""

    def __init__(self, content: bytes, *, most_nodes: int, most_characters: int) -> None:
        """`most_characters` is for the file without its lists of questions."""
        CParser.__init__(self, content)
        Composer.__init__(self)
        Resolver.__init__(self)
        self._nodes_left, self._characters = most_nodes, most_characters
        self._in_questions = False

    def documents(self) -> list[yaml.Node]:
        nodes = []
        while self.check_node():
            nodes.append(self.compose_document())
        self._check_limits()
        return [node for node in nodes if node]

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self._nodes_left -= 1
        self._check_limits()
        if self._in_questions or not (isinstance(index, yaml.ScalarNode) and index.value == QUESTIONS_KEY):
            return super().compose_node(parent, index)
        self._in_questions, start = True, self._position()
        node = super().compose_node(parent, index)
        self._in_questions = False
        self._characters += self._position() - start
        return node

    def _position(self) -> int:
        event = self.peek_event()
        return int(event.start_mark.index) if event and event.start_mark else 0

    def _check_limits(self) -> None:
        if self._nodes_left < 0 or (not self._in_questions and self._position() > self._characters):
            raise TooLarge
