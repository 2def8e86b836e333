import base64
import logging
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import pytest
from aiosmtpd.smtp import AuthResult

from edgewatch.config import Settings
from edgewatch.config.notifications import NotificationSettings
from edgewatch.core import wall_clock
from edgewatch.core.pictures import decode_image
from edgewatch.integrations import sender
from edgewatch.integrations.notifications import notifier
from edgewatch.integrations.notifications.channels import NotSentError, open_channel
from edgewatch.integrations.notifications.messages import trial_message
from edgewatch.integrations.saved import Target
from edgewatch.integrations.service import Integrations
from edgewatch.runtime.check import check
from edgewatch.storage.database.store import Store
from edgewatch.storage.journal.journal import Journal
from tests.support.events import alert, noisy_frame, raise_events
from tests.support.processes import free_port, wait_until
from tests.support.receivers import SECRET, hook_url, mail_url, pictures_of, smtp, text_of, webhook


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    monkeypatch.setattr(sender, "_FIRST_BACK_OFF_SECONDS", 0.02)
    monkeypatch.setattr(sender, "_IDLE_SECONDS", 0.05)
    monkeypatch.setattr(notifier, "FOR_PEOPLE", notifier.Pace(0, 0, 300))
    monkeypatch.setattr(notifier, "FOR_WEBHOOKS", notifier.Pace(0, 0, 10))


@contextmanager
def running(folder, **targets):
    """Gives the service, with `send(*events)` and its notifiers `by_name`. A second call is a restart."""
    settings = Settings(data_dir=folder, timezone="UTC", notifications=targets)
    with closing(Store(folder)) as store, closing(Journal(folder)) as journal:
        service = Integrations(settings, store, journal, "https://pages.example")
        service.journal, service.by_name = journal, {one.target.name: one for one in service.notifiers.values()}
        service.send = lambda *events: raise_events(journal, service.router, *events)
        service.start()
        try:
            yield service
        finally:
            service.stop(5)
            for thread in service.notifiers.values():
                thread.join()


def hooked(url, **more):
    return {"webhook": url, "secret": SECRET, **more}


def set_clock(monkeypatch, text):
    monkeypatch.setattr(wall_clock, "utc_now", lambda: datetime.fromisoformat(text).replace(tzinfo=UTC))


def test_an_alert_arrives_with_its_title_its_marked_picture_and_a_link(tmp_path):
    camera = "<b>Tür</b> & @everyone"
    with (
        smtp() as box,
        webhook() as hook,
        running(tmp_path, mail={"url": mail_url(box.port)}, hook=hooked(hook.url)) as site,
    ):
        site.send(alert(camera, title="Bag left for 4 min", message=f"Bag left on {camera}."))
        (mail,), (event,) = wait_until(lambda: box.mails), wait_until(lambda: hook.events)
    assert mail["Subject"].replace("\u200b", "") == f"{camera}: Bag left for 4 min"
    assert "https://pages.example/#/items/item-1" in text_of(mail) and "@everyone" not in text_of(mail)
    assert "<b>Tür</b> &" in text_of(mail) and mail.get_body(["html"]) is None
    (picture,) = pictures_of(mail)
    blue, _, red = decode_image(picture)[90, 320]
    assert red > 200 and blue < 80
    assert base64.b64decode(event["picture"]) == picture
    assert (event["type"], event["camera"], event["title"], event["late"]) == (
        "alert",
        camera,
        "Bag left for 4 min",
        False,
    )


def test_what_a_dead_target_missed_follows_a_restart_in_order_and_holds_up_no_other(tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    mail_port, hook_port = free_port(), free_port()
    with webhook() as alive:
        targets = {
            "mail": {"url": mail_url(mail_port)},
            "hook": hooked(hook_url(hook_port)),
            "alive": hooked(alive.url),
        }
        with running(tmp_path, **targets) as site:
            for number in range(3):
                site.send(alert(title=f"Thing {number}"))
            wait_until(lambda: len(alive.events) == 3 and site.by_name["mail"].problem and site.by_name["hook"].problem)
            wait_until(lambda: not site.by_name["alive"].waiting)
        with smtp(mail_port) as box, webhook(hook_port) as hook, running(tmp_path, **targets) as site:
            wait_until(lambda: not site.journal.queues())
        assert len(alive.events) == 3
    assert [(one["title"], one["late"], bool(one["picture"])) for one in hook.events] == [
        (f"Thing {number}", True, True) for number in range(3)
    ]
    (mail,) = box.mails
    assert mail["Subject"] == "Late: 3 alerts from yard" and len(pictures_of(mail)) == 1
    assert [line.partition("yard: ")[2] for line in text_of(mail).splitlines()[:3]] == ["Thing 0", "Thing 1", "Thing 2"]
    # pytest also hears the loggers that reach no handler of ours.
    ours = [one for one in caplog.records if one.name != "mail.log" and logging.getLogger(one.name).propagate]
    said = " ".join(record.getMessage() for record in ours)
    assert "Notification hook" in said and "s3cr3t" not in said and "guard@" not in said


def test_a_target_that_hangs_holds_up_no_other(tmp_path):
    released = threading.Event()
    with webhook() as slow, webhook() as quick, running(tmp_path, a=hooked(slow.url), b=hooked(quick.url)) as site:
        slow.status = lambda _: released.wait(60) and 200
        for count in (1, 2):
            site.send(alert())
            wait_until(lambda count=count: len(quick.events) == count)
        assert not slow.requests
        released.set()


def test_a_burst_becomes_one_message_in_which_a_rule_keeps_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(notifier, "FOR_PEOPLE", notifier.Pace(3600, 0, 300))
    with smtp() as box, running(tmp_path, mail={"url": mail_url(box.port)}) as site:
        for number in range(30):
            site.send(alert(f"camera {number}", kind="fault", message="It is offline.", frame=None))
        site.send(alert(kind="rule", title="Intruder"), alert(kind="rule", type="cleared"))
        monkeypatch.setattr(notifier, "FOR_PEOPLE", notifier.Pace(0, 0, 300))
        wait_until(lambda: not site.journal.queues())
    (mail,) = box.mails
    assert mail["Subject"] == "31 alerts from 31 cameras"
    assert "yard: Intruder" in text_of(mail) and "And 21 more." in text_of(mail)


def test_a_target_hears_only_of_its_cameras_and_kinds_and_not_in_its_quiet_hours(tmp_path, monkeypatch):
    set_clock(monkeypatch, "2026-03-02T23:00")
    with webhook() as hook, webhook() as control:
        picky = hooked(hook.url, cameras="gate", kinds="rule, model", quiet_hours="22:00-06:00")
        with running(tmp_path, picky=picky, control=hooked(control.url, kinds="far, rule")) as site:
            site.send(alert("gate"), alert("yard", kind="rule"), alert("gate", kind="rule"))
            site.send(alert("gate", type="model", kind="promoted"))
            wait_until(lambda: len(control.events) == 3)
            assert not hook.requests and site.by_name["picky"].waiting == 2
            set_clock(monkeypatch, "2026-03-03T06:00")
            wait_until(lambda: len(hook.events) == 2)
    assert [(one["camera"], one["kind"]) for one in hook.events] == [("gate", "rule"), ("gate", "promoted")]


def test_a_picture_or_an_event_that_a_target_never_takes_holds_up_nothing(tmp_path):
    with smtp(data_size_limit=20_000) as box, webhook() as hook:
        hook.status = lambda body: 413 if len(body) > 20_000 else 422 if b"poison" in body else 200
        with running(tmp_path, mail={"url": mail_url(box.port)}, hook=hooked(hook.url)) as site:
            site.send(alert(title="big", frame=noisy_frame()), alert(title="poison"), alert(title="last"))
            wait_until(lambda: not site.journal.queues())
    assert [one["title"] for one in hook.events] == ["big", "last"]
    assert "3 alerts" in box.mails[0]["Subject"] and not pictures_of(box.mails[0])


def test_a_webhook_that_rejects_everything_loses_nothing(tmp_path):
    tries = []
    with webhook() as hook, running(tmp_path, hook=hooked(hook.url)) as site:
        hook.status = lambda body: tries.append(body) or 400
        site.send(alert(), alert())
        wait_until(lambda: len(tries) > 8)
        assert site.by_name["hook"].waiting == 2 and "400 Bad Request" in site.by_name["hook"].problem


def test_a_mask_or_an_erasure_takes_the_picture_out_of_what_waits(tmp_path):
    port = free_port()
    with running(tmp_path, hook=hooked(hook_url(port))) as site:
        site.send(alert(item="kept"), alert(item="erased"))
        site.journal.withdraw_pictures("yard", ["erased"])
    with webhook(port) as hook, running(tmp_path, hook=hooked(hook.url)):
        assert [(one["item"], one["picture"]) for one in wait_until(lambda: hook.events)] == [("kept", None)]


def test_each_days_digest_is_sent_once_also_after_a_stop(tmp_path, monkeypatch):
    with webhook() as hook:
        for now, days in [
            ("02T12:00", []),
            ("03T06:59", []),
            ("03T07:00", [2]),
            ("03T20:00", [2]),
            ("06T09:00", [2, 5]),
        ]:
            set_clock(monkeypatch, f"2026-03-{now}")
            with running(tmp_path, hook=hooked(hook.url)) as site:
                site.send(alert(title=now))
                wait_until(lambda now=now: now in str(hook.events) and not site.journal.queues())
            digests = [one for one in hook.messages if one["type"] == "digest"]
            assert [one["digest"]["day"] for one in digests] == [f"2026-03-0{day}" for day in days]
    assert digests[0]["url"] == "https://pages.example/#/digest?day=2026-03-02"


def test_ntfy_gets_the_picture_and_a_failure_shows_no_part_of_the_address():
    with webhook() as server:
        url = f"ntfy://{server.url.split('/')[2]}/hidden-topic?mode=private&auth=token&token=tk_hunter2"
        channel = open_channel(Target("1", "Phone", NotificationSettings(url=url)))
        channel.send(message := trial_message("Phone", "https://pages.example"))
        ((path, headers, body),) = server.requests
        assert path.startswith("/hidden-topic?") and (headers["Authorization"], body) == (
            "Bearer tk_hunter2",
            message.picture,
        )
        server.status = lambda _: 403
        with pytest.raises(NotSentError, match="403") as caught:
            channel.send(message)
    assert "hidden" not in str(caught.value) and "hunter2" not in str(caught.value)


@pytest.mark.parametrize("url", ["nonsense", "syslog://", "tgram://hunter2", "slack://T1/B2/hunter2?template=TEMPLATE"])
def test_an_address_from_the_pages_that_is_wrong_or_local_is_refused_without_quoting_it(tmp_path, url):
    (tmp_path / "template.json").write_text("{}")
    settings = NotificationSettings(url=url.replace("TEMPLATE", str(tmp_path / "template.json")))
    with pytest.raises(NotSentError) as caught:
        open_channel(Target("1", "Phone", settings))
    assert "hunter2" not in str(caught.value)
    if "TEMPLATE" in url:
        assert open_channel(Target("config-1", "Phone", settings)).service == "Slack"


def test_a_mail_that_fails_says_why():
    def refuse(*_):
        return AuthResult(success=False, handled=False)

    with smtp(authenticator=refuse, auth_require_tls=False) as box:
        for url, words in [
            (mail_url(free_port()), "Connection refused"),
            (f"{mail_url(box.port)}&user=me&pass=hunter2", "credentials invalid"),
            (mail_url(box.port).replace("insecure", "starttls"), "not supported by server"),
        ]:
            with pytest.raises(NotSentError, match=words):
                open_channel(Target("1", "Mail", NotificationSettings(url=url))).send(trial_message("Mail", ""))


def test_check_names_a_camera_that_a_target_waits_for_in_vain(tmp_path):
    settings = Settings(data_dir=tmp_path, notifications={"hook": hooked(hook_url(free_port()), cameras="typo")})
    result = next(result for result in check(settings) if result.subject == "notification hook")
    assert not result.ok and "no camera named typo" in result.words
