"""against_webp.py TUSKER FOLDER: the node's picture code beside WebP, on 80x60 grey PNG files.

WebP gets, for each picture and budget, whichever size and quality come out best, and its 30 bytes of headers
are not counted. Smaller sizes are enlarged again with Lanczos's filter.
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

BUDGETS = [96, 192, 288]
WEBP_HEADERS = 30
WIDTHS = [16, 20, 24, 28, 32, 40, 48, 56, 64, 80]
LANCZOS = Image.Resampling.LANCZOS


def psnr(original: Image.Image, copy: Image.Image) -> float:
    error = np.mean((np.asarray(original, float) - np.asarray(copy, float)) ** 2)
    return float(10 * np.log10(255**2 / max(error, 0.01)))


def best_webp(picture: Image.Image) -> list[float]:
    tried = []
    for width in WIDTHS:
        small = picture.resize((width, width * 3 // 4), LANCZOS).convert("RGB")
        for quality in range(0, 101, 2):
            small.save(file := io.BytesIO(), "WEBP", quality=quality, method=6)
            size = file.tell() - WEBP_HEADERS
            if size > BUDGETS[-1]:
                break
            tried.append((size, psnr(picture, Image.open(file).convert("L").resize(picture.size, LANCZOS))))
    return [max(score for size, score in tried if size <= budget) for budget in BUDGETS]


def tusker_scores(tusker: str, path: Path, scratch: Path) -> list[float]:
    code, decoded, scores = scratch / "code.bin", scratch / "decoded.png", []
    for budget in BUDGETS:
        subprocess.run([tusker, "thumbnail", path, "--bytes", str(budget), "-o", code], check=True)
        assert code.stat().st_size <= budget
        subprocess.run([tusker, "thumbnail", code, "-o", decoded], check=True)
        scores.append(psnr(Image.open(path).convert("L"), Image.open(decoded)))
    return scores


def main(tusker: str, folder: str) -> None:
    paths = sorted(Path(folder).rglob("*.png"))
    with tempfile.TemporaryDirectory() as scratch:
        ours = np.array([tusker_scores(tusker, path, Path(scratch)) for path in paths])
    webp = np.array([best_webp(Image.open(path).convert("L")) for path in paths])
    classes = np.array([path.parent.name for path in paths])
    for name in ["all", *sorted(set(classes))]:
        chosen = (classes == name) | (name == "all")
        for k, budget in enumerate(BUDGETS):
            a, b = ours[chosen, k].mean(), webp[chosen, k].mean()
            print(
                f"{name:10} {chosen.sum():5} {budget:4} bytes  Tusker {a:.2f}  WebP {b:.2f}  {a - b:+.2f} dB"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
