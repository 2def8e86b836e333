"""A rule on an RTSP stream, from the daemon to a mail server and a webhook."""

import base64

from edgewatch.core.pictures import decode_image
from tests.support.broker import mosquitto
from tests.support.daemon import daemon
from tests.support.frigate import event, publish
from tests.support.processes import free_port
from tests.support.receivers import SECRET, hook_url, mail_url, pictures_of, smtp, text_of, webhook
from tests.support.streams import mediamtx, numbered_frame, write_clip

YARD = {
    "interval": 0.5,
    "privacy_masks": [[0.6, 0, 1, 1]],
    "rules": [{"name": "Visitor", "label": "person"}],
    "frigate_events": {"size": [320, 192], "thresholds": {"person": 0.7}},
}


def test_a_rules_alert_outlasts_dead_targets_and_a_restart_with_its_masked_picture(tmp_path):
    clip, mail_port, hook_port = (
        write_clip(tmp_path / "a.mp4", [numbered_frame(0)] * 10, gop=2),
        free_port(),
        free_port(),
    )
    targets = {"mail": {"url": mail_url(mail_port)}, "hook": {"webhook": hook_url(hook_port), "secret": SECRET}}
    with mosquitto(tmp_path) as broker, mediamtx(tmp_path) as server, server.publish(clip) as url:
        publish(broker, "frigate/available", "online", retain=True)
        settings = {"cameras": {"yard": YARD | {"source": url}}, "mqtt": broker.settings, "notifications": targets}
        with daemon(tmp_path, settings) as first:
            first.wait_for(lambda: first.metric("objects", camera="yard") == 0, "Frigate to be heard")
            publish(broker, "frigate/events", event(box=(40, 40, 120, 160)))
            first.wait_for(lambda: all(first.metric("notification_up", target=name) == 0 for name in targets), "tries")
            (item,) = first.wait_for(lambda: first.items(reason="rule"), "the item")
        assert "s3cr3t" not in first.log and "guard@" not in first.log
        with smtp(mail_port) as box, webhook(hook_port) as hook, daemon(tmp_path, settings) as second:
            second.wait_for(lambda: box.mails and hook.events, "both to be told")
    mail, alert = box.mails[0], hook.events[0]
    assert mail["Subject"].startswith("Late: ") and "Visitor" in mail["Subject"] and item["id"] in text_of(mail)
    assert (alert["rule"], alert["item"], alert["late"]) == ("Visitor", item["id"], True)
    assert pictures_of(mail) == [base64.b64decode(alert["picture"])]
    picture = decode_image(pictures_of(mail)[0])
    assert picture[:, 210:].max() < 10 and picture[50:150, 40, 2].mean() > picture[50:150, 40, 0].mean() + 50
