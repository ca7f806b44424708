"""Tables for the terminal, and figures."""

MAIN_FIGURE = "accuracy_vs_length.png"
FORMAT_FIGURE = "level_by_format.png"
LIVE_FIGURE = "accuracy_vs_live.png"
HORIZON_FIGURE = "horizon_by_variables.png"
