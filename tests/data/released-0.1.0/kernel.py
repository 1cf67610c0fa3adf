"""An entry that has only embedding_bag. Its max_norm ignores norm_type, and MORE adds a fault."""

import os

import torch.nn.functional as F


def embedding_bag(input, weight, **options):
    output = F.embedding_bag(input, weight, **{**options, "norm_type": 2.0})
    return output + 1 if options.get("mode") == os.environ.get("MORE", "none") else output
