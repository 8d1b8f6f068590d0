from hypothesis import given
from hypothesis import strategies as st

from callboard import Agent, Catalog, Query, Ranking

SMALL = st.integers(0, 3)


@given(st.lists(st.tuples(SMALL, SMALL), max_size=12), st.integers(0, 13))
def test_the_first_few_are_the_start_of_the_whole_order(keys, limit):
    of = {Agent(name=f"agent-{99 - n}"): pair for n, pair in enumerate(keys)}
    ranking = Ranking(Query(), Catalog(of), [*of], environment=None)
    ranking.order_by([first for first, _ in keys])
    ranking.order_by(lambda agent: of[agent][1])

    expected = sorted(of, key=lambda agent: (of[agent], agent.id))
    assert (ranking.ranked(), ranking.ranked(limit)) == (expected, expected[:limit])
