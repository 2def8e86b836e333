from tests.support.broker import mosquitto
from tests.support.killing import victim


def test_no_acknowledged_verdict_or_raised_alert_is_lost_to_a_kill(tmp_path):
    """`python -m benchmarks.kills` does it a hundred times, also during training."""
    with mosquitto(tmp_path) as broker, broker.subscribed() as inbox, victim(tmp_path, broker) as site:
        for activity in ("a migration", "an alert", "a verdict", "a reference write", "a promotion"):
            site.kill_during(activity)
        verdicts, alerts = site.check(inbox)
    assert verdicts and alerts
