import pytest

from edgewatch.web.throttle import WINDOW_SECONDS, LoginThrottle


@pytest.mark.parametrize(
    ("attempt", "allowed"),
    [(lambda n: ("here", "ada"), 5), (lambda n: ("here", f"name {n}"), 20), (lambda n: (f"address {n}", "ada"), 50)],
)
def test_guesses_stop_and_the_wait_is_true(attempt, allowed):
    now = 0
    throttle = LoginThrottle(lambda: now)
    assert [throttle.attempt(*attempt(n)) for n in range(allowed + 2)] == [0] * allowed + [WINDOW_SECONDS] * 2
    assert throttle.attempt("elsewhere", "bo") == 0
    now = WINDOW_SECONDS
    assert throttle.attempt(*attempt(0)) == 0


def test_one_guesser_cannot_lock_the_user_out():
    throttle = LoginThrottle()
    for _ in range(200):
        throttle.attempt("guesser", "ada")
    assert throttle.attempt("home", "ada") == 0


def test_logging_in_forgives_only_that_name():
    throttle = LoginThrottle()
    for _ in range(5):
        assert throttle.attempt("here", "ada") == throttle.attempt("here", "bo") == 0
        throttle.succeeded("here", "bo")
    assert throttle.attempt("here", "bo") == 0 < throttle.attempt("here", "ada")
