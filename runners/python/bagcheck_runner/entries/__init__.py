"""Entries: modules whose `embedding_bag` and `embedding` stand in for torch.nn.functional's."""
