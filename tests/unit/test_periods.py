from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from memd.text.periods import named_periods

ZONE = ZoneInfo("Europe/Berlin")
NOW = datetime(2024, 6, 13, 15, 30, tzinfo=ZONE)  # a Thursday

# Queries, first day, number of days.
CASES = [
    ("2023-05-08|8 May 2023|May 8th, 2023|2023-05-08T10:00:00Z|2023年5月8日", "2023-05-08", 1),
    ("2023-05|in May 2023|May last year|2023年5月|去年五月", "2023-05-01", 31),
    ("8 May|on 8 may|5月8日", "2024-05-08", 1),
    ("in May|last month|上个月", "2024-05-01", 31),
    ("in July", "2023-07-01", 31),
    ("in 2023|last year|去年", "2023-01-01", 365),
    ("this year|今年", "2024-01-01", 366),
    ("summer 2023|last summer|in the summer of 2023", "2023-06-01", 92),
    ("Q1 2024|in Q1|last quarter|the first quarter of 2024", "2024-01-01", 91),
    ("mid-May|mid May 2024", "2024-05-11", 10),
    ("the last week of May", "2024-05-25", 7),
    ("the second week of May 2023", "2023-05-08", 7),
    ("the week before 8 May 2023", "2023-05-01", 7),
    ("between March and May 2023|2023年3月到2023年5月", "2023-03-01", 92),
    ("since Monday|since 10 June", "2024-06-10", 4),
    ("today|今天", "2024-06-13", 1),
    ("yesterday|昨天", "2024-06-12", 1),
    ("last Tuesday|前天", "2024-06-11", 1),
    ("on Monday|3 days ago|三天前", "2024-06-10", 1),
    ("last week|上周", "2024-06-03", 7),
    ("this week|本周", "2024-06-10", 7),
    ("last weekend|上周末", "2024-06-08", 2),
    ("上周三|Wednesday last week", "2024-06-05", 1),
    ("the past two weeks|the last 14 days", "2024-05-30", 15),
    ("最近一周|in the last week", "2024-06-06", 8),
]
NO_PERIOD = (
    "may I|march the tree|port 2023|version 2.1|ADR-2023-01|error 2020|1920x1080|01/02/2024|2023-02-30|31 April 2023"
    "|2023年2月30日|step 8 may fail|this may fail|in 2000 ms|beans in Spring|in spring boot|版本周期|"
)


@pytest.mark.parametrize(
    ("query", "first_day", "days"), [(query, *period) for queries, *period in CASES for query in queries.split("|")]
)
def test_names_a_period(query: str, first_day: str, days: int) -> None:
    start = datetime.fromisoformat(first_day).replace(tzinfo=ZONE)
    assert named_periods(query, NOW) == [(start, start + timedelta(days=days))]


@pytest.mark.parametrize("query", NO_PERIOD.split("|"))
def test_names_no_period(query: str) -> None:
    assert named_periods(query, NOW) == []


WORDS = [word for queries, _, _ in CASES for word in queries.replace("|", " ").split()]


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4)), st.datetimes(timezones=st.just(ZONE)))
def test_periods_are_forward_and_in_the_zone_of_now(words: list[str], now: datetime) -> None:
    for start, end in named_periods(" ".join(words), now):
        assert start < end
        assert start.tzinfo is end.tzinfo is ZONE
