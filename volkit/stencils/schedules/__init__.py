"""How a stencil is run. Each schedule fills in its `.cl` file, and says how to launch it."""
