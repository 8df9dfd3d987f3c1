"""Start, step, stop: the shape of an RTMaps Python block or a ROS node.

python block.py MODEL.tflite IMAGE...
"""

import sys
from typing import Any

import numpy as np
import tusker
from numpy.typing import NDArray
from PIL import Image


class Classifier:
    def start(self, path: str) -> None:
        self.model = tusker.Model(path)

    def step(self, frame: NDArray[Any]) -> tuple[str, float]:
        output = self.model.run(self.model.prepare(frame))
        scores = self.model.outputs[0].dequantize(output).ravel()
        best = int(scores.argmax())
        return self.model.labels[best], float(scores[best])

    def stop(self) -> None:
        self.model.close()


if __name__ == "__main__":
    block = Classifier()
    block.start(sys.argv[1])
    for name in sys.argv[2:]:
        label, score = block.step(np.asarray(Image.open(name)))
        print(f"{name}: {label} {score:.2f}")
    block.stop()
