from tests.support.api_schema import run_schemathesis


def test_made_up_requests_get_the_answers_that_the_schema_describes(tmp_path):
    """A few for each route. `benchmarks.api_schema` sends thousands."""
    finished = run_schemathesis(tmp_path, "--max-examples", "3", "--phases", "fuzzing")
    assert finished.returncode == 0, finished.stdout + finished.stderr
