"""The pictures. `costsweep.plot` exports them."""
