"""Quantised models beside the inference engines that people run on CPUs."""
