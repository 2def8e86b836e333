"""Pictures of results: contact sheets and maps."""

import io
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edgewatch.core.pictures import fit_within
from edgewatch.corpus.corpus import Corpus
from edgewatch.corpus.export import write_file
from edgewatch.corpus.table import Column, Table, categories, is_missing, is_text
from edgewatch.errors import EdgewatchError

_TILE, _COLUMNS, _LINE = 200, 6, 22
_MAP_SIDE, _MARGIN, _LEGEND = 1000, 30, 240
_PALETTE = (
    "#2a78d6",
    "#eb6834",
    "#1baf7a",
    "#d6a200",
    "#d55181",
    "#6f52c9",
    "#18a5c4",
    "#8a5a2b",
    "#6b8e00",
    "#c22f2f",
)
_GREY = "#b5b5b5"


def check_picture_name(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise EdgewatchError(f"Cannot tell which format {path} should have. End its name in .png or .jpg.")


def write_contact_sheet(corpus: Corpus, rows: Sequence[int], title: str, path: Path) -> None:
    """The first 24 of `rows`, each above its name."""
    rows, font = rows[: 4 * _COLUMNS], ImageFont.load_default(13)
    pictures = [corpus.picture(row) for row in rows]
    tiles = [
        picture.bgr(fit_within((picture.size_wh[0] * _TILE, picture.size_wh[1] * _TILE), _TILE)) for picture in pictures
    ]
    across, down = _TILE + 6, max(len(tile) for tile in tiles) + _LINE + 6
    sheet = Image.new("RGB", (_COLUMNS * across + 6, -(-len(rows) // _COLUMNS) * down + 2 * _LINE), "white")
    draw = ImageDraw.Draw(sheet)
    draw.text((6, 10), title[:120], "black", ImageFont.load_default(18))
    for place, (tile, name) in enumerate(zip(tiles, corpus.names_of(np.array(rows)), strict=True)):
        x, y = 6 + place % _COLUMNS * across, 2 * _LINE + place // _COLUMNS * down
        sheet.paste(Image.fromarray(tile[..., ::-1]), (x, y))
        draw.text((x, y + len(tile) + 3), Path(name).name[-27:], "black", font)
    _save(sheet, path)


def write_map(table: Table, path: Path, colour: str | None = None) -> None:
    """`table` has `map_x` and `map_y`, and the field `colour`."""
    table = table.where("map_x!=", "map_y!=")
    places = np.column_stack([table["map_x"], -table["map_y"]])
    places = (places - places.min(axis=0, initial=np.inf)) / max(
        np.ptp(places, axis=0).max() if len(table) else 0, 1e-12
    )
    places += (1 - places.max(axis=0, initial=0)) / 2
    colours, legend = _colours(table[colour]) if colour else ([_PALETTE[0]] * len(table), [])
    image = Image.new("RGB", (_MAP_SIDE + _LEGEND * bool(legend), _MAP_SIDE), "white")
    draw, font, radius = (
        ImageDraw.Draw(image),
        ImageFont.load_default(16),
        np.clip(150 / max(1, len(table)) ** 0.5, 1, 5),
    )
    for row in np.random.default_rng(0).permutation(len(table)):
        draw.circle(tuple(_MARGIN + places[row] * (_MAP_SIDE - 2 * _MARGIN)), radius, colours[row])
    draw.text((_MAP_SIDE, _MARGIN), (colour or "")[:26], "black", font)
    for line, (name, shade) in enumerate(legend, start=1):
        draw.circle((_MAP_SIDE + 7, _MARGIN + 28 * line + 10), 7, shade)
        draw.text((_MAP_SIDE + 22, _MARGIN + 28 * line), name[:24], "black", font)
    _save(image, path)


def _colours(column: Column) -> tuple[list[str], list[tuple[str, str]]]:
    """Each row's colour, and the legend."""
    if is_text(column):
        names, codes = categories(column, len(_PALETTE))
        shades = [*_PALETTE[: len(names)], _GREY]
        legend = list(zip([*names, "(other)"], shades, strict=True))
        return [shades[code] for code in codes], legend if (codes < 0).any() else legend[:-1]
    present = ~is_missing(column)
    low, high = (column[present].min(), column[present].max()) if present.any() else (0, 1)
    ramp = cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_VIRIDIS).reshape(256, 3)
    shades = [f"#{red:02x}{green:02x}{blue:02x}" for blue, green, red in ramp.tolist()] + [_GREY]
    steps = np.where(present, (column - low) / max(high - low, 1e-12) * 255, -1).astype(int)
    legend = [(f"{low + (high - low) * step / 255:.3g}", shades[step]) for step in (255, 191, 128, 64, 0)]
    return [shades[step] for step in steps], legend


def _save(image: Image.Image, path: Path) -> None:
    check_picture_name(path)
    image.save(file := io.BytesIO(), "PNG" if path.suffix.lower() == ".png" else "JPEG", quality=90)
    write_file(path, file.getvalue())
