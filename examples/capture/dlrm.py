"""Trains a small DLRM on random data: `dlrm.py [STEPS]`. It needs TorchRec and FBGEMM."""

import sys

import torch
import torch.nn.functional as F
from torchrec import EmbeddingBagCollection, EmbeddingBagConfig, KeyedJaggedTensor
from torchrec.models.dlrm import DLRM

ROWS = {"user": 100_000, "item": 20_000, "category": 100}
BATCH, COLUMNS, DENSE_FEATURES = 512, 64, 13

torch.manual_seed(0)
tables = [
    EmbeddingBagConfig(name=name, num_embeddings=rows, embedding_dim=COLUMNS, feature_names=[name])
    for name, rows in ROWS.items()
]
model = DLRM(
    embedding_bag_collection=EmbeddingBagCollection(tables=tables),
    dense_in_features=DENSE_FEATURES,
    dense_arch_layer_sizes=[128, COLUMNS],
    over_arch_layer_sizes=[128, 1],
)

optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 1):
    # Ragged bags, some of them empty, in which low rows are the most frequent.
    lengths = torch.randint(20, (len(ROWS), BATCH))
    indices = [
        (torch.rand(int(each.sum())) ** 4 * rows).long()
        for each, rows in zip(lengths, ROWS.values())
    ]
    features = KeyedJaggedTensor(list(ROWS), torch.cat(indices), lengths=lengths.flatten())
    logits = model(torch.rand(BATCH, DENSE_FEATURES), features)
    loss = F.binary_cross_entropy_with_logits(logits, torch.randint(2, (BATCH, 1)).float())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(
    "loss",
    loss.item(),
    "tables",
    sum(each.double().sum().item() for each in model.sparse_arch.parameters()),
)
