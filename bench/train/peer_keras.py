"""Keras's side of compare.py: peer_keras.py MODEL SECONDS THREADS."""

import math
import sys
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import timing
from keras import layers

Tensor = Any


def sagadin(x: Tensor, f1: int, f2: int, f3: int, dense: int, dropout: float) -> Tensor:
    for filters in f1, f2:
        x = layers.MaxPool2D()(layers.Conv2D(filters, (3, 4), padding="same", activation="relu")(x))
    x = layers.Flatten()(layers.Conv2D(f3, (3, 4), padding="same", activation="relu")(x))
    return layers.Dropout(dropout)(layers.Dense(dense, activation="relu")(x))


def normed(x: Tensor, mish: bool) -> Tensor:
    x = layers.BatchNormalization()(x)
    return layers.Activation("mish")(x) if mish else x


def conv(x: Tensor, o: int, mish: bool = False, k: int = 1, s: int = 1) -> Tensor:
    return normed(layers.Conv2D(o, k, s, "same", use_bias=False)(x), mish)


def depthwise(x: Tensor, mish: bool = False, s: int = 1) -> Tensor:
    return normed(layers.DepthwiseConv2D(3, s, "same", use_bias=False)(x), mish)


def shortcut(x: Tensor, y: Tensor, s: int) -> Tensor:
    return y if s == 2 else y + (x if x.shape[-1] == y.shape[-1] else conv(x, y.shape[-1]))


def derived_harmonious(x: Tensor, t: int, o: int, s: int) -> Tensor:
    keep = x[..., -(o // 2) :]
    low = conv(depthwise(conv(depthwise(x, s=2), x.shape[-1] * t, True), True), o // 2)
    if s == 2:
        return layers.concatenate([layers.AveragePooling2D(2)(keep), low])
    return shortcut(
        x, layers.concatenate([keep, depthwise(x[..., : o // 2] + layers.UpSampling2D()(low))]), s
    )


def flipped_residual(x: Tensor, t: int, o: int, s: int) -> Tensor:
    if t == 2:
        return shortcut(x, depthwise(conv(conv(depthwise(x, True), x.shape[-1] // 2), o, True), s=s), s)
    y = conv(conv(x, 16 * math.ceil(o / 6 / 16)), o, True)
    return shortcut(x, depthwise(y, s=2) if s == 2 else y, s)


def hbonext_v12a(x: Tensor) -> Tensor:
    dh, fir = derived_harmonious, flipped_residual
    rows = [(fir, 2, 16, 1), (dh, 2, 24, 1), (dh, 2, 32, 2), (fir, 6, 64, 2), (dh, 2, 64, 1), (dh, 1, 96, 1)]
    x = conv(depthwise(conv(x, 32, True, 3, 2), True), 16)
    for block, t, o, s in [*rows, (fir, 6, 128, 2), (dh, 2, 192, 1), (fir, 6, 288, 1)]:
        x = block(x, t, o, s)
    return layers.Dropout(0.5)(layers.GlobalAveragePooling2D()(conv(x, 1024, True)))


def features(name: str, picture: Tensor) -> Tensor:
    if name in timing.SAGADIN:
        return sagadin(picture, *timing.SAGADIN[name])
    if name == "hbonext-v1.2a":
        return hbonext_v12a(picture)
    body = keras.applications.MobileNetV2(picture.shape[1:], 0.35, False, None, pooling="avg")
    return layers.Dropout(0.2)(body(picture))


def main(name: str, seconds: float, threads: int) -> None:
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)
    *shape, classes = timing.SHAPES[name]
    picture = keras.Input(shape)
    model = keras.Model(picture, layers.Dense(classes)(features(name, picture)))
    model.compile(keras.optimizers.Adam(timing.RATE), keras.losses.SparseCategoricalCrossentropy(True))
    batch = tf.random.uniform([timing.BATCH, *shape]), tf.constant(np.arange(timing.BATCH) % classes)
    step = tf.function(model.train_step)
    parameters = sum(math.prod(weight.shape) for weight in model.trainable_weights)
    timing.time_steps(lambda: step(batch), seconds, parameters)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), int(sys.argv[3]))
