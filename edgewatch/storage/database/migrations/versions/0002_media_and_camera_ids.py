"""Cameras get ids, items get titles and priorities, every picture becomes a row of `media`, and history begins."""

import uuid

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    _extend_cameras()
    _extend_items()
    _create_media()
    _create_history()
    op.add_column("verdicts", sa.Column("note", sa.String()))
    op.add_column("verdicts", sa.Column("earlier_state", sa.String()))
    op.add_column("secrets", sa.Column("scope", sa.String()))
    op.add_column("trainings", sa.Column("starved", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "settings",
        sa.Column("key", sa.String(), primary_key=True),
        sa.Column("value", _JSON, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
    )


def _extend_cameras() -> None:
    # SQLite adds a column that may not be null only with a default.
    for column in (
        sa.Column("id", sa.String(), nullable=False, server_default=""),
        sa.Column("source_hash", sa.String()),
        sa.Column("chosen", _JSON, nullable=False, server_default="{}"),
        sa.Column("file_keys", _JSON),
        sa.Column("sealed_source", sa.String()),
        sa.Column("shown_source", sa.String()),
        sa.Column("paused", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("removed", sa.Boolean(), nullable=False, server_default=sa.false()),
    ):
        op.add_column("cameras", column)
    connection = op.get_bind()
    for name in connection.scalars(sa.text("SELECT name FROM cameras")).all():
        # From the name, so that a data directory and its older backups agree on the id.
        values = {"id": str(uuid.uuid5(uuid.NAMESPACE_OID, name)), "name": name}
        connection.execute(sa.text("UPDATE cameras SET id = :id WHERE name = :name"), values)
    op.create_index("ix_cameras_id", "cameras", ["id"], unique=True)


def _extend_items() -> None:
    op.add_column("items", sa.Column("title", sa.String()))
    op.add_column("items", sa.Column("change", sa.String()))
    op.add_column("items", sa.Column("priority", sa.Double(), nullable=False, server_default="0"))
    op.execute("UPDATE items SET priority = novelty")
    op.drop_index("ix_items_state_day_novelty_id_camera_reason_bits", "items")
    columns = ["state", "day", "priority", "id", "camera", "reason_bits"]
    op.create_index(f"ix_items_{'_'.join(columns)}", "items", columns)


def _create_media() -> None:
    op.create_table(
        "media",
        sa.Column("key", sa.String(), primary_key=True),
        sa.Column("camera", sa.String(), sa.ForeignKey("cameras.name"), nullable=False),
        sa.Column("view_id", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("until", sa.DateTime(), nullable=False),
        sa.Column("item_id", sa.String(), sa.ForeignKey("items.id")),
        sa.Column("details", _JSON, nullable=False),
        sa.Column("stored_at", sa.DateTime(), nullable=False),
        sa.Column("indexed", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.create_index("ix_media_camera_kind_time", "media", ["camera", "kind", "time"])
    op.create_index("ix_media_kind_indexed_time", "media", ["kind", "indexed", "time"])
    op.create_index("ix_media_item_id", "media", ["item_id"])
    for kind, key, time in (
        ("frame", "image", "time"),
        ("ordinary", "ordinary_image", "coalesce(ordinary_time, time)"),
    ):
        op.create_index(f"ix_frames_{key}", "frames", [key])
        op.execute(
            "INSERT INTO media (key, camera, view_id, kind, time, until, details, stored_at) "
            f"SELECT {key}, min(camera), min(view_id), '{kind}', min({time}), min({time}), '{{}}', min(time) "
            f"FROM frames WHERE {key} IS NOT NULL GROUP BY {key}"
        )


def _create_history() -> None:
    op.create_table(
        "periods",
        sa.Column("camera", sa.String(), sa.ForeignKey("cameras.name"), primary_key=True),
        sa.Column("start", sa.Double(), primary_key=True),
        sa.Column("end", sa.Double(), nullable=False),
        sa.Column("counts", _JSON, nullable=False),
        sa.Column("stored_at", sa.Double(), nullable=False),
    )
    op.create_table(
        "regions",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("key", sa.String(), sa.ForeignKey("media.key", ondelete="CASCADE"), nullable=False),
        sa.Column("xyxy", _JSON, nullable=False),
        sa.Column("label", sa.String()),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_regions_key", "regions", ["key"])
