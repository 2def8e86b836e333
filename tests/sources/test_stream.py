import asyncio
import base64
import itertools
import logging
import time
from zoneinfo import ZoneInfo

import av
import pytest

from edgewatch.sources import SourceEnded, SourceError, open_source, read_samples
from edgewatch.sources.key_frames import KeyFramePicture, NewestSample
from edgewatch.sources.turns import Turns
from edgewatch.sources.video_picture import VideoPicture
from tests.support.processes import free_port, wait_until
from tests.support.relay import relay_to
from tests.support.streams import frame_number, mediamtx, numbered_frames, write_clip

UTC = ZoneInfo("UTC")


def clip(folder, count=50, size_wh=(320, 192), name="clip.mp4", **options):
    return write_clip(folder / name, numbered_frames(count, size_wh), **{"fps": 25, "gop": 5} | options)


def numbers(samples):
    return [frame_number(sample.picture) for sample in samples]


@pytest.fixture
def path(request):
    return f"camera{abs(hash(request.node.name))}"


@pytest.fixture
def live(server, path, tmp_path):
    with server.publish(clip(tmp_path), path) as url:
        yield url


@pytest.fixture
def relay(server):
    with relay_to(server.port) as started:
        yield started


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"b_frames": 2},
        {"codec": "libx265", "b_frames": 2},
        {"codec": "libx265", "pix_fmt": "yuv420p10le"},
        {"codec": "mjpeg", "name": "clip.mkv"},
        {"audio_first": True},
        {"size_wh": (192, 640)},
        {"size_wh": (1600, 192)},
    ],
    ids=str,
)
def test_each_kind_of_stream_gives_whole_pictures(server, path, tmp_path, watch, options):
    with server.publish(clip(tmp_path, 25, **options), path) as url:
        samples = watch(url).take(3)
    assert len(set(numbers(samples))) > 1
    assert samples[0].picture.size_wh == options.get("size_wh", (320, 192))
    assert samples[0].source == url


def test_rtsps_with_a_self_signed_certificate(server, path, live, watch):
    assert numbers(watch(f"rtsps://127.0.0.1:{server.tls_port}/{path}").take(2))


def test_only_key_frames_are_decoded_where_they_come_often_enough(live, watch):
    samples = watch(live, interval=0.6).take(4)
    # A loaded machine may hold one key frame up for long enough that the picture before it is used.
    assert sum(number % 5 == 0 for number in numbers(samples)) >= 3


@pytest.mark.parametrize("options", [{}, {"codec": "libx265", "b_frames": 2}], ids=str)
def test_an_earlier_sample_gives_up_its_pixels_and_still_shows_its_picture(server, path, tmp_path, options):
    with server.publish(clip(tmp_path, **options), path) as url:
        samples = read_samples(url, interval=0.6, timezone=UTC)
        taken = [(sample.picture, sample.picture.bgr()) for sample in itertools.islice(samples, 5)]
    key_frames = [(picture, then) for picture, then in taken[:-1] if isinstance(picture, KeyFramePicture)]
    assert key_frames
    for picture, then in key_frames:
        assert not any(isinstance(held, VideoPicture) for held in vars(picture).values())
        assert (picture.bgr() == then).all()


@pytest.mark.parametrize("comes_back", [False, True])
def test_the_newest_sample_keeps_its_pixels_only_if_somebody_came_back_for_the_last(live, comes_back):
    samples = read_samples(live, interval=0.6, timezone=UTC)
    first, second = itertools.islice((one for one in samples if isinstance(one.picture, KeyFramePicture)), 2)
    decoded, newest = second.picture._use(), NewestSample()
    second.picture._decoded = decoded
    newest.replace(first)
    newest.finish()
    if comes_back:
        first.picture.bgr()
    newest.replace(second)
    newest.finish()
    assert (second.picture._decoded is decoded) == comes_back


@pytest.mark.parametrize(
    "options",
    [
        {"gop": 50, "b_frames": 2},
        {"gop": 50, "codec": "libx265"},
        {"gop": 10, "options": {"intra-refresh": "1"}},
    ],
    ids=str,
)
def test_rare_key_frames_and_intra_refresh_switch_to_more_decoding(server, path, tmp_path, watch, options):
    with server.publish(clip(tmp_path, 100, **options), path) as url:
        time.sleep(0.3)  # Join after the first key frame.
        taken = numbers(watch(url).take(5))
    assert sum(number % 50 != 0 for number in taken) >= 3


def test_a_long_wait_for_a_key_frame_is_reported_on_the_same_connection(path, live, relay, watch, monkeypatch):
    monkeypatch.setattr("edgewatch.sources.threaded._KEY_FRAME_PATIENCE", 0.1)
    camera = watch(relay.url(path), timeout=5)
    camera.recover()
    relay.edit_rtp = lambda packet: packet if packet[12] & 31 == 1 else None  # Only P slices get through.
    assert "no whole key frame yet" in str(camera.failure())
    relay.edit_rtp = lambda packet: packet
    assert numbers(camera.recover())
    assert relay.connections == 1


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
@pytest.mark.parametrize("gop", [3, 12])
def test_lost_packets_never_give_a_smeared_picture(server, path, tmp_path, relay, watch, codec, gop):
    counter, lost = itertools.count(1), []

    def lose_some(packet):
        if next(counter) % 53:
            return packet
        lost.append(packet)
        return None

    relay.edit_rtp = lose_some
    with server.publish(clip(tmp_path, 48, codec=codec, gop=gop), path):
        camera = watch(relay.url(path), interval=0.04)
        while len(lost) < 3:
            numbers(camera.take(1))
        assert numbers(camera.take(3))
    assert relay.connections == 1


@pytest.mark.parametrize(
    "restamp",
    [lambda stamp, count: 0, lambda stamp, count: stamp + count // 20 * 10**9, lambda stamp, count: -count * 3000],
    ids=["missing", "jumping and wrapping", "backwards"],
)
def test_timestamps_do_not_matter(path, live, relay, watch, restamp):
    pictures = {}

    def edit(packet):
        stamp = int.from_bytes(packet[4:8])
        count = pictures.setdefault(stamp, len(pictures))
        return packet[:4] + (restamp(stamp, count) % 2**32).to_bytes(4) + packet[8:]

    relay.edit_rtp = edit
    samples = watch(relay.url(path)).take(6)
    assert len(set(numbers(samples))) > 2
    assert all(0 < (b.time - a.time).total_seconds() < 30 for a, b in itertools.pairwise(samples))


def test_size_and_pixel_format_may_change_in_mid_stream(server, path, tmp_path, watch):
    clips = [
        clip(tmp_path, 15, name="small.ts"),
        clip(tmp_path, 15, (640, 384), name="large.ts", pix_fmt="yuv422p"),
    ]
    with server.publish(clips, path) as url:
        camera, sizes = watch(url, interval=0.1), set()
        while len(sizes) < 2:
            (sample,) = camera.take(1)
            frame_number(sample.picture)
            sizes.add(sample.picture.size_wh)
    assert sizes == {(320, 192), (640, 384)}


def test_a_slow_reader_gets_the_newest_sample(live, watch):
    camera = watch(live, interval=0.1)
    camera.take(1)
    packets = []
    with camera.source.tap(packets.append):
        wait_until(lambda: len(packets) > 10)
        halfway = time.monotonic()
        wait_until(lambda: len(packets) > 30)
    assert camera.take(1)[0].received > halfway
    assert camera.source.dropped > 0


@pytest.mark.parametrize(("codec", "name"), [("libx264", "h264"), ("libx265", "hevc")])
def test_tapped_packets_decode_on_their_own(server, path, tmp_path, watch, codec, name):
    packets = []
    with server.publish(clip(tmp_path, codec=codec), path) as url:
        camera = watch(url)
        camera.take(1)
        with camera.source.tap(lambda packet: 1 / 0), camera.source.tap(packets.append):
            wait_until(lambda: len(packets) > 15)
        seen = len(packets)
        camera.take(2)
    assert len(packets) <= seen + 1
    decoder = av.CodecContext.create(name, "r")
    from_key_frame = list(itertools.dropwhile(lambda packet: not packet.is_keyframe, packets))
    frames = [frame for packet in from_key_frame for frame in decoder.decode(av.Packet(packet.data))]
    assert len({frame_number(VideoPicture(frame)) for frame in frames}) > 5
    assert packets[0].codec == name


@pytest.mark.parametrize(
    ("password", "typed", "digest"),
    [
        ("p@s#s!", "p@s#s!", False),
        ("p@s#s!", "p%40s%23s!", True),
        ("a@b#c%d/e", "a@b#c%d/e", False),
        ("a@b#c%d/e", "a%40b%23c%25d%2Fe", False),
        ("top%41secret", "top%41secret", False),
    ],
)
def test_awkward_passwords(tmp_path, watch, password, typed, digest):
    with mediamtx(tmp_path, login=("admin", password), digest=digest) as server, server.publish(clip(tmp_path, 10)):
        (sample,) = watch(f"rtsp://admin:{typed}@127.0.0.1:{server.port}/camera").take(1)
    assert sample.source == f"rtsp://***@127.0.0.1:{server.port}/camera"


def test_a_colon_in_the_password_reaches_the_server(tmp_path, watch):
    # MediaMTX itself accepts no such password, so look at what it is sent.
    with mediamtx(tmp_path, login=("admin", "other")) as server, relay_to(server.port) as relay:
        watch(relay.url().replace("://", "://admin:a:b@")).failure()
    assert relay.requests.count(b"Authorization: Basic " + base64.b64encode(b"admin:a:b")) == 1


def test_a_wrong_password_is_named_and_never_shown_or_retried_soon(tmp_path, watch, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    with mediamtx(tmp_path, login=("admin", "right")) as server, server.publish(clip(tmp_path, 10)):
        error = watch(f"rtsp://admin:hunter2@127.0.0.1:{server.port}/camera?password=hunter2").failure()
        shown = f"{error!r} {error.__context__!r} {caplog.text} {capfd.readouterr()}"
    assert "refused the user name or password" in str(error)
    assert error.retry_after >= 600
    assert "hunter2" not in shown


def test_a_missing_path_is_named(server, watch):
    assert "nothing at this path (404)" in str(watch(server.url("absent")).failure())


def test_failures_back_off(watch):
    camera = watch(f"rtsp://127.0.0.1:{free_port()}/camera")
    errors = [camera.failure() for _ in range(8)]
    assert "connection was refused" in str(errors[0])
    assert errors[0].retry_after <= 1 < errors[2].retry_after < errors[-1].retry_after <= 30


def test_a_restarted_server_is_joined_again(tmp_path, watch):
    port, video = free_port(), clip(tmp_path, 10)
    camera = watch(f"rtsp://127.0.0.1:{port}/camera")
    for _ in range(2):
        with mediamtx(tmp_path, port=port) as server, server.publish(video):
            assert numbers(camera.take(2))
        assert camera.failure().retry_after <= 1


def test_a_server_that_never_answers_times_out(path, relay, watch):
    relay.silent = True
    assert "no video for 0.5 s" in str(watch(relay.url(path), timeout=0.5).failure())


def test_a_session_without_video_times_out(path, live, relay, watch):
    relay.edit_rtp = lambda packet: None
    assert "no video for 1 s" in str(watch(relay.url(path), timeout=1).failure())
    wait_until(lambda: not relay.open_connections, "the connection to be closed")


@pytest.mark.parametrize("fault", ["silence", "control packets only"])
def test_a_stall_with_the_socket_open_times_out_and_recovers(path, live, relay, watch, fault):
    camera = watch(relay.url(path), timeout=1.5)
    camera.recover()
    receiver_report = bytes([0x80, 201, 0, 1]) + bytes(12)
    relay.silent, relay.edit_rtp = fault == "silence", lambda packet: receiver_report
    assert "no video for 1.5 s" in str(camera.failure())
    relay.silent, relay.edit_rtp = False, lambda packet: packet
    assert numbers(camera.recover())
    wait_until(lambda: len(relay.open_connections) == 1, "the first connection to be closed")


def test_closing_does_not_wait_for_a_stalled_socket(path, live, relay, watch):
    camera = watch(relay.url(path), timeout=600)
    camera.take(1)
    relay.silent = True

    async def close_while_waiting():
        async def drain():
            while True:
                await camera.source.next_sample()

        waiting = asyncio.create_task(drain())
        await asyncio.sleep(0.3)
        await camera.source.close()
        await waiting

    with pytest.raises(SourceEnded):
        camera.run(asyncio.wait_for(close_while_waiting(), 30))


def test_dead_cameras_do_not_delay_live_ones(path, live, relay):
    relay.silent = True

    async def main():
        dead = [open_source(relay.url(path), interval=1, timezone=UTC, timeout=600) for _ in range(32)]
        alive = [open_source(live, interval=1, timezone=UTC) for _ in range(32)]
        stuck = [asyncio.create_task(source.next_sample()) for source in dead]
        samples = await asyncio.wait_for(asyncio.gather(*(source.next_sample() for source in alive)), 60)
        assert not any(task.done() for task in stuck)
        await asyncio.gather(*(source.close() for source in dead + alive))
        await asyncio.gather(*stuck, return_exceptions=True)
        return samples

    assert len(numbers(asyncio.run(main()))) == 32


def test_read_samples_follows_a_camera(live):
    assert len(numbers(itertools.islice(read_samples(live, interval=0.2, timezone=UTC), 3))) == 3


@pytest.mark.parametrize(
    ("url", "why"), [("rtsp://127.0.0.1:{}/a", "refused"), ("rstp://127.0.0.1:{}/a", "must begin")]
)
def test_read_samples_stops_if_the_camera_never_answers(url, why):
    with pytest.raises(SourceError, match=why):
        next(read_samples(url.format(free_port()), interval=1, timezone=UTC))


def test_while_every_core_decodes_between_key_frames_other_readers_take_only_key_frames(
    server, path, tmp_path, watch, monkeypatch
):
    monkeypatch.setattr("edgewatch.sources.stream.RUNS", Turns(0))
    with server.publish(clip(tmp_path, gop=10), path) as url:
        samples = watch(url, interval=0.1).take(3)
    assert all(frame_number(sample.picture) % 10 == 0 for sample in samples)


@pytest.mark.parametrize(("gop", "only_key_frames"), [(10, True), (250, False)])
def test_a_saturated_machine_waits_for_key_frames_that_the_cameras_clock_says_are_near(
    server, path, tmp_path, watch, monkeypatch, gop, only_key_frames
):
    monkeypatch.setattr("edgewatch.sources.turns.Saturation.__bool__", lambda _: True)
    monkeypatch.setattr("edgewatch.sources.stream.Cadence.wants_other_frame", lambda *_, **__: True)
    with server.publish(clip(tmp_path, gop=gop), path) as url:
        samples = watch(url, interval=0.5).take(4)
    assert all(number % min(gop, 50) == 0 for number in numbers(samples)) == only_key_frames
