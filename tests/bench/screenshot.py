"""Draws a 4K screenshot, and times Pillow at what the child does to it.

It prints the screenshot as base64. For each line that it then reads, it fits the screenshot once
and prints the milliseconds that this took.
"""

import base64
import io
import random
import sys
import time

from PIL import Image, ImageDraw


def to_base64(image: Image.Image, level: int) -> str:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=level)
    return base64.b64encode(file.getvalue()).decode()


def draw() -> Image.Image:
    """A shaded viewport beside panels of text."""
    image = Image.new("RGB", (3840, 2160), (40, 42, 46))
    image.paste(Image.radial_gradient("L").resize((2600, 2000)), (40, 120))
    pen, rng = ImageDraw.Draw(image), random.Random(1)
    for top in range(120, 2100, 36):
        label = " ".join(f"Object.{rng.randrange(1000):03}" for _ in range(6))
        pen.text((2700, top), label, fill=(220, 220, 220), font_size=26)
    for _ in range(60):
        ends = [(rng.randrange(40, 2640), rng.randrange(120, 2120)) for _ in range(2)]
        pen.line(ends, fill=(255, 160, 40), width=2)
    return image


def fit(data: str) -> str:
    image = Image.open(io.BytesIO(base64.b64decode(data)))
    # Level 1 is Pillow's fastest that compresses.
    return to_base64(image.resize((2000, 1125), Image.Resampling.BICUBIC), 1)


screenshot = to_base64(draw(), 6)
print(screenshot, flush=True)
for _ in sys.stdin:
    began = time.perf_counter()
    fit(screenshot)
    print((time.perf_counter() - began) * 1000, flush=True)
