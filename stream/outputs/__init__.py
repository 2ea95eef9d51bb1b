"""Where messages go. No output may stall listening."""
