import traceback

import pytest

from edgewatch.config import Settings, load_settings
from edgewatch.config.bucket import BucketSettings
from edgewatch.errors import EdgewatchError
from edgewatch.runtime.check import check
from edgewatch.storage.errors import StoreAwayError
from edgewatch.storage.media.bucket import BucketFiles
from edgewatch.storage.media.files import Files
from tests.support.processes import free_port
from tests.support.seaweedfs import ACCESS_KEY, SECRET_KEY, seaweedfs


@pytest.fixture(scope="module")
def bucket():
    with seaweedfs() as new_bucket:
        yield new_bucket()


@pytest.fixture(params=["folder", "bucket", "folder in a bucket"])
def files(request, tmp_path, bucket):
    if request.param == "folder":
        return Files(tmp_path / "odd [name]*")
    name = bucket["name"] if request.param == "bucket" else f"s3://{bucket['name']}/site-1/"
    return BucketFiles(BucketSettings(**bucket | {"name": name}))


def test_files_are_kept_listed_and_deleted(files):
    assert files.sizes() == files.sizes("frames") == {}
    for key, data in [("frames/a/1.jpg", b"old"), ("frames/a/1.jpg", b"newer"), ("frames-2/b", b"b"), ("c", b"")]:
        assert files.put(key, data) == key
    assert (files.get("frames/a/1.jpg"), files.get("c")) == (b"newer", b"")
    assert files.sizes("frames") == files.sizes("frames/") == {"frames/a/1.jpg": 5}
    assert files.sizes() == {"frames/a/1.jpg": 5, "frames-2/b": 1, "c": 0}
    for key in [*files.sizes(), "never/there"]:
        files.delete(key)
    assert files.sizes() == {}
    with pytest.raises(FileNotFoundError):
        files.get("frames/a/1.jpg")


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ({"name": "mistyped"}, "does not exist"),
        ({"secret_key": "wrong"}, "refused access"),
        ({"access_key": "wrong"}, "refused access"),
        ({"endpoint": "http://127.0.0.1:{port}"}, "cannot be reached"),
    ],
)
def test_a_bucket_that_cannot_be_used_says_why_and_is_no_missing_file(bucket, mistake, words):
    files = BucketFiles(BucketSettings(**bucket | {k: v.format(port=free_port()) for k, v in mistake.items()}))
    for attempt in (files.get, files.sizes):
        with pytest.raises(StoreAwayError, match=words) as caught:
            attempt("frames")
        assert not any(key in "".join(traceback.format_exception(caught.value)) for key in (ACCESS_KEY, SECRET_KEY))


def test_check_tries_the_bucket(bucket, tmp_path):
    results = check(Settings(data_dir=tmp_path, bucket=bucket))
    assert next(result for result in results if result.subject == "bucket").ok


@pytest.mark.parametrize(
    ("section", "words"),
    [
        ({"name": ""}, "write it as"),
        ({"name": "frames/../other"}, "write it as"),
        ({"name": "s3://me:hunter2@frames"}, "write it as"),
        ({"name": "frames", "endpoint": "http://me:hunter2@nas"}, "their own keys"),
        ({"name": "frames", "endpoint": "http://nas", "secret_key": "hunter2"}, "give both"),
    ],
)
def test_mistakes_in_the_settings_are_named_without_the_secret(section, words):
    with pytest.raises(EdgewatchError, match=words) as caught:
        load_settings(bucket=section)
    assert "hunter2" not in str(caught.value)
