"""Checks and times GPU programs on a machine that need not have the compiler."""
