"""Times the viewers from outside: real input goes to a virtual screen, and its pixels are watched."""
