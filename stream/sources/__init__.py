"""Where audio comes from. Threads, processes and sockets stay in here."""
