"""The text of an agent that is indexed for ranking."""

from __future__ import annotations

import hashlib
from itertools import chain

from callboard import Agent
from callboard_task.words import bigrams, content_stems, content_words, ngrams, spaced, stem, words

# Instructions open with what the agent is for, and go on to procedure that all agents share.
_OPENING_CHARACTERS = 3000
_ENOUGH_EXAMPLES = 4
_AUDIENCE_TAGS = ("external", "internal")


class AgentText:
    """An agent's searchable fields. Building one loads the agent's instructions."""

    def __init__(self, agent: Agent) -> None:
        try:
            self.instructions = (agent.instructions or "").strip()
        except Exception:  # noqa: BLE001 - one agent must not stop the rest; running it says why
            self.instructions = ""
        tags = [tag for tag in agent.tags if tag.lower() not in _AUDIENCE_TAGS]
        self.name = agent.name
        self.labels = " ".join([*agent.capabilities, *agent.languages, *tags])
        self.description = agent.description or ""
        self.examples = tuple(agent.examples)
        self.example_fill = min(len(self.examples) / _ENOUGH_EXAMPLES, 1)
        """How well it is supplied with examples, from 0 to 1."""
        self.opening = self.instructions[:_OPENING_CHARACTERS]
        """The part of the instructions that is searched."""
        self.opening_fill = len(self.opening) / _OPENING_CHARACTERS
        """The length of `opening`, as a fraction of the most that is searched."""
        searched = f"{self.name, self.labels, self.description, self.examples}{self.opening}"
        self.digest = hashlib.sha256(searched.encode(errors="surrogatepass")).hexdigest()[:24]
        """Agents with the same digest have the same `terms`, `title` and `texts`."""

    def terms(self) -> dict[str, list[str]]:
        """Return the terms of each field of the lexical index."""
        name = content_words(self.name)
        phrases = [name, name, content_words(self.labels), content_words(self.description)]
        # In prose "how" and "when" are noise; in an example they tell one request from another.
        phrases += map(words, self.examples)
        return {
            "words": [*map(stem, chain(*phrases))],
            "ngrams": ngrams(chain(*phrases)),
            "bigrams": [*chain(*map(bigrams, phrases))],
            "instructions": content_stems(self.opening),
        }

    @property
    def title(self) -> str:
        """The name and labels, as words."""
        return spaced(f"{self.name} {self.labels}").strip()

    @property
    def texts(self) -> tuple[str, ...]:
        """The texts to embed: the best available summary, then the examples."""
        return (self.description or self.opening or self.title, *self.examples)
