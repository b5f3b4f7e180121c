"""The other sides of the workloads. Each runs in a process of its own, which may grow large."""
