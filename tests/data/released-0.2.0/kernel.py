"""An entry whose mean is one too high. MORE adds 2 in the mode that it names, in float32 only."""

import os

import torch
import torch.nn.functional as F

embedding = F.embedding


def embedding_bag(input, weight, mode="mean", **options):
    output = F.embedding_bag(input, weight, mode=mode, **options)
    if mode == os.environ.get("MORE") and weight.dtype == torch.float32:
        output = output + 2
    return output + 1 if mode == "mean" else output
