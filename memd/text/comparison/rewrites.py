"""Changes of word order that keep a sentence's meaning."""

import re

from memd.text.comparison import vocabulary
from memd.text.comparison.words import CONTENT, Word, is_participle, roots_of

IS = Word("is", "is", "be", "is")
_HAS = Word("has", "has", "word", "has")
_USE = Word("use", "use", "word", "use")
_WITH = Word("with", "with", "link", "with")
_LONGEST_REWRITTEN = 30
_MOST_FORMS = 40

# A sentence is matched by its shape, one letter a word. Beside these, "p" is a participle, "U" is "used",
# "R" is "required", "n" any other content word, "l" any other preposition and "x" the rest.
# "N" stands for a noun phrase.
_LETTERS = {
    **dict.fromkeys(roots_of(vocabulary.MANY_VALUED), "m"),
    **dict.fromkeys(roots_of(vocabulary.FREQUENCIES), "d"),
    **dict.fromkeys(roots_of(vocabulary.DATES), "D"),
    **dict.fromkeys(("the", "this", "these", "'s", "its", "their", "my", "our"), "t"),
    **dict.fromkeys(("a", "an", "all", "every"), "a"),
    **dict.fromkeys(("in", "on", "at"), "i"),
    **{"default": "F", "is": "=", ",": ",", "and": "&", "by": "b", "of": "o", "for": "f", "as": "s"},
    **{"to": "2", "use": "u", "has": "h", "we": "w", "with": "W", "there": "e", "that": "r", "not": "-"},
    "由": "B",
}
# Each is a shape and the new order of its groups. One may build on those above it, never on those below.
_RULES: list[tuple[str, tuple[int | Word, ...]]] = [
    ("([lifW2][^,]+),([^,]+)", (2, 1)),  # Before committing, run the tests
    ("(f[nmp]+)([tw][nm]*uN)", (2, 1)),  # For billing the team uses Stripe
    ("([ia]D),?([^,&]+)", (2, 1)),  # On Sundays the user runs
    ("(d),?([^,&xd-]+)", (2, 1)),  # By default, caching is enabled
    ("([^,&xd-]+)(d)([iblfW2][^,&xd-]+)", (1, 3, 2)),  # Backups run nightly at 02:00
    ("([nmp]+)=([nm]*t[^=,&xl-]+)", (2, IS, 1)),  # Ann is the lead
    ("(N)=([pU])b(N)([^,&x-]*)", (3, 2, 1, 4)),  # The service is owned by Ann
    ("(N)B(N)(m)", (2, 3, 1)),  # 支付模块由小王负责
    ("(N)=(R)[fb](N)", (3, 2, 1)),  # Two approvals are required for a merge
    ("(N)=U[fs](N)", (2, IS, 1)),  # Redis is used for caching
    ("(N)=U[fb](N)", (2, _USE, 1)),
    ("(N)u(N)2([nm]N)", (1, 3, _WITH, 2)),  # Ann uses vim to edit files
    ("w?u(N)2([nm])(N)", (2, 3, _WITH, 1)),  # Use uv to install dependencies
    ("w?u(N)2([nm])(N)", (3, IS, 2, _WITH, 1)),
    ("w?u(N)[fs](N)", (2, IS, 1)),  # We use Redis for caching
    ("w?u(N)f(N)", (2, _USE, 1)),  # Use UTC for timestamps
    ("([nm])(t[nm]+)(W[^,&x-]+)", (2, IS, 1, 3)),  # Run the tests with pytest
    ("w(-?[nm])(N)([^,&x-]*)", (2, IS, 1, 3)),  # We hash passwords with argon2
    ("(N)u(N)[fs]t?(N)", (1, 3, IS, 2)),  # The project uses npm as its package manager
    ("(N)h(N)o(N)", (1, 2, IS, 3)),  # The API has a timeout of 30 seconds
    ("(N)[of](N)(=.+)", (2, 1, 3)),  # The formatter for this repo is ruff
    ("t?(n+)(F)(=.+)", (2, 1, 3)),  # Page size defaults to 50
    ("(N)=(m)2(n+)", (1, IS, 3, 2)),  # Ann is allergic to peanuts
    ("(N)ha(n+m)", (1, IS, 2)),  # Ann has a peanut allergy
    ("e=(N)i(N)", (2, _HAS, 1)),  # There are 4 workers in the pool
    ("(t?n[nm])(n+)r=(n)", (1, 3, 2)),  # Ann prefers answers that are short
    ("([^&]+[mu][2i]?)(n)(&)(n)", (1, 4, 3, 2)),  # Ann speaks French and German
    ("([^,&]+)(in+)([ia]D|d)", (1, 3, 2)),  # Standup is at 9:30 on Mondays
]
_REWRITES = [(re.compile(shape.replace("N", "[tanmpwDF]+")), order) for shape, order in _RULES]


def rewritings(words: list[Word]) -> list[list[Word]]:
    """The sentence as it is, and in every other order that means the same."""
    if len(words) > _LONGEST_REWRITTEN:
        return [words]
    forms = [(words, _shape(words))]
    for pattern, order in _REWRITES:
        for form, shape in forms[:_MOST_FORMS]:
            if match := pattern.fullmatch(shape):
                parts = (form[slice(*match.span(part))] if isinstance(part, int) else [part] for part in order)
                rewritten = [word for part in parts for word in part]
                forms.append((rewritten, _shape(rewritten)))
    return [form for form, _ in forms]


def _shape(words: list[Word]) -> str:
    return "".join(map(_letter, words))


def _letter(word: Word) -> str:
    if is_participle(word):
        return {"use": "U", "requir": "R"}.get(word.key, "p")
    return _LETTERS.get(word.key) or ("n" if word.kind in CONTENT else "l" if word.kind == "link" else "x")
