from tests.support.broker import mosquitto
from tests.support.killing import victim


def test_no_verdict_alert_notification_clip_or_history_picture_is_lost_to_a_kill(tmp_path):
    """`python -m benchmarks.kills` does it a hundred times, also during training."""
    with mosquitto(tmp_path) as broker, broker.subscribed() as inbox, victim(tmp_path, broker) as site:
        for activity in ("a migration", "an alert", "a verdict", "a reference write", "a promotion"):
            site.kill_during(activity)
        kept, _ = site.check(inbox)
    assert all(kept.values()), kept
