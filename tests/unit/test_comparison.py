"""How a new memory relates to an older one. The pairs in more-write-pairs.jsonl are model-labelled."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memd.text.comparison import compare, vocabulary
from tests.support.daemons import read_lines

# Each pair is a small edit apart, and merging it would lose something.
NEAR_MISSES = [
    ("Written in C", "Written in C++"),
    ("Written in C#", "Written in C++"),
    ("Run it with -x", "Run it with -X"),
    ("Keep x < 5", "Keep x > 5"),
    ("The ratio is 1.5", "The ratio is 15"),
    ("The ratio is .5", "The ratio is 5"),
    ("The offset is -5", "The offset is 5"),
    ("The limit is 1,5", "The limit is 15"),
    ("The link is 10 Mb", "The link is 10 MB"),
    ("Wait 5 ms", "Wait 5 s"),
    ("Meet at 9 am", "Meet at 9 pm"),
    ("Meet in 5 minutes", "Meet for 5 minutes"),
    ("It is due by Friday", "It is due on Friday"),
    ("Raise it by 5", "Raise it to 5"),
    ("Copy from A to B", "Copy from B to A"),
    ("Copy files from staging", "Copy files to staging"),
    ("A calls B", "B calls A"),
    ("A calls B", "A is called by B"),
    ("The gateway calls the worker", "The gateway is called by the worker"),
    ("Ann is Bob's manager", "Bob is Ann's manager"),
    ("Ann is Bob's manager", "Ann's manager is Bob"),
    ("Ann is the manager of Bob", "Bob is the manager of Ann"),
    ("Use the replica as the primary", "Use the primary as the replica"),
    ("Use Redis for Celery", "Use Celery for Redis"),
    ("Use Redis for Celery", "Redis uses Celery"),
    ("The vendor bills monthly", "The vendor is billed monthly"),
    ("Ann is blocking", "Ann is blocked"),
    ("The user lives in Rome", "The user lived in Rome"),
    ("The user lives in Rome", "The user is in Rome"),
    ("The user is a nurse", "The user was a nurse"),
    ("The user leads the team", "The user led the team"),
    ("Ann builds the app", "Ann built the app"),
    ("Ann sends the report", "Ann sent the report"),
    ("Ann keeps the key", "Ann kept the key"),
    ("We use Redis", "We used Redis"),
    ("The job failed and restarted", "The job failed and restarts"),
    ("Ann has fixed it", "Ann has to fix it"),
    ("The app is deployed", "The app will be deployed"),
    ("You must rebase", "You should rebase"),
    ("You may rebase", "You must rebase"),
    ("You must not rebase", "You do not have to rebase"),
    ("Some tests are slow", "All tests are slow"),
    ("A few tests fail", "Few tests fail"),
    ("Only admins can delete", "Admins can only delete"),
    ("Not all tests pass", "All tests do not pass"),
    ("The user works at Google", "The user works with Google"),
    ("The user likes tea and coffee", "The user likes tea or coffee"),
    ("Run lint and then test", "Run test and then lint"),
    ("Use tabs, not spaces", "Use spaces, not tabs"),
    ("The user has a dog", "The user has a big dog"),
    ("The user has a dog", "The user has dogs"),
    ("The user likes Apple", "The user likes apple"),
    ("Roberts is on call", "Robert is on call"),
    ("Set DEBUG", "Set debug"),
    ("The table is `users`", "The table is `user`"),
    ("The table is users", "The table is user"),
    ('The table is "orders"', 'The table is "order"'),
    ("The branch is `prod`", "The branch is `production`"),
    ("The folder is called config", "The folder is called configuration"),
    ("The key is user-logs", "The key is user-log"),
    ("Use http", "Use https"),
    ("Run git add .", "Run git add"),
    ("Run cd ..", "Run cd ."),
    ("The deploy is done", "The deploy is done?"),
    ("Ask the author", "Ask the authority"),
    ("Ann is the employer", "Ann is the employee"),
    ("(a or b) and c", "a or (b and c)"),
    ("Use plan A", "Use plan"),
    ("It runs every week", "It runs all week"),
    ("The sale is on Monday", "The sale is on Mondays"),
    ("The user stopped to smoke", "The user stopped smoking"),
    ("Ann runs daily tests", "Ann runs tests daily"),
    ("The cache is on", "The cache is in"),
    ("The API is called from the worker", "The API is named from the worker"),
    ("Il aime le fils", "Il aime le fil"),
    ("Er denkt an Anna", "Er denkt Anna"),
    ("用户不吃肉", "用户没吃肉"),
    ("张三喜欢李四", "李四喜欢张三"),
    ("三点以后开会", "三点开会"),
    ("IT owns the laptops", "It owns the laptops"),
    ("The user works in the US", "The user works in us"),
    ("Ann is paid by Bob", "Ann pays Bob"),
    ("Deploy before testing", "Before deploying, test"),
    ("Ann gets a manager", "Ann is a manager"),
    ("It shipped in time", "It shipped on time"),
    ("Ann is on call", "Ann is in a call"),
    ("Ann is a lead", "Ann is the lead"),
    ("The office closes on Friday", "The office is closed on Friday"),
    ("The user likes to fish", "The user likes fish"),
    ("Talk to Ann through Bob", "Talk to Ann with Bob"),
    ("Never deployed to prod", "Not deployed to prod"),
    ("Requires numpy>=1.2", "Requires numpy>1.2"),
    ("会议在周一", "会议在每周一"),
    ("Ann is on Slack", "Ann is at Slack"),
    ("The token is expired", "The token expires"),
    ("The order is shipped", "The order ships"),
    ("Ann is under 18", "Ann is up to 18"),
    ("Scale up to 5 nodes", "Scale at most 5 nodes"),
    ("The image is smaller than the icon", "The image is under the icon"),
    ("The truck is longer than 4 m", "The truck is higher than 4 m"),
    ("The user would like tea", "The user likes tea"),
    ("We stored keys in Vault", "Keys are stored in Vault"),
    ("小王负责小李", "小王由小李负责"),
]


@pytest.mark.parametrize("name", ["write-pairs.jsonl", "more-write-pairs.jsonl"])
def test_labelled_pairs_meet_the_targets(name: str) -> None:
    pairs = read_lines(name)
    totals = Counter(pair["label"] for pair in pairs)
    found = Counter((pair["label"], compare(pair["first"], pair["second"]).relation) for pair in pairs)
    assert found["changed", "same"] == found["distinct", "same"] == 0
    assert found["same", "same"] >= 0.75 * totals["same"]
    assert found["changed", "changed"] >= 0.85 * totals["changed"]
    assert found["distinct", "changed"] <= 0.20 * totals["distinct"]


@pytest.mark.parametrize(("one", "other"), NEAR_MISSES)
def test_near_misses_are_never_merged(one: str, other: str) -> None:
    assert compare(one, other).relation != "same"
    assert compare(other, one).relation != "same"


@pytest.mark.parametrize(
    ("old", "new", "relation", "reason"),
    [
        ("Ann owns the API.", "The API is owned by Ann", "same", "only the wording differs"),
        ("Timeout is 30 seconds", "Timeout is 60 seconds", "changed", "a number differs"),
        ("Timeout is 60 seconds", "Timeout is 30 seconds", "changed", "a number differs"),
        ("Always rebase", "Never rebase", "changed", "one negates the other"),
        ("Caching is enabled", "Caching is disabled", "changed", "they say opposite things"),
        ("We use npm", "We use pnpm instead of npm", "changed", "one replaces the other"),
        ("Ann reports to Bob", "Bob reports to Ann", "changed", "the roles are swapped"),
        ("Der Port ist 80", "Der Port ist 81", "changed", "a number differs"),
        ("note 1 about caching", "note 2 about caching", "distinct", "both can hold"),
        ("The sky is blue", "Deploys need approval", "distinct", "they are about different things"),
    ],
)
def test_verdict_and_reason(old: str, new: str, relation: str, reason: str) -> None:
    assert compare(old, new) == (relation, reason)


def test_unrelated_memories_are_rarely_disputed() -> None:
    texts = [pair["first"] for pair in read_lines("more-write-pairs.jsonl")][::9]
    relations = Counter(compare(old, new).relation for old in texts for new in texts if old != new)
    assert relations["changed"] <= 0.01 * relations.total()


def test_threads_get_the_same_answers() -> None:
    pairs = read_lines("more-write-pairs.jsonl")
    olds, news = [pair["first"] for pair in pairs], [pair["second"] for pair in pairs]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(compare, olds, news)) == list(map(compare, olds, news))


@pytest.mark.parametrize("piece", ["a", "1,", "`", "'", "x-", "is ", "a of ", "moved to ", "用", "\ud800", "9"])
def test_long_odd_text_is_read(piece: str) -> None:
    text = piece * (2000 // len(piece))
    assert compare(f"port {text} 1", f"port {text} 2").relation != "same"
    assert compare(f"port {text}", f"port {text}").relation == "same"


KNOWN_WORDS = sorted(
    {
        *vocabulary.WORDINGS,
        *vocabulary.CHINESE,
        *vocabulary.VERBS,
        *" ".join(vocabulary.GRAMMAR.values()).split(),
    }
)
COMMON_WORDS = [
    "is",
    "the",
    "not",
    "now",
    "to",
    "Ann",
    "user",
    "moved",
    "5",
    "6",
    "port",
    "on",
    ",",
    "-",
    "``",
]
TEXTS = st.text() | st.lists(st.sampled_from(KNOWN_WORDS) | st.sampled_from(COMMON_WORDS)).map(" ".join)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(TEXTS, TEXTS, TEXTS)
def test_any_text_gets_a_verdict_and_equals_itself(start: str, one: str, other: str) -> None:
    assert compare(f"{start} {one}", f"{start} {other}").relation in ("same", "changed", "distinct")
    assert compare(one, one).relation == "same"


def test_several_sentences_conflict_only_if_they_share_most_words():
    note = "The worker retries failed jobs. It waits 30 seconds between tries."
    assert compare(note, note.replace("30", "60")).relation == "changed"
    assert compare(note, "The worker is not done yet. Now it also sends mail instead of jobs.").relation == "distinct"
