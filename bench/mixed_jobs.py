"""Thirty jobs that mix the features as users do, in varied types and shapes. jobs.py times them."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import best_forms as best
from best_forms import is_jax, is_ours, is_torch, single
from job_list import Formula, Job, by_group, group_sums, laplacian, lookup, quantile, sort
from timing import lf

SECOND = 48000  # in samples


def residual_quantile(xp: Any, u: Any, f: Any) -> Any:
    source = f[1:-1, 1:-1]
    return best.masked_quantile(xp, xp.abs(source - laplacian(xp, u)), source > 0, 0.99)


def loudness(xp: Any, samples: Any) -> Any:
    x, width = single(xp, samples) / 32768, SECOND // 10
    if is_ours(xp):
        return lf.rms(x, window=width)
    return xp.sqrt(single(xp, best.moving_sums(xp, x * x, width, xp.float64)) / width)


def bottleneck_loudness(bottleneck: Any, samples: Any) -> Any:
    x, width = samples.astype("float32") / 32768, SECOND // 10
    return bottleneck.move_mean(x * x, width)[width - 1 :] ** 0.5


def centroids(xp: Any, features: Any, labels: Any) -> Any:
    return best.group_row_means(xp, features.T, labels, 10)


def edge_histogram(xp: Any, image: Any) -> Any:
    x = xp.asarray(image, dtype=xp.int16)
    strength = xp.abs(x[1:-1, 2:] - x[1:-1, :-2]) + xp.abs(x[2:, 1:-1] - x[:-2, 1:-1])
    return best.counts(xp, strength, 512)


def closest_rows(xp: Any, rows: Any, query: Any) -> Any:
    x = single(xp, rows)
    return best.largest(xp, best.dots(xp, x, query) / best.norms(xp, x, 1), 10)


def cross_entropy(xp: Any, logits: Any, labels: Any) -> Any:
    x = single(xp, logits)
    along = xp.take_along_dim if is_torch(xp) else xp.take_along_axis
    return xp.mean(best.logsumexp(xp, x) - single(xp, along(logits, labels[:, None], 1)[:, 0]))


def torch_cross_entropy(torch: Any, logits: Any, labels: Any) -> Any:
    return torch.nn.functional.cross_entropy(logits, labels)


def quantising_errors(xp: Any, codes: Any, steps: Any, weights: Any) -> Any:
    error = xp.abs(codes * single(xp, steps) - weights)
    return xp.amax(error, axis=(0, 1)), xp.sqrt(xp.mean(error * error))


def embedding_bags(xp: Any, table: Any, tokens: Any) -> Any:
    return xp.mean(lookup(xp, table, tokens), axis=1)


def torch_embedding_bags(torch: Any, table: Any, tokens: Any) -> Any:
    return torch.nn.functional.embedding_bag(tokens, table, mode="mean")


def outliers(xp: Any, x: Any) -> Any:
    deviation = xp.abs(x - best.median(xp, x))
    return xp.count_nonzero(deviation > 4.5 * best.median(xp, deviation))


def normalise_images(xp: Any, images: Any) -> Any:
    planes = single(xp, best.permuted(xp, images, (0, 3, 1, 2)))
    mean, deviation = best.mean_and_deviation(xp, planes, (0, 2, 3))
    return (planes - mean[:, None, None]) / deviation[:, None, None]


def drawdowns(xp: Any, returns: Any) -> Any:
    wealth = best.running_sums(xp, returns)
    return xp.amax(best.running_maxima(xp, wealth) - wealth, axis=0)


def moving_scores(xp: Any, x: Any) -> Any:
    if is_ours(xp):
        return (x[59:] - lf.mean(x, axis=0, window=60)) / lf.stddev(x, axis=0, window=60)
    mean, square = (single(xp, best.moving_sums(xp, y, 60, xp.float64)) / 60 for y in (x, x * x))
    return (x[59:] - mean) / xp.sqrt(square - mean * mean)


def bottleneck_scores(bottleneck: Any, x: Any) -> Any:
    mean, deviation = bottleneck.move_mean(x, 60, axis=0), bottleneck.move_std(x, 60, axis=0)
    return (x[59:] - mean[59:]) / deviation[59:]


def binned_means(xp: Any, x: Any, y: Any, edges: Any) -> Any:
    return by_group(xp, y, xp.searchsorted(edges, x), "mean", edges.shape[0] + 1)


def anomalies(xp: Any, field: Any, months: Any) -> Any:
    return field - lookup(xp, best.group_row_means(xp, field, months, 12), months)


def interpolate(xp: Any, x: Any, knots: Any, values: Any) -> Any:
    if not is_ours(xp) and not is_torch(xp):
        return xp.interp(x, knots, values)
    at = xp.clip(xp.searchsorted(knots, x) - 1, 0, knots.shape[0] - 2)
    share = xp.clip((x - knots[at]) / (knots[at + 1] - knots[at]), 0, 1)
    return values[at] + share * (values[at + 1] - values[at])


def confusion(xp: Any, logits: Any, labels: Any) -> Any:
    return best.counts(xp, labels * 10 + xp.argmax(logits, axis=1), 100)


def pool(xp: Any, x: Any) -> Any:
    if is_ours(xp) or is_jax(xp):
        count, height, width = x.shape
        peaks = xp.amax(x.reshape(count, height // 2, 2, width // 2, 2), axis=(2, 4))
    else:
        rows = xp.maximum(x[:, ::2], x[:, 1::2])
        peaks = xp.maximum(rows[..., ::2], rows[..., 1::2])
    return xp.clip(peaks, 0, 6)


def attention(xp: Any, scores: Any, bias: Any) -> Any:
    if is_ours(xp):
        return lf.softmax(scores / 8 + bias, -1, mask=bias > -1)
    return best.softmax(xp, scores / 8 + xp.where(bias > -1, bias, -math.inf))


def peak_levels(xp: Any, frames: Any) -> Any:
    if is_ours(xp):
        peaks = lf.max_abs(frames, axis=0, window=SECOND, step=SECOND)
    else:
        seconds = best.permuted(xp, frames.reshape(-1, SECOND, 2), (0, 2, 1))
        peaks = xp.maximum(single(xp, xp.amax(seconds, 2)), -single(xp, xp.amin(seconds, 2)))
    return 20 * xp.log10(single(xp, peaks))


def demodulate(xp: Any, signal: Any) -> Any:
    turn = signal[1:] * xp.conj(signal[:-1])
    return xp.mean(xp.abs((lf.arg if is_ours(xp) else xp.angle)(turn)).reshape(-1, 10), axis=1)


def background(xp: Any, frames: Any) -> Any:
    if is_ours(xp):
        return lf.quantile(frames, 0.5, "lower", axis=0)
    if is_torch(xp):
        return frames.median(0).values
    return xp.asarray(xp.median(frames, axis=0), dtype=xp.uint8)


def trimmed_means(xp: Any, x: Any) -> Any:
    return xp.mean(sort(xp, x)[:, 10:90], axis=1)


def winsorise(xp: Any, x: Any) -> Any:
    ends = xp.asarray(quantile(xp, x, (0.01, 0.99)), dtype=x.dtype)
    kept = xp.clip(x, ends[0], ends[1])
    mean, deviation = best.mean_and_deviation(xp, kept)
    return (kept - mean) / deviation


def weighted_group_variances(xp: Any, x: Any, labels: Any, weights: Any) -> Any:
    if is_ours(xp):
        return lf.var(x, by=lf.groups(labels, 50), weights=weights)
    terms = weights * x
    total, first, second = (group_sums(xp, y, labels, 50) for y in (weights, terms, terms * x))
    return second / total - (first / total) ** 2


def dilate(xp: Any, image: Any) -> Any:
    return best.moving_maxima(xp, best.moving_maxima(xp, image, 7, 0), 7, 1)


def join_features(xp: Any, a: Any, b: Any) -> Any:
    joined = (lf.concat if is_ours(xp) else xp.concatenate)([a, b], axis=1)
    return joined / best.norms(xp, joined, 1)[:, None]


def equalise(xp: Any, image: Any) -> Any:
    below = best.running_sums(xp, best.counts(xp, image, 256))
    table = xp.asarray(below * 255 // math.prod(image.shape), dtype=xp.uint8)
    # PyTorch would take bytes for a mask.
    return lookup(xp, table, image.int() if is_torch(xp) else image)


def count_spikes(xp: Any, samples: Any) -> Any:
    """Local maxima that are at least 1.5 times the mean magnitude around them."""
    x = xp.asarray(samples, dtype=xp.int32)
    if is_ours(xp):
        around = lf.norm_l1(x, window=101)
    else:
        around = best.moving_sums(xp, xp.abs(x), 101, xp.int64)
    middle = x[50:-50]
    is_peak = (middle > x[49:-51]) & (middle > x[51:-49])
    return xp.count_nonzero(is_peak & (202 * middle >= 3 * around))


def correlations(xp: Any, table: Any, target: Any) -> Any:
    x, y = table - xp.mean(table, axis=0), target - xp.mean(target)
    return best.dots(xp, x.T, y) / (best.norms(xp, x, 0) * xp.sqrt(xp.sum(y * y)))


def route(xp: Any, logits: Any) -> Any:
    values, experts = best.largest(xp, logits, 2)
    return best.softmax(xp, values), experts


class InFloat64:
    """PyTorch, where a cast to float32 gives float64."""

    def __init__(self, torch: Any) -> None:
        self.torch, self.float32 = torch, torch.float64

    def __getattr__(self, name: str) -> Any:
        return getattr(self.torch, name)


Operand = tuple[Any, ...]  # a type, a shape, and perhaps a function that prepares random data


def job(formula: Formula, *operands: Operand, precision: str = "float32", **more: Any) -> Job:
    """`precision` is the type whose tolerance float results get."""
    more.setdefault("has_cupy", all(each[0] != "bfloat16" for each in operands))
    return Job(
        formula,
        [each[1] for each in operands],
        precision,
        types=[each[0] for each in operands],
        preparations={at: each[2] for at, each in enumerate(operands) if len(each) > 2},
        reference=lambda torch, *wide: formula(InFloat64(torch), *wide),
        **more,
    )


def below(count: int) -> Formula:
    return lambda integers: integers % count


def signed(integers: Any) -> Any:
    return integers - (integers.max() // 2 + 1)


def spaced(x: Any) -> Any:
    """Rising from about -2 to 2, in uneven steps."""
    return (x.abs() + 1).cumsum(0) / (0.45 * len(x)) - 2


def named_jobs(n: int) -> Iterator[tuple[str, Job]]:
    """Jobs in which peers sort, or that make many temporaries, have fewer than `n` elements."""
    f16, f32, f64 = "float16", "float32", "float64"
    double = functools.partial(job, precision=f64)
    side = math.isqrt(n)
    grid, image = (f32, (side // 2, side // 2 + 3)), ("uint8", (side, side + 40))
    audio = ("int16", (n,), signed)
    yield "masked quantile of a residual", job(residual_quantile, grid, grid)
    yield "moving RMS of int16", job(loudness, audio, in_bottleneck=bottleneck_loudness)
    labels = ("int32", (n // 48,), below(10))
    yield "centroids of a transposed table", job(centroids, (f32, (48, n // 48)), labels)
    yield "histogram of an image's edges", job(edge_histogram, image)
    yield "ten closest float16 rows", job(closest_rows, (f16, (n // 384, 384)), (f32, (384,)))
    logits, tokens = ("bfloat16", (n // 32000, 32000)), ("int64", (n // 32000,), below(32000))
    yield (
        "cross-entropy, bfloat16",
        job(cross_entropy, logits, tokens, in_torch=torch_cross_entropy),
    )
    blocks = (n // 32, 32)
    codes, steps = ("int8", blocks, signed), (f16, (n // 32, 1), lambda x: x / 64)
    yield "errors of int8 blocks", job(quantising_errors, codes, steps, (f32, blocks))
    table, bags = (f32, (30000, 64)), ("int64", (n // 64 // 20, 20), below(30000))
    yield "embedding bags", job(embedding_bags, table, bags, in_torch=torch_embedding_bags)
    yield "outliers by median deviation", double(outliers, (f64, (n // 4 + 1,)))
    images = ("uint8", (max(n // (224 * 224 * 3), 1), 224, 224, 3))
    yield "normalise images to planes", job(normalise_images, images)
    yield "largest drawdowns", double(drawdowns, (f64, (2520, n // 5040)), has_cupy=False)
    sensors = (f32, (n // 400, 200))
    yield "moving z-scores of columns", job(moving_scores, sensors, in_bottleneck=bottleneck_scores)
    points = (f64, (n // 4,))
    yield "means in uneven bins", double(binned_means, points, points, (f64, (31,), spaced))
    months = ("int32", (1460,), below(12))
    yield "monthly anomalies", job(anomalies, (f32, (1460, n // 1460)), months)
    yield "interpolation", double(interpolate, points, (f64, (1000,), spaced), (f64, (1000,)))
    labels = ("int64", (n // 10,), below(10))
    yield "confusion matrix", job(confusion, (f16, (n // 10, 10)), labels)
    yield "max pooling", job(pool, (f32, (n // 56**2, 56, 56)))
    scores = (f32, (max(n // 500**2, 1), 500, 500))
    yield "masked attention weights", job(attention, scores, (f32, (500, 500)))
    stereo = ("int16", (max(n // SECOND, 1) * SECOND, 2), signed)
    yield "stereo peaks by second", job(peak_levels, stereo)
    yield "FM deviation", job(demodulate, ("complex64", (n // 20 * 10 + 1,)))
    yield "median of 25 frames", job(background, ("uint8", (25, side // 8, side // 8)))
    yield "trimmed means of rows", job(trimmed_means, (f32, (n // 400, 100)))
    yield "winsorise", job(winsorise, (f32, (n // 4,)))
    labels, weights = ("int64", (n // 4,), below(50)), (*points, abs)
    yield "weighted variances by group", double(weighted_group_variances, points, labels, weights)
    yield "dilate an image", job(dilate, image)
    yield (
        "join and normalise rows",
        job(join_features, (f32, (n // 128, 96)), (f32, (n // 128, 32))),
    )
    yield "equalise an image", job(equalise, (*image, lambda x: x // 2 + x // 5))
    yield "count spikes", job(count_spikes, audio)
    yield "correlate columns", double(correlations, (f64, (n // 100, 50)), (f64, (n // 100,)))
    yield "route to 2 of 64 experts", job(route, (f32, (n // 256, 64)), has_ties=True)


def mixed_jobs(size: int) -> Iterator[tuple[str, Job]]:
    return ((f"mixed, {name}", each) for name, each in named_jobs(size // 4))
