"""Times compiled models beside PyTorch. Run it with scripts/bench."""
