"""From a Python function to a launch: trace, analyse, emit, plan, run."""
