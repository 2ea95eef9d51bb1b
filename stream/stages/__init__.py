"""The steps from samples to events. They know nothing of threads, clocks or sockets."""
