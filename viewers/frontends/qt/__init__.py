"""The window with a side panel. Qt runs in a process of its own, which `front` starts and feeds."""
