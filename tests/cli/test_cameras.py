from contextlib import closing

from typer.testing import CliRunner

from edgewatch.cameras.editing import present_settings
from edgewatch.cli import app
from edgewatch.config import Settings
from edgewatch.storage.database.cameras import get_camera
from edgewatch.storage.database.store import Store


def test_a_change_sets_the_options_that_it_names_and_keeps_the_others(tmp_path):
    for line in (
        "add yard rtsp://127.0.0.1/yard --no-check --interval 5 --no-clips --crop 0,0,0.5,1",
        "change yard --interval 3 --no-history",
    ):
        result = CliRunner().invoke(
            app, ["cameras", *line.split(), "--data-dir", str(tmp_path)], catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
    with closing(Store(tmp_path)) as store, store.reading() as session:
        yard = present_settings(get_camera(session, "yard"), Settings(data_dir=tmp_path))
    assert (yard.interval, yard.clips, yard.history, yard.crop) == (3, False, False, [0, 0, 0.5, 1])
