"""Further operators in plain PyTorch. A specimen overrides one step of a right imitation."""
