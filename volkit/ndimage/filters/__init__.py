"""The public filters. Each checks its arguments and describes its work as steps.

`linear`, `derivatives`, `rank_filters`, `grey_morphology`, `binary_morphology` and `denoising` hold the
functions. `call` takes care of a call's input, output and options, and `arguments` turns the other arguments
into windows. `order_statistics` builds the steps for minima, maxima and ranks. `docstrings` has the text
that the functions' docstrings share. A call ends as a `prepared_call`, which `call_cache` keeps for reuse.
"""
