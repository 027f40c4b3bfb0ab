"""Ordinary NumPy programs, for jit.py. Each comes with what makes its arguments of n elements."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

Array = Any
Maker = Callable[[np.random.Generator, int], tuple[Any, ...]]
Program = TypeVar("Program", bound=Callable[..., Any])
PROGRAMS: dict[str, tuple[Callable[..., Any], Maker]] = {}


def takes(maker: Maker) -> Callable[[Program], Program]:
    def register(program: Program) -> Program:
        PROGRAMS[program.__name__] = program, maker
        return program

    return register


def vectors(count: int, dtype: Any = np.float64) -> Maker:
    return lambda rng, n: tuple(rng.uniform(0.1, 0.9, n).astype(dtype) for _ in range(count))


def grids(count: int, axes: int = 2) -> Maker:
    return lambda rng, n: tuple(rng.random((round(n ** (1 / axes)),) * axes) for _ in range(count))


def rows(rng: np.random.Generator, n: int, width: int) -> Array:
    return rng.standard_normal((max(n // width, 2), width), np.float32)


@takes(grids(2))
def jacobi(a: Array, b: Array) -> None:
    for _ in range(5):
        b[1:-1, 1:-1] = 0.2 * (
            a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1]
        )
        a[1:-1, 1:-1] = 0.2 * (
            b[1:-1, 1:-1] + b[1:-1, :-2] + b[1:-1, 2:] + b[2:, 1:-1] + b[:-2, 1:-1]
        )


@takes(grids(1, axes=3))
def heat_3d(u: Array) -> Array:
    for _ in range(5):
        old = u
        u = old.copy()
        centre = old[1:-1, 1:-1, 1:-1]
        u[1:-1, 1:-1, 1:-1] = centre + 0.1 * (
            (old[2:, 1:-1, 1:-1] - 2 * centre + old[:-2, 1:-1, 1:-1])
            + (old[1:-1, 2:, 1:-1] - 2 * centre + old[1:-1, :-2, 1:-1])
            + (old[1:-1, 1:-1, 2:] - 2 * centre + old[1:-1, 1:-1, :-2])
        )
    return u


@takes(grids(2))
def gray_scott(u: Array, v: Array) -> tuple[Array, Array]:
    def laplacian(z: Array) -> Array:
        return np.roll(z, 1, 0) + np.roll(z, -1, 0) + np.roll(z, 1, 1) + np.roll(z, -1, 1) - 4 * z

    for _ in range(5):
        reaction = u * v * v
        u = u + 0.16 * laplacian(u) - reaction + 0.035 * (1 - u)
        v = v + 0.08 * laplacian(v) + reaction - 0.095 * v
    return u, v


@takes(vectors(1))
def conjugate_gradient(b: Array) -> Array:
    x = np.zeros_like(b)
    r = b.copy()
    p = r.copy()
    rs = np.dot(r, r)
    for _ in range(10):
        ap = 2.5 * p
        ap[1:] -= p[:-1]
        ap[:-1] -= p[1:]
        alpha = rs / np.dot(p, ap)
        x += alpha * p
        r -= alpha * ap
        new = np.dot(r, r)
        if np.sqrt(new) < 1e-12:
            break
        p = r + (new / rs) * p
        rs = new
    return x


@takes(vectors(2))
def kepler(mean: Array, eccentricity: Array) -> Array:
    anomaly = mean + eccentricity
    for _ in range(4):
        step = (anomaly - eccentricity * np.sin(anomaly) - mean) / (
            1 - eccentricity * np.cos(anomaly)
        )
        anomaly = anomaly - step
    return anomaly


@takes(vectors(4, np.float32))
def adam(p: Array, g: Array, m: Array, v: Array) -> None:
    m *= 0.9
    m += 0.1 * g
    v *= 0.999
    v += 0.001 * g**2
    p -= 0.001 * (m / 0.1) / (np.sqrt(v / 0.001) + 1e-8)


@takes(lambda rng, n: (rng.random((math.isqrt(n // 3), 3)), rng.random((math.isqrt(n // 3), 3))))
def pairwise_distances(x: Array, y: Array) -> Array:
    return np.sqrt(((x[:, None, :] - y[None, :, :]) ** 2).sum(axis=2))


@takes(lambda rng, n: (rng.random((n // 128, 8)), rng.random((16, 8))))
def nearest_centre(points: Array, centres: Array) -> Array:
    return np.argmin(np.sum((points[:, None] - centres) ** 2, axis=2), axis=1)


@takes(vectors(4))
def haversine(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Array:
    a = (
        np.sin((lat2 - lat1) / 2) ** 2
        + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    )
    return 2 * 6371 * np.arcsin(np.sqrt(a))


@takes(lambda rng, n: (rows(rng, n, 256), rows(rng, n, 256)))
def cosine_similarity(a: Array, b: Array) -> Array:
    return (a * b).sum(axis=1) / np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))


@takes(lambda rng, n: (rows(rng, n, 512),))
def softmax(x: Array) -> Array:
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


@takes(lambda rng, n: (rows(rng, n, 768), *rows(rng, 0, 768)))
def layer_norm(x: Array, gain: Array, bias: Array) -> Array:
    mean = x.mean(axis=-1, keepdims=True)
    variance = x.var(axis=-1, keepdims=True)
    return gain * (x - mean) / np.sqrt(variance + 1e-5) + bias


@takes(lambda rng, n: (rng.random((n // 20, 20)),))
def scale_columns(x: Array) -> Array:
    x = np.asarray(x, dtype=np.float64)
    return np.clip((x - x.mean(axis=0)) / x.std(axis=0), -3, 3)


@takes(vectors(2))
def log_loss(y: Array, p: Array) -> Any:
    p = np.clip(p, 1e-7, 1 - 1e-7)
    return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))


@takes(vectors(2, np.float32))
def huber_loss(y: Array, predicted: Array) -> Any:
    error = np.abs(y - predicted)
    return np.where(error <= 0.25, 0.5 * error**2, 0.25 * (error - 0.125)).mean()


@takes(vectors(2))
def regression_metrics(y: Array, predicted: Array) -> tuple[Any, ...]:
    error = y - predicted
    r2 = 1 - np.sum(error**2) / np.sum((y - y.mean()) ** 2)
    return np.sqrt(np.mean(error**2)), np.mean(np.abs(error)), np.max(np.abs(error)), r2
