"""The loop: it opens the sources, carries their audio to the stages, and reports on them."""
