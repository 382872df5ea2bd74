"""The side panel as plain data, which the Qt, web and notebook frontends each turn into their own widgets.

`model` lists the panel's rows, with those of `data_rows`, `tabs` and `measure_tab`. `rows` has the kinds of
row, which check their input, and `drafts` keeps refused texts. `row_data` is a row as a frontend receives it.
"""
