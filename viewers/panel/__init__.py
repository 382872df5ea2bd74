"""The side panel as plain data, which the Qt, web and notebook frontends each turn into their own widgets.

`model` lists the panel's rows, and `tabs` those of the tabs that change the scene. `rows` has the kinds of
row, which check their input, and `row_data` is a row as a frontend receives it.
"""
