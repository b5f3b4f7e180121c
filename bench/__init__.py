"""Times compiled models beside their peers. Run it with scripts/bench."""
