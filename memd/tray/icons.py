"""Draws the four icons. They differ in shape, and their middle tones stand out on light and dark panels."""

from functools import cache

from PIL import Image, ImageDraw

from memd.tray.view import Look

# The shapes are laid out on a grid of 64, and drawn larger so that scaling down smooths their edges.
_GRID = 64
_SCALE = 4


@cache
def draw(look: Look) -> Image.Image:
    image = Image.new("RGBA", (_GRID * _SCALE, _GRID * _SCALE))
    pen = ImageDraw.Draw(image)
    match look:
        case "running":
            pen.rounded_rectangle(_at(3, 3, 61, 61), 14 * _SCALE, fill="#2f7de1")
            for left in (12.5, 28.5):
                pen.arc(_at(left, 16.5, left + 23, 39.5), 180, 360, fill="white", width=7 * _SCALE)
            for left in (12.5, 28.5, 44.5):
                pen.rectangle(_at(left, 28, left + 7, 46), fill="white")
        case "paused":
            for left in (9, 37):
                pen.rounded_rectangle(_at(left, 5, left + 18, 59), 5 * _SCALE, fill="#c77c02")
        case "needs attention":
            pen.polygon(_at(32, 2, 64, 60, 0, 60), fill="#e5484d")
            pen.rectangle(_at(28, 21, 36, 42), fill="white")
            pen.rectangle(_at(28, 47, 36, 55), fill="white")
        case "stopped":
            pen.ellipse(_at(4, 4, 60, 60), outline="#858585", width=8 * _SCALE)
            pen.line(_at(14, 50, 50, 14), fill="#858585", width=8 * _SCALE)
    return image


def _at(*coordinates: float) -> list[float]:
    return [each * _SCALE for each in coordinates]
