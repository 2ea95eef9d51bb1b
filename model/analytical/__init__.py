"""The search for analytical features of Barbieri, Degli Esposti, Pachet and Roy (2010)."""
