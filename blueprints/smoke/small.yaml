# Params that `make demo` uses in place of the blueprint's defaults, which here already fit a laptop.
{}
