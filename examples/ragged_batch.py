"""A batch of sequences of different lengths, stored end to end. The argument is numpy or cupy."""

import importlib
import sys

import numpy as np

import tensormath as tm

xp = importlib.import_module(sys.argv[1] if len(sys.argv) > 1 else "numpy")
random = np.random.default_rng(1)
host_lengths = random.integers(1, 200, 50)
host_tokens = random.standard_normal((host_lengths.sum(), 64), np.float32)
host_scores = 30 * random.standard_normal(host_lengths.sum(), np.float32)
host_order = random.permutation(len(host_lengths))
is_token = np.arange(host_lengths.max()) < host_lengths[:, None]
lengths, tokens, scores, order, slots = map(
    xp.asarray, (host_lengths, host_tokens, host_scores, host_order, np.flatnonzero(is_token))
)

offsets = tm.cumsum(lengths, include_initial=True)
normalised = tm.convert(tokens, spread=tm.norm(tokens, 1, ord="rms", keepdims=True))
pooled = tm.mean(normalised, 0, offsets=offsets)
shuffled = tm.take(pooled, order)

# Logsumexp and scans know no segments, so give each sequence a row, filled up with -inf.
rows = xp.full(is_token.shape, -np.inf, np.float32)
tm.put(rows.reshape(-1), slots, scores)
log_total = tm.logsumexp(rows, 1, keepdims=True)
distribution = xp.exp(tm.convert(tm.logcumsumexp(rows, 1), center=log_total))
tm.synchronize()  # this would report a bad index

ends = np.cumsum(host_lengths)[:-1]
wide = host_tokens.astype(np.float64)
sequences = np.split(wide / np.sqrt(np.mean(wide**2, 1, keepdims=True)), ends)
np.testing.assert_allclose(shuffled.tolist(), [sequences[i].mean(0) for i in host_order], atol=1e-6)
for i, weights in enumerate(np.split(np.exp(host_scores.astype(np.float64)), ends)):
    np.testing.assert_allclose(log_total[i].tolist(), np.log(weights.sum()), rtol=1e-6)
    np.testing.assert_allclose(
        distribution[i, : len(weights)].tolist(), weights.cumsum() / weights.sum(), atol=2e-5
    )
print(f"{len(tokens)} tokens in {len(lengths)} sequences agree with NumPy")
