"""Calls that PyTorch has no function for. Reproducers copy these files, so each stands alone."""
