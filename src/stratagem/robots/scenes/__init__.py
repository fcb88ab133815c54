"""The domains of the PDDLStream paper (Garrett, Lozano-Pérez and Kaelbling, 2020), by size and seed."""
