import callboard_policies
from callboard import Failure, Setback
from callboard.testing import check_plugin

POLICIES = {policy.name: policy for policy in callboard_policies.callboard_error_policies()}


def retry(attempt, **handling):
    return POLICIES["retry"].decide(Setback(Failure("TIMEOUT", "slow"), "a", attempt, **handling))


def test_the_backoff_doubles_until_the_retries_are_spent():
    decisions = [retry(attempt, backoff=0.5) for attempt in range(1, 5)]

    assert [(each.action, each.delay) for each in decisions] == [
        ("retry", 0.5),
        ("retry", 1),
        ("retry", 2),
        ("stop", 0),
    ]


def test_the_backoff_has_a_ceiling():
    assert retry(5000, max_retries=10_000).delay == 300


def test_the_contract_holds():
    assert len(check_plugin(callboard_policies, name="policies")) == 4
