"""The daemon process: its lock, its signals, and the threads that keep its parts alive."""
