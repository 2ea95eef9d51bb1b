"""Running under systemd: installing a user service, and telling it that the loop is alive."""
